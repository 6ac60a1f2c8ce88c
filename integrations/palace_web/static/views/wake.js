import { call } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { row } from "../listing.js";
import * as parts from "../parts.js";

const faultOf = (budget = "") => !/^\d{0,7}$/.test(budget) && "Give a whole number, 0 or more.";

export const wake = {
  title: "Wake-up",
  load: ({ who, agent, budget }) =>
    call("wake_up", { who: parts.scopeOf(who), agent, budget: faultOf(budget) ? "" : budget }),
  render,
};

function render(context, { who = "", agent, budget }) {
  const tokens = { type: "number", min: 0, value: budget ?? context.budget, note: faultOf(budget) };
  const unshown = [...context.memories];
  const usage = `${number(context.tokens)} of ${number(context.budget)} tokens`;
  return [
    parts.heading("Wake-up", "What an agent is told when it starts, word for word."),
    h(
      "div.controls",
      {},
      parts.audienceField("For", context.audiences, parts.scopeOf(who)),
      parts.entry("Agent", "agent", { value: agent, placeholder: "main" }),
      parts.entry("Tokens", "budget", tokens, faultOf),
    ),
    context.text
      ? [
          h("p.caption.usage", {}, usage, parts.meter(context.tokens / context.budget)),
          h(
            "ol.context",
            {},
            context.text.split("\n").map((line) => shown(line, unshown)),
          ),
        ]
      : Object.keys(context.left_out).length > 0
        ? parts.empty("wake", "Nothing fits in that budget", "Allow it more tokens.")
        : parts.empty(
            "wake",
            "Nothing to tell yet",
            "Preferences, decisions and work in progress show here. For example:",
            'palace remember "I prefer short answers" --kind preference',
          ),
  ];
}

/** A line that quotes or cites a memory opens it. */
function shown(line, unshown) {
  const isIts = ({ id, text }) =>
    line.includes(`id ${id.slice(0, 8)}`) ||
    line.includes(`] ${JSON.stringify(text.split("\n")[0]).slice(0, -1).slice(0, 60)}`);
  const at = unshown.findIndex(isIts);
  if (at >= 0) return row(unshown.splice(at, 1)[0], line, { look: "verbatim" });
  return h(line.startsWith("#") ? "li.verbatim.title" : "li.verbatim", {}, line);
}
