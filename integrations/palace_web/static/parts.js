// The pieces that several views are made of.

import { altered, go } from "./api.js";
import { h, icon } from "./dom.js";
import { capital, dated, number, placeName, sourceName } from "./format.js";

export function heading(title, lead) {
  return h("header.heading", {}, h("h1", {}, title), lead && h("p", {}, lead));
}

export function empty(picture, title, advice, ...commands) {
  return h(
    "div.empty",
    {},
    icon(picture),
    h("h2", {}, title),
    h("p", {}, advice),
    commands.length > 0 && h("pre", {}, commands.join("\n")),
  );
}

export function emptyPalace() {
  const advice = "In a terminal, bring in your notes or connect an agent:";
  const commands = ["palace ingest ~/notes", "palace setup claude-code"];
  const notice = empty("browse", "Your palace is empty", advice, ...commands);
  const write = () => document.getElementById("new").click();
  notice.append(button("Or write a first memory", write, { tone: "primary" }));
  return notice;
}

export const problem = (error) => empty("alert", "That did not work", error.message);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

/**
 * `key` is its keyboard shortcut. Unless it `repeats`, it ignores a press while the last is under
 * way, and the second half of a double click, which may have begun on another button.
 */
export function button(label, act, { tone = "plain", key, id, repeats } = {}) {
  const onclick = async ({ detail }) => {
    if (!repeats && (detail > 1 || element.ariaBusy === "true")) return;
    element.ariaBusy = "true";
    try {
      await act();
    } finally {
      element.ariaBusy = null;
    }
  };
  const attributes = { type: "button", id, onclick, "aria-keyshortcuts": key };
  const hint = key && h("kbd", { "aria-hidden": "true" }, key.replace("Shift+", "⇧"));
  const element = h(`button.${tone}`, attributes, label, hint);
  return element;
}

export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

const choose = (name) => (value) => go({ [name]: value, page: null, m: null });

/**
 * A field for a parameter. What `check` finds wrong with a value is noted by the field instead.
 * A typed date changes at every digit, so what is typed is taken on Enter or on leaving.
 */
export function entry(label, name, attributes, check = () => false) {
  const noteOf = (text) => h("span.error", { id: `${name}-note`, role: "alert" }, text);
  const take = () => {
    const isUnreadable = input.validity.badInput && `That is not a whole ${input.type}.`;
    const fault = isUnreadable || check(input.value);
    document.getElementById(`${name}-note`)?.replaceWith(noteOf(fault));
    input.ariaInvalid = String(Boolean(fault));
    input.isEdited = Boolean(fault);
    if (!fault && input.isConnected) choose(name)(input.value.trim());
  };
  const input = h("input", {
    id: name,
    autocomplete: "off",
    "aria-describedby": `${name}-note`,
    ...attributes,
    onpointerdown: () => (input.isEdited = false),
    onkeydown: ({ key }) => (key === "Enter" ? take() : (input.isEdited ||= key !== "Tab")),
    onchange: () => input.isEdited || take(),
    onblur: () => input.isEdited && input.value !== input.defaultValue && take(),
  });
  return h("div.entry", {}, field(label, input), noteOf(attributes.note));
}

/** A control keeps the focus through a redraw by its id. `options` are pairs of value and text. */
export function select(name, options, chosen = "", onChoice = choose(name)) {
  const known = options.some(([value]) => value === chosen);
  const all = known || !chosen ? options : [...options, [chosen, chosen]];
  return h(
    "select",
    { id: `choose-${name}`, onchange: (event) => onChoice(event.target.value) },
    all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export function toggle(name, label, isOn) {
  const onchange = ({ target }) => choose(name)(target.checked);
  const box = h("input", { type: "checkbox", id: name, checked: Boolean(isOn), onchange });
  return h("label.toggle", {}, box, label);
}

/** The owner is "home" in the address, as no name at all lets the server choose. */
export const scopeOf = (who) => (who === "home" ? "" : who);

export function audienceName(scope) {
  const [family, ...name] = placeName(scope).split(" / ");
  return scope ? `${capital(family.slice(0, -1))}: ${name.join(" / ")}` : "You";
}

export function audienceField(label, audiences, chosen) {
  const all = [...new Set(["", ...audiences, chosen])];
  const options = all.map((scope) => [scope || "home", audienceName(scope)]);
  const onChoice = (who) => go({ who, entity: null, page: null, m: null });
  return field(label, select("who", options, chosen || "home", onChoice));
}

export const count = (value) => h("span.count", {}, value > 0 && number(value));

export function tabs(label, name, options, chosen) {
  const tab = ([value, ...text]) => {
    const href = altered({ [name]: value, page: null, m: null });
    return h(
      "a",
      { href, id: `${name}-${value}`, "aria-current": value === chosen && "true" },
      text,
    );
  };
  return h("nav.tabs", { "aria-label": label }, options.map(tab));
}

export function pager({ page, pages = 0 }) {
  if (pages < 2) return null;
  const step = (label, to, key) => {
    const isOff = to < 1 || to > pages;
    const options = { key, id: `page-${label}`, repeats: true };
    const turn = button(label, () => isOff || go({ page: to, m: null }), options);
    turn.ariaDisabled = String(isOff);
    return turn;
  };
  const onchange = ({ target }) =>
    go({ page: Math.min(Math.max(target.valueAsNumber | 0, 1), pages) });
  const jump = { type: "number", id: "page", min: 1, max: pages, value: page, onchange };
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    step("Previous", page - 1, "["),
    h("label", {}, "Page ", h("input", jump), ` of ${number(pages)}`),
    step("Next", page + 1, "]"),
  );
}

export function badges(memory) {
  const tones = { forgotten: "bad", quarantined: "bad" };
  return [
    memory.pinned && badge("pinned", "good"),
    memory.state !== "active" && badge(memory.state, tones[memory.state]),
    memory.conflicts_with && badge("in conflict", "warn"),
    memory.standing === "candidate" && badge("candidate", "warn"),
    memory.linked && badge(`${memory.linked} palace`),
  ];
}

export function byline(memory, { withDate = true } = {}) {
  return h(
    "span.byline",
    {},
    h("bdi.kind", {}, memory.kind),
    memory.speaker && h("bdi", {}, memory.speaker),
    h("bdi", {}, placeName(memory.scope)),
    memory.source && !memory.session && h("bdi", {}, sourceName(memory)),
    withDate && h("time", { datetime: memory.at }, dated(memory.at)),
    memory.actor !== "system" && memory.tags.slice(0, 4).map((tag) => h("bdi.tag", {}, `#${tag}`)),
    badges(memory),
  );
}

/** A link that opens a memory beside the view. */
export function opener(selector, id, ...children) {
  return h(`a.${selector}`, { href: altered({ m: id }) }, children);
}

/** What a card says of a memory. */
export function summary(memory, text = memory.text) {
  return [h("p.text.clamped", {}, text), byline(memory)];
}

export function meter(share, tone = "good") {
  const width = `${100 * Math.min(Math.abs(share), 1)}%`;
  return h("span.meter", { "aria-hidden": "true" }, h(`span.${tone}`, { style: { width } }));
}

export function panel(title, ...children) {
  return h("section.panel", {}, h("h2", {}, title), children);
}

/** Pairs of a term and its value. One with no value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}
