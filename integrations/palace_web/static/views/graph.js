import { altered, call, go, store } from "../api.js";
import { h } from "../dom.js";
import { counted, dated } from "../format.js";
import * as parts from "../parts.js";
import { drawing } from "./graph-drawing.js";

const DAY_MS = 86400000;
const daysTo = (day) => Date.parse(day) / DAY_MS;
const dayAt = (days) => new Date(days * DAY_MS).toISOString().slice(0, 10);

export async function graph({ entity, as_of, page }) {
  const found = await call("graph", { entity, as_of, page }).catch((error) => {
    if (error.status === 404) return { links: [], missing: error.message };
    throw error;
  });
  const title = parts.heading("Graph", "Who and what is linked, on any day you choose.");
  if (!entity && !found.total) {
    const advice =
      "A link joins two entities for a time. An agent set up with --tools graph adds them, and so can you:";
    return [
      title,
      parts.empty("graph", "No links yet", advice, "palace graph link Billing uses SQLite"),
    ];
  }
  const day = as_of ?? store.today;
  const pick = (chosen) => go({ as_of: chosen === store.today ? null : chosen, page: null });
  const date = dayInput(day, pick);
  const slider = h("input", {
    id: "slider",
    type: "range",
    min: daysTo(found.first ?? day) - 1,
    max: daysTo(store.today),
    value: daysTo(day),
    "aria-label": "Move through time",
    "aria-valuetext": dated(day),
    oninput: () => (date.value = dayAt(slider.value)),
    onchange: () => pick(dayAt(slider.value)),
  });
  const onchange = ({ target }) => go({ entity: target.value.trim(), page: null });
  const name = h("input", {
    id: "entity",
    value: entity,
    placeholder: "All",
    autocomplete: "off",
    onchange,
  });
  return [
    title,
    h("div.controls", {}, parts.field("Entity", name), parts.field("As of", date), slider),
    found.entity && about(found.entity),
    found.links.length > 0
      ? [
          drawing(found.links, found.entity?.name, (each) =>
            altered({ entity: each, page: null, m: null }),
          ),
          h(
            "p.caption",
            {},
            `${found.holding} of ${counted(found.total, "link", "links")} held on ${dated(day)}`,
          ),
          h("ol.links", {}, found.links.map(row)),
          parts.pager(found, "link", "links"),
        ]
      : parts.empty("graph", "No links", found.missing ?? "Nothing is linked to this entity."),
  ];
}

/** A typed date changes at every digit, so it is taken on Enter or on leaving. */
function dayInput(value, pick) {
  let isTyped = false;
  const take = () => {
    isTyped = false;
    pick(input.value);
  };
  const input = h("input", {
    id: "day",
    type: "date",
    value,
    onpointerdown: () => (isTyped = false),
    onkeydown: ({ key }) => (key === "Enter" ? take() : (isTyped = true)),
    onchange: () => isTyped || take(),
    onblur: () => isTyped && input.value !== value && take(),
  });
  return input;
}

function about({ id, name, kind, aliases }) {
  return h(
    "p.focus",
    {},
    parts.opener("name", id, h("bdi", {}, name)),
    parts.badge(kind),
    aliases.length > 0 && h("bdi.muted", {}, `also ${aliases.join(", ")}`),
    h("a.chip", { href: altered({ entity: null, page: null, m: null }) }, "Show all"),
  );
}

function row(link) {
  const words = [
    h("bdi", {}, link.subject),
    " ",
    h("bdi.muted", {}, link.relation),
    " ",
    h("bdi", {}, link.object),
  ];
  const period = link.until
    ? `${dated(link.since)} to ${dated(link.until)}`
    : `since ${dated(link.since)}`;
  const content = [
    h("span", {}, words),
    !link.holds && parts.badge("not on this day"),
    h("span.period", {}, period),
  ];
  return h("li", {}, parts.opener(link.holds ? "item" : "item.lapsed", link.id, content));
}
