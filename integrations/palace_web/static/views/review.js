import { change } from "../actions.js";
import { altered, call, here, store } from "../api.js";
import { h } from "../dom.js";
import { capital, number } from "../format.js";
import * as parts from "../parts.js";

const QUEUES = {
  conflicts: "Two memories disagree. Choose the one that is right.",
  quarantine: "A guard held these back as possible attempts to steer an agent. No agent sees them.",
  candidates:
    "These came from agents or imports. They are recalled already, and labelled as unconfirmed.",
  skills: "Ways of working that went well. Approving one writes its SKILL.md.",
};

// What a reader cannot see, but a model can.
const INVISIBLE = /([\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}])/u;

export async function review(params) {
  const names = Object.keys(QUEUES);
  const queue = params.queue ?? names.find((name) => store.waiting[name]) ?? names[0];
  // Stay in this queue when it empties, or the next A would release something from quarantine.
  if (!params.queue && here().view === "review") history.replaceState(null, "", altered({ queue }));
  const found = await call("review", { queue, page: params.page });
  const tab = (name) => [
    name,
    capital(name),
    h("span.count", {}, store.waiting[name] > 0 && number(store.waiting[name])),
  ];
  const isClear = !names.some((name) => store.waiting[name]);
  return [
    parts.heading("Review", "Agents propose, and you decide."),
    parts.tabs("Queues", "queue", names.map(tab), queue),
    found.total > 0
      ? [
          h("p.lead", {}, QUEUES[queue]),
          h(
            "ol.cards",
            {},
            found.memories.map((m) => entry(m, queue)),
          ),
        ]
      : parts.empty(
          "done",
          isClear ? "All clear" : "Nothing in this queue",
          isClear
            ? "Conflicts, suspect texts, and the notes and skills that agents propose will wait for you here."
            : "Something waits in another one.",
        ),
    parts.pager(found),
  ];
}

function entry(memory, queue) {
  const offer = (label, action, key, done) => {
    const tone = action === "approve" && queue !== "quarantine" ? "primary" : "plain";
    return parts.button(label, () => change(memory, action, done), { key, tone });
  };
  const offers = {
    conflicts: () => [
      offer("Use the new one", "approve", "A", "The new one now stands."),
      offer("Keep the old one", "reject", "X", "The old one stands."),
      !memory.key && offer("Keep both", "keep_both", "B"),
    ],
    quarantine: () => [
      offer("Release", "approve", "A", "Released."),
      offer("Reject", "reject", "X"),
    ],
  }[queue]?.() ?? [offer("Approve", "approve", "A"), offer("Reject", "reject", "X")];
  const body =
    queue === "conflicts"
      ? h(
          "div.sides",
          {},
          side("On record", memory.rival, memory),
          side("New", memory, memory.rival),
        )
      : [
          queue === "quarantine" &&
            h(
              "p.flags",
              {},
              memory.flags.map((flag) => parts.badge(flag, "warn")),
            ),
          memory.key && h("p.choice", {}, h("bdi", {}, memory.key)),
          h("p.text.whole", {}, revealed(memory.text)),
          parts.byline(memory),
        ];
  const buttons = h("div.buttons", {}, offers, parts.opener("details", memory.id, "Details"));
  const onkeydown = ({ key, target }) =>
    key === "Enter" && target === item && buttons.lastChild.click();
  const item = h(
    "article.item.card",
    { tabindex: 0, "data-id": memory.id, onkeydown },
    body,
    buttons,
  );
  return h("li", {}, item);
}

function side(title, memory, other) {
  if (!memory)
    return h("div", {}, h("h3", {}, title), h("p.muted", {}, "It has been forgotten or erased."));
  const theirs = new Set(other?.text.split(/\s+/));
  const words = memory.text.split(/(\s+)/).map((word) => {
    return other && word.trim() && !theirs.has(word)
      ? h("mark", {}, revealed(word))
      : revealed(word);
  });
  const text = h("p.text.whole", {}, words.length < 4000 ? words : revealed(memory.text));
  return h("div", {}, h("h3", {}, `${title}, by ${memory.actor}`), text, parts.byline(memory));
}

function revealed(text) {
  const code = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase()}`;
  const pieces = text.split(INVISIBLE);
  return pieces.map((piece, index) => (index % 2 ? h("code.invisible", {}, code(piece)) : piece));
}
