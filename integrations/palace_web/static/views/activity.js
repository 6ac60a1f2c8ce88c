import { change } from "../actions.js";
import { call } from "../api.js";
import { wholeConversation } from "../detail.js";
import { h } from "../dom.js";
import { capital, counted, number, placeName, timed } from "../format.js";
import { row } from "../listing.js";
import * as parts from "../parts.js";

const SHOWN = { all: "All", given: "Told something", silent: "Silent" };

export const activity = {
  title: "Activity",
  load: ({ show, page }) => call("activity", { show, page }),
  render,
};

const tokens = (count) => counted(count, "token", "tokens");

function render(found, { show = "all" }) {
  const { entries, counts, paused } = found;
  const tab = ([name, label]) => [name, label, h("span.figure.muted", {}, number(counts[name]))];
  const where = paused.map((folder) => (folder ? `in ${folder}` : "everywhere")).join(" and ");
  const advice = "When an agent wakes up or gets a prompt, what it was told shows here.";
  const average = tokens(Math.round(found.tokens / counts.all));
  return [
    parts.heading("Activity", "What your agents were told for each recent prompt, and why."),
    paused.length > 0 &&
      h("p.note", {}, `Capture is paused ${where}, so nothing is recorded there.`),
    counts.all > 0
      ? [
          parts.tabs("Show", "show", Object.entries(SHOWN).map(tab), show),
          h("p.caption", {}, `${tokens(found.tokens)} in all, or ${average} each time`),
          h("ol.contexts", {}, entries.map(context)),
          h("div.list-foot", {}, parts.pager(found)),
        ]
      : parts.empty("activity", "No prompts yet", advice, "palace setup claude-code"),
  ];
}

function context(entry) {
  const { prompt, lines, is_wake_up } = entry;
  const said = prompt && h("span.text.clamped", {}, prompt.text);
  const title = prompt?.session ? h("a", { href: wholeConversation(prompt) }, said) : said;
  const head = h(
    "header",
    {},
    h(
      "h2",
      {},
      is_wake_up ? "Wake-up" : (title ?? h("span.muted", {}, "A prompt that is not stored")),
    ),
    entry.tokens ? parts.badge(tokens(entry.tokens), "good") : parts.badge("silent"),
    h(
      "p.byline",
      {},
      h("bdi.kind", {}, entry.host),
      entry.scope != null && h("bdi", {}, placeName(entry.scope)),
      h("time", { datetime: entry.at }, timed(entry.at)),
      !entry.tokens &&
        (is_wake_up
          ? "There was nothing new to tell."
          : "Nothing bore on it that the agent had not seen."),
      entry.left_out > 0 && `${number(entry.left_out)} more did not fit.`,
    ),
  );
  const told = lines.map((each, place) => line(each, `${entry.number}-${place}`, is_wake_up));
  return h("li.panel", {}, head, told.length > 0 && h("ol.lines", {}, told));
}

function reason({ section, words, topic, is_update }, isWakeUp) {
  if (isWakeUp || section !== "Recalled") return `Part of “${section}”`;
  const isTopical = topic && !["detail", "log"].includes(topic);
  const reasons = [
    words.length > 0 && `shares ${words.map((word) => `“${word}”`).join(", ")}`,
    isTopical && `its topic, ${topic}, bears on the prompt`,
    is_update && "updates something said before",
  ].filter(Boolean);
  return capital(reasons.join("; ") || "close to the prompt in meaning");
}

function line(told, id, isWakeUp) {
  const { memory, section } = told;
  const cost = h("span", {}, tokens(told.tokens));
  if (!memory) return h("li.line.byline", {}, `A line of “${section}”, which is not kept`, cost);
  const why = h("span.reason", {}, reason(told, isWakeUp));
  const about = h("p.byline", {}, h("bdi.kind", {}, memory.kind), cost, why, parts.badges(memory));
  const offer = (label, action, key, title) => {
    const button = parts.button(label, () => change(memory, action), { key, tone: "quiet" });
    return Object.assign(button, { title });
  };
  const buttons = [
    memory.state === "active" && offer("Unhelpful", "unhelpful", "H", "Stop giving it unasked"),
    memory.state !== "forgotten" && offer("Wrong", "wrong", "W", "Forget it"),
  ];
  const content = h("div", {}, h("p.text.clamped", {}, memory.text), about);
  return row(memory, content, { id, buttons: memory.linked ? [] : buttons, look: "line" });
}
