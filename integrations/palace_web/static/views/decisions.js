import { call } from "../api.js";
import { h } from "../dom.js";
import { filterBar, filtersOf, isFiltered } from "../filters.js";
import { counted, dated } from "../format.js";
import { row, steady } from "../listing.js";
import * as parts from "../parts.js";

export const decisions = {
  title: "Decisions",
  load: (params) => call("decisions", { filters: filtersOf(params), page: params.page }),
  render,
};

function render(found, params) {
  const title = parts.heading("Decisions", "What was chosen and why, and what was later reversed.");
  const rows = steady(found.memories);
  if (!rows.length && !isFiltered(params)) {
    const example = 'palace remember "Billing moved to SQLite" --kind decision';
    const advice = "Agents record them as they work. So can you:";
    return [title, parts.empty("decisions", "No decisions yet", advice, example)];
  }
  const months = Map.groupBy(rows, (m) => dated(m.at, { month: "long", year: "numeric" }));
  return [
    title,
    filterBar(params, found, ["place", "dates"]),
    h("p.caption", { role: "status" }, counted(found.total, "decision", "decisions")),
    [...months].map(([month, made]) => [
      h("h2.month", {}, month),
      h("ol.timeline", {}, made.map(entry)),
    ]),
    h("div.list-foot", {}, parts.pager(found)),
  ];
}

function parsed({ text }) {
  const [choice, ...reasons] = text.trim().split("\n");
  return { choice, reasons: reasons.join("\n") };
}

function entry(memory) {
  const { choice, reasons } = parsed(memory);
  const element = row(memory, [
    h("p.text.choice.clamped", {}, choice),
    reasons && h("p.text.clamped.muted", {}, reasons),
    memory.reverses && h("p.text.muted", {}, `Reverses “${parsed(memory.reverses).choice}”`),
    parts.byline(
      { ...memory, state: memory.valid_until ? "active" : memory.state },
      { withDate: false },
    ),
    memory.valid_until && reversal(memory),
  ]);
  element.classList.toggle("reversed", memory.state === "superseded");
  element.prepend(
    h("time", { datetime: memory.at }, dated(memory.at, { month: "short", day: "numeric" })),
  );
  return element;
}

function reversal({ state, valid_until, reversed_by }) {
  const when = `${state === "superseded" ? "Reversed" : "To be reversed"} on ${dated(valid_until)}`;
  if (!reversed_by) return h("p.reversal", {}, `${when}, by a decision that is no longer kept.`);
  const { choice, reasons } = parsed(reversed_by);
  return h(
    "div.reversal",
    {},
    h("p.text", {}, h("strong", {}, when), ` by “${choice}”`),
    h("p.text.clamped", {}, reasons.replace(/^Rationale:/m, "Why:") || "No reason was recorded."),
  );
}
