// The keyboard. A key acts on the highlighted row, or else on the open memory.

import { offers, undo } from "./actions.js";
import { go, here } from "./api.js";
import { opened } from "./detail.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { items, shown } from "./listing.js";
import { facts } from "./parts.js";

const HELP = [
  [["/"], "Search. Then ↓ goes to the hits"],
  [["1–9", "0"], "Go to a view"],
  [["J", "K", "↓", "↑"], "Next and previous item"],
  [["Enter"], "Open the item"],
  [["Esc"], "Close it, or leave a field"],
  [["[", "]"], "Previous and next page"],
  [["P", "C", "M"], "Pin, correct or move it"],
  [["F", "R", "E"], "Forget, restore or erase it"],
  [["A", "B", "X"], "In Review: approve, keep both or reject"],
  [["H", "W"], "In Activity: unhelpful, or wrong"],
  [["S"], "Select it"],
  [["Shift"], "With an action's key: all that are selected"],
  [["U"], "Undo, one step at a time"],
  [["N"], "New memory"],
  [["T"], "Light or dark"],
];
const ON_AN_ITEM = "PCMFREABXHWS";

export function showHelp() {
  const rows = HELP.map(([keys, does]) => [keys.map((key) => h("kbd", {}, key)), does]);
  return ask("Keyboard", facts(rows));
}

const highlighted = () => document.activeElement.closest(".row")?.querySelector(".item");
const isLeaving = () => document.querySelector("main").matches(".leaving");

function current() {
  const { m } = here().params;
  return highlighted() ?? items().find((item) => m && item.dataset.id === m);
}

function highlight(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
}

/** With nothing highlighted, it starts at the first item in view. */
function move(step) {
  const all = items();
  const at = all.indexOf(current());
  const inView = all.find((item) => item.getBoundingClientRect().top >= 0);
  highlight(at < 0 ? inView : all[Math.min(Math.max(at + step, 0), all.length - 1)]);
}

/** After a verdict, to the next card that needs one. Never back to one that was passed over. */
function advance(from) {
  const all = items();
  const at = all.findIndex((item) => item.id === from.id);
  highlight(all.slice(at).find((item) => !item.closest(".spent")));
}

const withKey = (key) => `[aria-keyshortcuts="${CSS.escape(key)}"]`;

function actOnItem(key) {
  const item = current();
  const id = item ? item.dataset.id : here().params.m;
  if (!item && !id) return toast("First choose an item, with J or K.");
  const own = item?.querySelector(withKey(key));
  if (key === "S") return item?.closest(".row").querySelector(".tick")?.click();
  if (own) return (own.click(), own.closest(".verdicts") && advance(item));
  // The open memory is the fresher, as a row that was acted on is kept as it was.
  const memory = opened(id) ?? shown.get(id);
  if (memory) offers(memory).find(([, its]) => its === key)?.[2]();
}

export function onKey(event) {
  const { target } = event;
  const key = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.key;
  const isChord =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isChord || event.isComposing || document.querySelector("dialog[open]")) return;
  const isTyping = target.matches("input:not([type=checkbox], [type=range]), textarea, select");
  const step = { J: 1, K: -1, ...(highlighted() && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (key === "Escape") {
    if (isTyping) document.querySelector("main").focus({ preventScroll: true });
    else go({ m: null });
  } else if (isTyping) {
    return;
  } else if (step) {
    if (!isLeaving()) move(step);
  } else if (event.repeat) {
    return; // a held key must not empty the inbox
  } else if (key === "/") {
    if (here().view !== "search") document.querySelector("#side a[href^='#search']").click();
    document.getElementById("query")?.focus();
    document.getElementById("query")?.select();
  } else if (key === "U") {
    undo();
  } else if (key.length === 1 && ON_AN_ITEM.includes(key)) {
    if (isLeaving()) return;
    if (event.shiftKey) document.querySelector(withKey(`Shift+${key}`))?.click();
    else actOnItem(key);
  } else {
    const element = document.querySelector(withKey(key));
    if (!element) return;
    element.click();
  }
  event.preventDefault();
}
