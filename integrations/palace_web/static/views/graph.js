import { altered, call, go, store } from "../api.js";
import { h } from "../dom.js";
import { counted, dated, number, placeName } from "../format.js";
import { row } from "../listing.js";
import * as parts from "../parts.js";
import { drawing } from "./graph-drawing.js";

const DAY_MS = 86400000;
const daysTo = (day) => Date.parse(day) / DAY_MS;
const dayAt = (days) => new Date(days * DAY_MS).toISOString().slice(0, 10);
const about = (entity) => altered({ entity, page: null, m: null });

export const graph = { title: "Graph", load, render };

function load({ who, entity, as_of, page }) {
  return call("graph", { who: parts.scopeOf(who), entity, as_of, page }).catch((error) => {
    if (error.status !== 404) throw error;
    return { links: [], entities: [], audiences: [], missing: error.message };
  });
}

function render(found, { who = "", entity, as_of }) {
  const { links, entities, audiences, missing } = found;
  const title = parts.heading(
    "Graph",
    "People and things, what was said of them, and what joins them.",
  );
  const whose = audiences.length > 0 && parts.audienceField("Whose", audiences, parts.scopeOf(who));
  if (!entity && !found.entity_count) {
    const advice =
      "They appear as you speak of them, as in “my sister Anna lives in Leeds”. Or link two:";
    const notice = parts.empty(
      "graph",
      "No people or things yet",
      advice,
      "palace graph link Billing uses SQLite",
    );
    return [title, whose && h("div.controls", {}, whose), notice];
  }
  const day = as_of ?? store.today;
  const slider = h("input", {
    id: "slider",
    type: "range",
    min: daysTo(found.first ?? day) - 1,
    max: daysTo(store.today),
    value: daysTo(day),
    "aria-label": "Move through time",
    "aria-valuetext": dated(day),
    oninput: () => (document.getElementById("as_of").value = dayAt(slider.value)),
    onchange: () => go({ as_of: dayAt(slider.value), page: null }),
  });
  const focus = entity && entities[0];
  return [
    title,
    h(
      "div.controls",
      {},
      whose,
      parts.entry("Name", "entity", { value: entity, placeholder: "All", note: missing }),
      parts.entry("As of", "as_of", { type: "date", value: day, max: "9999-12-31" }),
      slider,
    ),
    focus && nameplate(focus),
    links.length > 0 && drawing(links, focus?.name, about, caption(found, day)),
    focus
      ? [cards("What was said", focus.said), cards("Where it is mentioned", focus.mentions)]
      : entities.length > 0 && [
          h("h2.month", {}, "People and things", someOf(entities.length, found.entity_count)),
          h("ol.entities", {}, entities.map(tile)),
        ],
    links.length > 0 && [h("h2.month", {}, "Links"), h("ol.links", {}, links.map(link))],
    h("div.list-foot", {}, parts.pager(found)),
  ];
}

const someOf = (some, all) =>
  h("span.caption", {}, some < all ? `${some} of ${number(all)}` : `${all}`);

function caption({ links, link_count }, day) {
  const names = new Set(links.flatMap((each) => [each.subject, each.object]));
  const [unapproved, lapsed] = ["is_approved", "holds"].map(
    (t) => links.filter((l) => !l[t]).length,
  );
  const key = (look, text) => h("span", {}, h(`span.stroke.${look}`), text);
  return [
    h(
      "span",
      {},
      `${counted(links.length, "link", "links")} between ${counted(names.size, "name", "names")}`,
    ),
    unapproved > 0 && key("unapproved", `${unapproved} not approved`),
    lapsed > 0 && key("lapsed", `${lapsed} not true on ${dated(day)}`),
    link_count > links.length &&
      h("span", {}, `${number(link_count - links.length)} more on other pages`),
  ];
}

function whereabouts({ count, has_more, scopes, links }) {
  const times = count
    ? `${count}${has_more ? "+" : ""} ${count === 1 ? "mention" : "mentions"}`
    : "";
  return h(
    "p.byline",
    {},
    links > 0 && h("span", {}, counted(links, "link", "links")),
    times && h("span", {}, times),
    h("bdi", {}, scopes.map(placeName).join(", ")),
  );
}

function tile(entity) {
  const { name, kind, said } = entity;
  return h(
    "li.row",
    {},
    h(
      "a.item.card",
      { href: about(name), id: `item-name-${name}` },
      h("p.choice", {}, h("bdi", {}, name), " ", kind && parts.badge(kind)),
      said.map(({ text }) => h("p.text.clamped.muted.small", {}, text)),
      whereabouts(entity),
    ),
  );
}

function nameplate({ id, name, kind, aliases }) {
  return h(
    "p.focus",
    {},
    id ? parts.opener("name", id, h("bdi", {}, name)) : h("bdi.name", {}, name),
    kind && parts.badge(kind),
    aliases.length > 0 && h("bdi.muted", {}, `also ${aliases.join(", ")}`),
    h("a.chip", { href: about(null) }, "Show all"),
  );
}

function cards(title, memories) {
  const rows = memories.map((memory) => row(memory, parts.summary(memory)));
  return rows.length > 0 && [h("h2.month", {}, title), h("ol.cards", {}, rows)];
}

function link({ id, subject, relation, object, since, until, holds, is_approved }, place) {
  const words = [
    h("bdi", {}, subject),
    " ",
    h("span.muted", {}, "– ", h("bdi", {}, relation), " →"),
    " ",
    h("bdi", {}, object),
  ];
  const attributes = { href: altered({ m: id }), id: `item-link-${place}`, "data-id": id };
  const content = [
    h("span", {}, words),
    !is_approved && parts.badge("not approved", "warn"),
    !holds && parts.badge("not on this day"),
    h("span.period", {}, until ? `${dated(since)} to ${dated(until)}` : `since ${dated(since)}`),
  ];
  return h("li.row", {}, h(holds ? "a.item" : "a.item.lapsed", attributes, content));
}
