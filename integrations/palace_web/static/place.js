// Keeps the reader's place: through a redraw, a reload, and a return by Back.

import { put } from "./dom.js";

history.scrollRestoration = "manual";

/** Names this entry of the browser's history. */
export function step() {
  if (!history.state) history.replaceState(`step-${crypto.randomUUID()}`, "");
  return history.state;
}

function place() {
  const focus = document.activeElement;
  const inView = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const own = focus.closest(".row")?.querySelector(".item");
  const anchor = [own, ...document.querySelectorAll("main .item")].find((e) => e && inView(e));
  return { y: scrollY, id: anchor?.id, top: anchor?.getBoundingClientRect().top, focus: own?.id };
}

/** By an item if it is still there, as those above it may have gone. */
function scrollBack({ y, id, top }) {
  const anchor = y > 0 && document.getElementById(id);
  scrollTo(0, anchor ? scrollY + anchor.getBoundingClientRect().top - top : y);
}

export function notePlace(name) {
  if (name === history.state && name) sessionStorage.setItem(name, JSON.stringify(place()));
}

/** Null if the reader has not been here before. */
export const savedPlace = () => JSON.parse(sessionStorage.getItem(step()));

export function returnTo(saved) {
  const focus = document.getElementById(saved.focus) ?? document.getElementById("query");
  (focus ?? document.querySelector("main")).focus({ preventScroll: true });
  scrollBack(saved);
}

/** Replace an element's content. The focus stays, and so does what is being typed in a field. */
export function refill(element, content, keepsScroll) {
  const focus = document.activeElement;
  const [hadFocus, before] = [element.contains(focus), place()];
  const scrolled = [...element.querySelectorAll(".scrolls[id]")].map((e) => [e.id, e.scrollTop]);
  const fresh = put(document.createElement("div"), content);
  const twin = hadFocus && focus.id && fresh.querySelector(`#${CSS.escape(focus.id)}`);
  if (!(twin && isTypedIn(focus, twin) && grafted(element, focus, fresh, twin))) {
    put(element, [...fresh.childNodes]);
    const heir = twin || document.getElementById(before.focus) || element;
    if (hadFocus) heir.focus({ preventScroll: true });
  }
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  if (keepsScroll) scrollBack(before);
}

/** Unless the address has given it another value meanwhile. */
function isTypedIn(field, twin) {
  if (!field.matches("input:not([type=checkbox], [type=range])")) return false;
  return field.defaultValue === twin.defaultValue || field.value === twin.value || field.isEdited;
}

/** Builds the new content around the old field, which never leaves the document. */
function grafted(root, field, freshRoot, twin) {
  const line = (node, top) => (node === top ? [] : [node, ...line(node.parentNode, top)]);
  const [old, fresh] = [line(field, root), line(twin, freshRoot)];
  if (old.length !== fresh.length) return false;
  const { value } = field;
  field.defaultValue = twin.defaultValue;
  if (field.value !== value) field.value = value;
  old.forEach((kept, level) => {
    const siblings = [...fresh[level].parentNode.childNodes];
    const at = siblings.indexOf(fresh[level]);
    for (const node of [...kept.parentNode.childNodes]) if (node !== kept) node.remove();
    kept.before(...siblings.slice(0, at));
    kept.after(...siblings.slice(at + 1));
  });
  return true;
}
