import { offers } from "../actions.js";
import { address, altered, call } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, dated, writer } from "../format.js";
import { row, steady } from "../listing.js";
import * as parts from "../parts.js";

const TOPICS = {
  health: "Health and safety",
  preference: "Saved preferences",
  rule: "Rules",
  decision: "Decisions",
  taste: "Likes and dislikes",
  task: "To do",
  plan: "Plans",
  detail: "Details",
};
const TABS = 6;

export const profile = {
  title: "Profile",
  load: ({ who }) => call("profile", { who }),
  render,
};

function render({ who, audiences, lines, statements, is_empty }) {
  const title = parts.heading("Profile", "What your agents know, word for word as it was said.");
  if (is_empty) return [title, parts.emptyPalace()];
  const tab = (scope) => [scope || "home", h("bdi", {}, parts.audienceName(scope))];
  const [own, inherited] = [true, false].map((isOwn) =>
    steady(lines).filter((each) => (each.scope === who) === isOwn),
  );
  const everything = address("browse", { scope: who, exact: true, kind: "statement" });
  return [
    title,
    audiences.length < TABS
      ? parts.tabs("Whose", "who", ["", ...audiences].map(tab), who || "home")
      : h("div.controls", {}, parts.audienceField("Whose", audiences, who)),
    own.length > 0
      ? byTopic(own)
      : parts.empty("profile", "Nothing is known yet", "It fills as you talk with your agents."),
    inherited.length > 0 && [
      h("p.caption", {}, "Agents here are also told of you"),
      byTopic(inherited),
    ],
    h(
      "p.onward",
      {},
      h("a", { href: address("wake", { who }) }, "Read the wake-up, word for word"),
      statements > 0 &&
        h(
          "a",
          { href: everything },
          `Browse all ${counted(statements, "statement", "statements")}`,
        ),
    ),
  ];
}

function byTopic(lines) {
  const section = ([topic, its]) =>
    h(
      "section",
      {},
      h("h2", {}, TOPICS[topic] ?? capital(topic)),
      h("ol.lines", {}, its.map(line)),
    );
  return h("div.panel.topics", {}, [...Map.groupBy(lines, (each) => each.topic)].map(section));
}

function line(memory) {
  const offered = (key, label) => {
    const found = offers({ ...memory, stamp: "", hasLeft: false }).find(([, its]) => its === key);
    const act = () => offers(memory).find(([, its]) => its === key)?.[2]();
    const options = { tone: "quiet", id: `${key}-${memory.id}` };
    return found && parts.button(label ?? found[0], act, options);
  };
  const { origin } = memory;
  const trace = origin?.session
    ? "Said in a conversation"
    : `Saved by ${writer((origin ?? memory).actor)}`;
  const content = h(
    "div",
    {},
    h("p.text", {}, memory.text),
    h(
      "p.byline",
      {},
      h("time", { datetime: memory.at }, dated(memory.at)),
      h("a", { href: altered({ m: memory.id }) }, trace),
      parts.badges(memory),
    ),
  );
  const buttons = [offered("C"), offered("P"), offered("F", "Remove")];
  return row(memory, content, { buttons, look: "line" });
}
