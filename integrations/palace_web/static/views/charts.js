import { address, call } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, dated, number } from "../format.js";
import * as parts from "../parts.js";

const SPANS = [
  ["days", "30 days"],
  ["weeks", "26 weeks"],
  ["months", "24 months"],
];
const KINDS = 7;

export const charts = { title: "Charts", load: ({ span }) => call("charts", { span }), render };

function render({ growth, retention, kinds, states }, { span = "weeks" }) {
  const title = parts.heading("Charts", "How your memory grows, and how it fades.");
  if (!Object.values(states).some(Boolean)) {
    const advice = "Growth and retention are drawn once there are memories.";
    return [title, parts.empty("charts", "Nothing to chart yet", advice, "palace ingest ~/notes")];
  }
  const style =
    span === "months" ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" };
  const series = (name) => growth.map((period) => [dated(period.start, style), period[name]]);
  const bands = retention.bands.map((count, band) => [`${10 * band}–${10 * band + 10}%`, count]);
  const sample =
    retention.measured < retention.active ? `a sample of ${retention.measured} of ` : "";
  const listed = Object.entries(kinds).sort((a, b) => b[1] - a[1]);
  const others = listed.slice(KINDS).reduce((sum, [, count]) => sum + count, 0);
  const explained = (text) => h("p.muted", {}, text);
  return [
    title,
    parts.tabs("Period", "span", SPANS, span),
    h(
      "div.tiles",
      {},
      Object.entries(states).map(([state, count]) =>
        h(
          "a",
          { href: address("browse", { state }) },
          h("strong", {}, number(count)),
          capital(state),
        ),
      ),
    ),
    h(
      "div.panels",
      {},
      parts.panel(
        "Growth",
        explained("Current memories in all, by when they happened."),
        columns(series("total")),
      ),
      parts.panel(
        `Added each ${span.slice(0, -1)}`,
        explained("The same, period by period."),
        columns(series("added")),
      ),
      parts.panel(
        "Retention",
        explained(
          `How fresh ${sample}${counted(retention.active, "active memory is", "active memories are")}. Use renews them.`,
        ),
        columns(bands, "warn"),
      ),
      parts.panel(
        "Kinds",
        bars([...listed.slice(0, KINDS), ...(others ? [["others", others]] : [])]),
      ),
    ),
  ];
}

/** The least round number that is even and no lower than `value`, so that its half is whole. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [10, 12, 16, 20, 30, 40, 60, 80, 100]
    .map((n) => (n * unit) / 10)
    .find((top) => top >= value && top % 2 === 0);
}

function columns(points, tone = "good") {
  const top = ceiling(Math.max(...points.map(([, value]) => value)));
  const column = ([label, value]) => {
    const text = `${label}: ${number(value)}`;
    const height = value ? `max(2px, ${(100 * value) / top}%)` : "0";
    return h("li", { title: text, "aria-label": text }, h(`span.${tone}`, { style: { height } }));
  };
  const axis = (name, labels) =>
    h(
      `div.${name}`,
      { "aria-hidden": "true" },
      labels.map((l) => h("span", {}, l)),
    );
  return h(
    "div.columns",
    {},
    axis("up", [top, top / 2, 0].map(number)),
    h("ol", {}, points.map(column)),
    axis(
      "along",
      [0, points.length >> 1, -1].map((index) => points.at(index)[0]),
    ),
  );
}

function bars(rows) {
  const most = Math.max(...rows.map(([, count]) => count));
  const row = ([name, count]) => [
    h("bdi", {}, name),
    parts.meter(count / most),
    h("span.figure", {}, number(count)),
  ];
  return h("div.bars", {}, rows.map(row));
}
