// What a person can do to a memory.

import { call, changed, go, here } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { field, opener } from "./parts.js";

const DONE = {
  pin: "Pinned. It will never be archived.",
  unpin: "Unpinned.",
  forget: "Forgotten. No agent will recall it.",
  restore: "Restored.",
  approve: "Approved.",
  keep_both: "Both are kept.",
  reject: "Rejected. It is in Browse, under Forgotten.",
};
const UNDONE_BY = { forget: "restore", pin: "unpin", unpin: "pin" };

export async function change(memory, action, done = DONE[action]) {
  const request = { id: memory.id, action, state: memory.state };
  try {
    const after = await call("change", request);
    toast(done, { undo: UNDONE_BY[action] && (() => change(after, UNDONE_BY[action])) });
  } catch (error) {
    if (error.status === 409 && error.message.includes("overwrite")) {
      const act = () => call("change", { ...request, overwrite: true });
      await ask("Overwrite the skill's file?", h("p", {}, error.message), {
        label: "Overwrite",
        act,
      });
    } else {
      toast(error.message, { tone: "bad" });
    }
  }
  changed();
}

function announce(receipt, done) {
  if (!receipt) return;
  const opening = { stored: done, quarantined: "It is held in quarantine." }[receipt.outcome];
  toast([opening, ...receipt.findings.map((finding) => finding.message)].join(" "));
  go({ m: receipt.memory.id });
  changed();
}

const editor = (text) => h("textarea", { rows: 7, dir: "auto", spellcheck: "false" }, text);
const saveHint = () => h("p.muted", {}, "Ctrl+Enter saves.");

export async function remember() {
  const text = editor("");
  const scope = h("input", { value: here().params.scope, placeholder: "None, or projects/NAME" });
  const kind = h("input", { placeholder: "note" });
  const details = h("div.controls", {}, field("Scope", scope), field("Kind", kind));
  const act = () => {
    if (!text.value.trim()) throw new Error("Write something to remember.");
    return call("remember", { text: text.value, scope: scope.value, kind: kind.value });
  };
  const content = [field("Text", text), details, saveHint()];
  announce(await ask("New memory", content, { label: "Remember", act }), "Remembered.");
}

export async function correct(memory) {
  const text = editor(memory.text);
  const content = [
    h("p", {}, "The new wording takes this one's place. The old one stays in its history."),
    field("Text", text),
    saveHint(),
  ];
  const act = () => {
    if (!text.value.trim()) throw new Error("Write the new wording, or forget the memory instead.");
    return call("correct", { id: memory.id, text: text.value });
  };
  announce(await ask("Correct this memory", content, { label: "Save", act }), "Corrected.");
}

export async function erase(memory) {
  const content = [
    h("blockquote.text.clamped", {}, memory.text),
    h(
      "p",
      {},
      "It is destroyed on disk, with its revisions and whatever was derived from it. ",
      h("strong", {}, "This cannot be undone."),
      " In a large palace it takes a while.",
    ),
  ];
  const act = () => call("erase", { id: memory.id });
  const erasure = await ask("Erase this memory?", content, { label: "Erase", act, tone: "danger" });
  if (!erasure) return;
  go({ m: null });
  changed();
  const done = `Erased ${counted(erasure.ids.length)}.`;
  const remains = whatRemains(erasure);
  if (remains.length) await ask(done, remains);
  else toast(done);
}

function whatRemains({ unreached, sources, also_in, predecessors, beyond_reach, kept }) {
  const link = (id) => {
    const element = opener("text.clamped", id, kept[id] ?? id);
    element.addEventListener("click", () => element.closest("dialog").close());
    return element;
  };
  return [
    ["A copy may remain here. Palace will try again:", unreached],
    ["A trace may remain here, where Palace has no means to clear it:", beyond_reach],
    ["It came from here, which is not Palace's to change:", sources],
    ["These share a sentence with it, and were kept:", also_in.map(link)],
    ["It had replaced these, which stay in the history:", predecessors.map(link)],
  ]
    .filter(([, items]) => items.length)
    .map(([lead, items]) => [
      h("p", {}, lead),
      h(
        "ul.bullets",
        {},
        items.map((i) => h("li", {}, i)),
      ),
    ]);
}
