// One memory in full, beside the view.

import { offers } from "./actions.js";
import { address, call, go, here } from "./api.js";
import { h, icon } from "./dom.js";
import { capital, dated, flagName, placeName, sourceName, timed, writer } from "./format.js";
import { deedOn, items, shown } from "./listing.js";
import { badge, badges, button, facts, opener, problem } from "./parts.js";
import { refill } from "./place.js";
import { inFull } from "./why.js";

const aside = document.getElementById("detail");
const open = { id: undefined, found: null, error: null, turn: 0 };

export const opened = (id) => (open.id === id ? open.found?.memory : undefined);

/** What its row knows is shown at once, so the panel never shows another memory than the keys reach. */
export async function showDetail(id, isStale) {
  const previous = open.id;
  if (id === previous && !isStale) return;
  const turn = ++open.turn;
  if (id !== previous) {
    const hadFocus = aside.contains(document.activeElement);
    Object.assign(open, {
      id,
      found: shown.has(id) ? { memory: shown.get(id) } : null,
      error: null,
    });
    aside.hidden = !id;
    repaintDetail();
    aside.scrollTo(0, 0);
    if (id || hadFocus) focusOn(id ?? previous);
  }
  aside.ariaBusy = String(Boolean(id));
  if (!id) return;
  const outcome = await call("memory", { id }).then(
    (found) => ({ found, error: null }),
    (error) => ({ found: null, error }),
  );
  if (turn !== open.turn) return;
  Object.assign(open, outcome);
  aside.ariaBusy = "false";
  repaintDetail();
}

const itemAround = (element) => element.closest("main .row")?.querySelector(".item");

function focusOn(id) {
  const covers = !aside.hidden && getComputedStyle(aside).position === "fixed";
  if (!covers && itemAround(document.activeElement)?.dataset.id === id) return;
  const own = !covers && items().find((item) => item.dataset.id === id);
  (own || (aside.hidden ? document.querySelector("main") : aside)).focus({ preventScroll: true });
  if (own) own.scrollIntoView({ block: "nearest" });
}

// While it is open, it follows the highlight.
addEventListener("focusin", ({ target }) => {
  const id = itemAround(target)?.dataset.id;
  if (id && open.id && id !== open.id && here().params.m) go({ m: id });
});

export function repaintDetail() {
  refill(aside, open.id && content(), false);
}

function content() {
  const close = button(icon("close"), () => go({ m: null }), { tone: "quiet", id: "close" });
  close.ariaLabel = "Close";
  if (!open.found) {
    return [h("header", {}, h("h2", {}, "Memory"), close), open.error && problem(open.error)];
  }
  const { memory, conversation = [], versions = [], origins = [], derived = [] } = open.found;
  const { turn, events = [], version_count, retention } = open.found;
  const [hit, deed] = [shown.get(memory.id), deedOn(memory)];
  const said = conversation.find(({ id }) => id === turn);
  const others = origins.filter(({ id }) => id !== said?.id);
  const older = version_count - versions.length;
  const title = h("h2", {}, h("bdi", {}, capital(memory.kind)));
  return [
    h("header", {}, title, deed ? badge(deed.label.toLowerCase()) : badges(memory), close),
    memory.headings.length > 0 && h("p.muted", {}, memory.headings.join(" › ")),
    h("p.text.whole.scrolls", { id: "whole", tabindex: 0 }, memory.text),
    h("div.buttons", {}, actions(memory)),
    hit?.why && section("Why it ranked here", inFull(hit)),
    said &&
      section(
        turn === memory.id ? "Conversation" : "Where it was said",
        related(conversation, turn, (each) => each.speaker ?? each.kind),
        h("a", { href: wholeConversation(said) }, "Read the whole conversation"),
      ),
    others.length > 0 && section("Derived from", related(others, memory.id, kindOf)),
    section("Source", about(memory, retention)),
    derived.length > 0 && section("Led to", related(derived, memory.id, kindOf)),
    events.length > 0 &&
      section(
        "History",
        older > 0 && h("p.muted", {}, `\`palace history\` also lists ${older} older versions.`),
        versions.length > 1 &&
          related(versions, memory.id, (v) => `${dated(v.recorded_at)} · ${v.state}`),
        h("ol.events", {}, events.map(happening)),
      ),
    Object.keys(memory.data).length > 0 &&
      section("Data", h("pre", {}, JSON.stringify(memory.data, null, 2))),
  ];
}

function actions(memory) {
  const offer = ([label, key, act]) =>
    button(label, act, { key, id: `do-${key}`, tone: key === "E" ? "risky" : "plain" });
  const { queue } = memory;
  const isPressing = queue === "conflicts" || queue === "quarantine";
  const toReview = h("a", { href: address("review", { queue }) }, "Decide in Review");
  return [offers(memory).map(offer), isPressing && here().view !== "review" && toReview];
}

const section = (title, ...children) => h("section", {}, h("h3", {}, title), children);
const kindOf = (memory) => memory.kind;

export function wholeConversation({ id, scope, session }) {
  return address("conversation", { scope, session, turn: id });
}

function related(memories, id, labelOf) {
  const row = (memory) => {
    const text = h("p.text.clamped", {}, memory.text);
    const link = opener("turn", memory.id, h("bdi.label", {}, labelOf(memory)), text);
    link.ariaCurrent = String(memory.id === id);
    return h("li", {}, link);
  };
  return h("ol.turns", {}, memories.map(row));
}

const HAPPENINGS = { wrong: "Marked wrong", useful: "Marked useful", undone: "Put back" };

function happening({ type, actor, at }) {
  const what = `${HAPPENINGS[type] ?? capital(type)} by ${writer(actor)}`;
  return h("li", {}, h("span", {}, what), h("time", { datetime: at }, timed(at)));
}

function about(memory, retention) {
  const link = (params, text) => h("a", { href: address("browse", params) }, h("bdi", {}, text));
  const isNamed = memory.key && memory.actor !== "system" && memory.kind !== "link";
  const isFading = memory.state === "active" && retention != null;
  return facts([
    ["Place", link({ scope: memory.scope, exact: true }, placeName(memory.scope))],
    ["From", memory.source && link({ source: memory.source }, sourceName(memory, true))],
    ["Speaker", memory.speaker],
    ["Written by", writer(memory.actor)],
    ["Standing", memory.standing],
    ["Happened", timed(memory.at)],
    ["Recorded", timed(memory.recorded_at) !== timed(memory.at) && timed(memory.recorded_at)],
    ["True until", memory.valid_until && timed(memory.valid_until)],
    ["Key", isNamed && `${memory.key}${memory.revision ? `, revision ${memory.revision}` : ""}`],
    ["Tags", memory.tags.length > 0 && memory.tags.map((tag) => [link({ tag }, `#${tag}`), " "])],
    ["Flags", memory.flags.map(flagName).join(", ")],
    ["Tier", `${memory.tier}, importance ${memory.importance}`],
    ["Retention", isFading && `${Math.round(100 * retention)}%`],
    ["Id", h("code", {}, memory.id)],
  ]);
}
