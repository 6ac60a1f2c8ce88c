// Selecting some, a page or all that match, and acting on them together.

import { changeAll, erase, move } from "./actions.js";
import { call, repaint } from "./api.js";
import { toast } from "./dialogs.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { canTick, select, selection } from "./listing.js";
import { button, pager } from "./parts.js";

/** Above a list. `matching` names all that the list stands for, of which there are `total`. */
export function listHead(caption, rows, matching, total, all = "all that match") {
  const free = rows.filter(canTick);
  const ticked = free.filter(({ id }) => selection.has(id)).length;
  const page = h("input.tick", {
    type: "checkbox",
    id: "tick-page",
    "aria-label": "Select this page",
    checked: ticked > 0 && ticked === free.length,
    disabled: !free.length,
    onclick: ({ target }) => select(free, target.checked),
  });
  page.indeterminate = ticked > 0 && ticked < free.length;
  const selectAll = async () => {
    const [view, query] = [location.hash, sessionStorage.getItem("query")];
    const found = await call("matching", matching).catch((e) => toast(e.message, { tone: "bad" }));
    if (!found || view !== location.hash || query !== sessionStorage.getItem("query")) return;
    selection.clear();
    for (const [id, stamp] of Object.entries(found)) selection.set(id, stamp);
    repaint();
  };
  const label = total == null ? `Select ${all}` : `Select all ${number(total)}`;
  return h(
    "div.list-head",
    {},
    page,
    h("p.caption", { role: "status" }, caption),
    total !== 0 && button(label, selectAll, { tone: "link", id: "tick-all" }),
  );
}

/** Below a list. `offers` are its own actions, each a label, an action and a key. */
export function listFoot(found, offers = [["Forget", "forget", "F"]]) {
  const seen = () => Object.fromEntries(selection);
  const offer = (label, act, key, tone) =>
    button(label, act, { key: `Shift+${key}`, tone, id: `all-${key}` });
  const bar = h(
    "div.selection",
    { role: "group", "aria-label": "Selection" },
    h("strong", {}, `${number(selection.size)} selected`),
    offers.map(([label, action, key]) => offer(label, () => changeAll(seen(), action, label), key)),
    offer("Move", () => move(seen()), "M"),
    offer("Erase", () => erase([...selection.keys()]), "E", "risky"),
    button("Clear", () => (selection.clear(), repaint()), { tone: "quiet" }),
  );
  return h("div.list-foot", {}, selection.size > 0 && bar, pager(found));
}
