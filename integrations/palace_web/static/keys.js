// The keyboard. A button declares its own key in `aria-keyshortcuts`.

import { changed, go, here } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { facts } from "./parts.js";

const HELP = [
  [["/"], "Search"],
  [["1–8"], "Go to a view"],
  [["J", "K", "↓", "↑"], "Next and previous item"],
  [["Enter"], "Open the item"],
  [["Esc"], "Close it, or leave a field"],
  [["[", "]"], "Previous and next page"],
  [["P", "C", "F", "R", "E"], "Pin, correct, forget, restore or erase it"],
  [["A", "B", "X"], "In Review: approve, keep both or reject"],
  [["U"], "Undo"],
  [["N"], "New memory"],
  [["T"], "Light or dark"],
];

export function showHelp() {
  const rows = HELP.map(([keys, does]) => [keys.map((key) => h("kbd", {}, key)), does]);
  return ask("Keyboard", facts(rows));
}

export const items = () => [...document.querySelectorAll("main .item")];

function move(step) {
  const all = items();
  const { m } = here().params;
  let at = all.indexOf(document.activeElement.closest(".item"));
  if (at < 0) at = all.findIndex((item) => item.dataset.id === m);
  const next = all[Math.min(Math.max(at + step, 0), all.length - 1)];
  next?.focus();
  if (m && next?.matches("a")) next.click();
}

const withKey = (key) => `[aria-keyshortcuts="${CSS.escape(key.toUpperCase())}"]`;

/** The button of the item in focus, else one that belongs to no item. */
function buttonFor(key) {
  const selector = withKey(key);
  const own = document.activeElement.closest(".item")?.querySelector(selector);
  return own ?? [...document.querySelectorAll(selector)].find((each) => !each.closest(".item"));
}

export function onKey(event) {
  const { key, target } = event;
  const isChord =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isChord || event.isComposing || document.querySelector("dialog[open]")) return;
  const isTyping = target.matches("input:not([type=checkbox], [type=range]), textarea, select");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "Escape") {
    if (isTyping) document.querySelector("main").focus();
    else go({ m: null });
  } else if (step && (target.matches(".item") || (target.id === "query" && step > 0))) {
    move(step);
  } else if (isTyping) {
    return;
  } else if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if (key === "/") {
    if (here().view !== "search" && !document.getElementById("query")) {
      history.pushState(null, "", "#search"); // `hashchange` could come after the next key
      changed();
    }
    const box = document.getElementById("query");
    box?.focus();
    box?.select();
  } else {
    const element = !event.repeat && buttonFor(key); // a held key must not empty the inbox
    if (!element) {
      const needsItem = !target.closest(".item") && document.querySelector(`.item ${withKey(key)}`);
      if (needsItem && !event.repeat) toast("First choose an item, with J or K.");
      return;
    }
    element.click();
  }
  event.preventDefault();
}
