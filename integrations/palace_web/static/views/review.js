import { change } from "../actions.js";
import { altered, call } from "../api.js";
import { listFoot, listHead } from "../bulk.js";
import { h } from "../dom.js";
import { filterBar, filtersOf, isFiltered } from "../filters.js";
import { capital, dated, flagName, number, placeName, writer } from "../format.js";
import { row, steady } from "../listing.js";
import * as parts from "../parts.js";

const APPROVE = [
  ["Approve", "approve", "A"],
  ["Reject", "reject", "X"],
];
const QUEUES = {
  conflicts: {
    lead: "Two memories disagree. Choose the one that is right.",
    offers: [
      ["Use the new one", "approve", "A"],
      ["Keep the old one", "reject", "X"],
      ["Keep both", "keep_both", "B"],
    ],
  },
  quarantine: {
    lead: "A guard held these back as possible attempts to steer an agent. No agent sees them.",
    offers: [["Release", "approve", "A"], APPROVE[1]],
  },
  candidates: {
    lead: "These came from agents or imports. They are recalled already, and labelled as unconfirmed.",
    offers: APPROVE,
  },
  skills: {
    lead: "Ways of working that went well. Approving one writes its SKILL.md.",
    offers: APPROVE,
  },
};

// What a reader cannot see, but a model can.
const INVISIBLE = /((?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
const LONG = 1200;

/** The queue that the server chose. It stays when it empties, or the next A would release something. */
let chosen;

export const review = { title: "Review", load, render };

async function load(params) {
  const isHere = document.querySelector("main").dataset.view === "review";
  const queue = params.queue ?? (isHere ? chosen : undefined);
  const found = await call("review", {
    filters: { ...filtersOf(params), queue },
    page: params.page,
  });
  chosen = found.queue;
  return found;
}

function render(found, params) {
  const { queue, waiting, total } = found;
  const { lead, offers } = QUEUES[queue];
  const tab = (name) => [name, capital(name), parts.count(waiting[name])];
  const rows = steady(found.memories);
  const isClear = !Object.keys(waiting).length;
  const [state, advice] = isFiltered(params)
    ? ["Nothing here", "Nothing in this queue passes these filters."]
    : isClear
      ? ["All clear", "Conflicts, suspect texts, and what agents propose will wait for you here."]
      : ["Nothing in this queue", "Something waits in another one."];
  const matching = { filters: { ...filtersOf(params), queue } };
  return [
    parts.heading("Review", "Agents propose, and you decide."),
    parts.tabs("Queues", "queue", Object.keys(QUEUES).map(tab), queue),
    (rows.length > 0 || isFiltered(params)) &&
      filterBar(params, found, ["place", "kind", "source", "dates"]),
    rows.length > 0
      ? [
          h("p.lead", {}, lead),
          listHead(total ? `${number(total)} waiting` : state, rows, matching, total),
          h(
            "ol.cards.verdicts",
            {},
            rows.map((memory) => entry(memory, queue)),
          ),
          listFoot(found, [...offers, ["Forget", "forget", "F"]]),
        ]
      : parts.empty("done", state, advice),
  ];
}

function entry(memory, queue) {
  const offer = ([label, action, key]) => {
    const tone = action === "approve" && queue !== "quarantine" ? "primary" : "plain";
    const isPossible = action !== "keep_both" || !memory.key;
    return isPossible && parts.button(label, () => change(memory, action), { key, tone });
  };
  const { rival } = memory;
  const flags = queue === "quarantine" && memory.flags.map((f) => parts.badge(flagName(f), "warn"));
  const body =
    queue === "conflicts" || (queue === "quarantine" && rival)
      ? h("div.sides", {}, side("On record", rival, memory), side("New", memory, rival))
      : everything(memory);
  const details = h("a.details", { href: altered({ m: memory.id }) }, "Details");
  const buttons = [QUEUES[queue].offers.map(offer), details];
  return row(memory, [flags && h("p.flags", {}, flags), body], { buttons, tick: true });
}

function side(title, memory, other) {
  const heading = h("h2", {}, memory ? `${title}, by ${writer(memory.actor)}` : title);
  return h(
    "div",
    {},
    heading,
    memory ? everything(memory, other) : h("p.muted", {}, "It has been forgotten or erased."),
  );
}

/** Every word that a model could be given. What `other` does not have is marked. */
function everything(memory, other) {
  const theirs = other && Object.fromEntries(particulars(other));
  const shown = ([name, value]) => [name, value && compared(value, theirs && (theirs[name] ?? ""))];
  const text = memory.text.replace(/\n\s*\n(?=[ \t]*\n)/g, (gap) => gap.replace(/[ \t\n]+/g, "\n"));
  const isLong = text.length > LONG || text.split("\n").length > 12;
  return [
    h(isLong ? "p.text.whole" : "p.text", { tabindex: isLong && 0 }, compared(text, other?.text)),
    isLong &&
      h("p.note", {}, `It has ${number(memory.text.length)} characters. Scroll to read them all.`),
    parts.facts(particulars(memory).map(shown)),
    h(
      "p.byline",
      {},
      h("bdi.kind", {}, revealed(memory.kind)),
      h("bdi", {}, revealed(placeName(memory.scope))),
      h("time", { datetime: memory.at }, dated(memory.at)),
      !other && `by ${writer(memory.actor)}`,
    ),
  ];
}

function particulars({ kind, key, data, tags, headings, speaker, source, at, flags, ...rest }) {
  const isLink = kind === "link" && "until" in data;
  const isEntity = kind === "entity" && "aliases" in data;
  const ending = isLink && (data.until ? `until ${dated(String(data.until))}` : "with no end");
  const isSuspect = flags.some((flag) => flag.startsWith("injection"));
  const isPlain = isSuspect || !(isLink || isEntity);
  return [
    ["Holds", ending && `from ${dated(at)}, ${ending}`],
    ["Is a", isEntity && String(data.kind)],
    ["Also called", isEntity && [data.aliases].flat().join(", ")],
    ["Merged into", isEntity && data.merged_into && String(data.merged_into)],
    ["Name", isPlain && key],
    ["Headings", headings.join(" › ")],
    ["Tags", isPlain && tags.join(", ")],
    ["Speaker", speaker],
    ["From", source],
    ["Conversation", isSuspect && rest.session],
    ["Its sender's id", isSuspect && rest.external_id],
    ["Data", isPlain && flattened(data).join("\n")],
  ];
}

function flattened(value, path = []) {
  if (value === null || typeof value !== "object") return [`${path.join(" › ")}: ${value}`];
  const named = ([name, each]) => flattened(each, Array.isArray(value) ? path : [...path, name]);
  const lines = Object.entries(value).flatMap(named);
  return lines.length || !path.length ? lines : [path.join(" › ")];
}

function compared(text, other) {
  const words = text.split(/([ \n]+)/);
  if (other == null || words.length > 4000) return revealed(text);
  const theirs = new Set((other || "").split(/[ \n]+/));
  const isNew = (word) => word.trim() && !theirs.has(word);
  return words.map((word) => (isNew(word) ? h("mark", {}, revealed(word)) : revealed(word)));
}

function revealed(text) {
  const code = (c) => `U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const pieces = text.split(INVISIBLE);
  return pieces.map((piece, index) => (index % 2 ? h("code.invisible", {}, code(piece)) : piece));
}
