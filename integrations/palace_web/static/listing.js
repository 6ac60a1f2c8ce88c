// Lists of memories. A row that was acted on keeps its place, so nothing slides under a key or
// the pointer, and an action is never taken twice on what one row shows.

import { altered, go, repaint } from "./api.js";
import { h } from "./dom.js";
import { gist } from "./format.js";
import { button } from "./parts.js";

/** The memories on the screen, by id. */
export const shown = new Map();
/** What was done to each, by id: its `label`, the `stamp` that it had, and a way to `undo`. */
export const deeds = new Map();
/** The stamps of those that are ticked, by id. */
export const selection = new Map();

const list = { answer: null, rows: [], ticked: null, selectedIn: null };

export const items = () => [...document.querySelectorAll("main .item")];

export function deedOn(memory) {
  const deed = deeds.get(memory.id);
  return deed?.stamp === memory.stamp ? deed : undefined;
}

export function startAfresh() {
  Object.assign(list, { answer: null, rows: [] });
  deeds.clear();
  const pagesOfOneList = altered({ page: null, m: null }) + sessionStorage.getItem("query");
  if (list.selectedIn !== pagesOfOneList) selection.clear();
  list.selectedIn = pagesOfOneList;
}

/** The server's list, with the rows that have left it still in their places. */
export function steady(memories) {
  if (memories !== list.answer) {
    const rows = [...memories];
    const stays = (row) => memories.some(({ id }) => id === row.id);
    const last = list.rows.findLastIndex((row) => stays(row) || deedOn(row));
    let at = 0;
    for (const row of list.rows.slice(0, last + 1)) {
      if (!stays(row)) rows.splice(at, 0, { ...row, hasLeft: true });
      at = 1 + rows.findIndex(({ id }) => id === row.id);
    }
    Object.assign(list, { answer: memories, rows });
  }
  return list.rows;
}

/** An undone row is in the list again, before the server has said so. */
export function putBack(id) {
  deeds.delete(id);
  for (const row of list.rows) if (row.id === id) row.hasLeft = false;
}

export const isSpent = (memory) => Boolean(memory.hasLeft || deedOn(memory));

/** With `buttons` it is no link, and opens by a click beside them. */
export function row(memory, content, { buttons, tick, id = memory.id, look = "card" } = {}) {
  shown.set(memory.id, memory);
  const attributes = { id: `item-${id}`, "data-id": memory.id };
  const open = () => go({ m: memory.id });
  const opening = {
    tabindex: 0,
    onkeydown: ({ key, target }) => key === "Enter" && target === item && open(),
    onclick: ({ target }) => target.closest("a, button") || String(getSelection()) || open(),
  };
  const item = buttons
    ? h(
        `article.item.${look}`,
        { ...attributes, ...opening },
        content,
        h("div.buttons", {}, buttons),
      )
    : h(`a.item.${look}`, { ...attributes, href: altered({ m: memory.id }) }, content);
  const deed = deedOn(memory);
  const verdict = [deed?.label ?? "No longer in this list", deed && button("Undo", deed.undo)];
  return h(
    isSpent(memory) ? "li.row.spent" : "li.row",
    {},
    tick && tickBox(memory),
    item,
    isSpent(memory) && h("p.verdict", {}, verdict),
  );
}

export const canTick = (memory) => !memory.linked && !isSpent(memory);

/** With Shift, a click reaches back to the last one. */
function tickBox(memory) {
  const onclick = ({ target, shiftKey }) => {
    const rows = [...shown.values()];
    const ends = [memory.id, shiftKey && shown.has(list.ticked) ? list.ticked : memory.id];
    const places = ends.map((id) => rows.findIndex((each) => each.id === id));
    list.ticked = memory.id;
    select(rows.slice(Math.min(...places), Math.max(...places) + 1), target.checked);
  };
  return h("input.tick", {
    type: "checkbox",
    id: `tick-${memory.id}`,
    "aria-label": `Select ${gist(memory)}`,
    checked: selection.has(memory.id),
    disabled: !canTick(memory),
    onclick,
  });
}

export function select(memories, isOn) {
  for (const { id, stamp } of memories.filter(canTick)) {
    if (isOn) selection.set(id, stamp);
    else selection.delete(id);
  }
  repaint();
}
