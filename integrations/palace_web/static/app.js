// Draws whatever the address names, and draws it again when the store changes.

import { remember } from "./actions.js";
import { address, call, here, store } from "./api.js";
import { detail } from "./detail.js";
import { h, icon, put } from "./dom.js";
import { items, onKey, showHelp } from "./keys.js";
import { button, problem } from "./parts.js";
import { browse } from "./views/browse.js";
import { charts } from "./views/charts.js";
import { decisions } from "./views/decisions.js";
import { graph } from "./views/graph.js";
import { review } from "./views/review.js";
import { search, searchHead } from "./views/search.js";
import { status } from "./views/status.js";
import { wake } from "./views/wake.js";
import { hits } from "./why.js";

const VIEWS = new Map([
  ["search", ["Search", search]],
  ["browse", ["Browse", browse]],
  ["decisions", ["Decisions", decisions]],
  ["graph", ["Graph", graph]],
  ["wake", ["Wake-up", wake]],
  ["review", ["Review", review]],
  ["charts", ["Charts", charts]],
  ["status", ["Status", status]],
]);

const main = document.querySelector("main");
const aside = document.getElementById("detail");
const waiting = h("span.count");

/** What is on the screen. A slow reply to an earlier `turn` is dropped. */
const drawn = { view: null, address: null, memory: null, isStale: true, turn: 0 };

async function draw() {
  const turn = ++drawn.turn;
  const {
    view: named,
    params: { m, ...params },
  } = here();
  const view = VIEWS.has(named) ? named : "search";
  const isNewView = view !== drawn.view;
  const hasMoved = address(view, params) !== drawn.address;
  const redraws = hasMoved || drawn.isStale;
  if (view !== "search") hits.clear();
  main.ariaBusy = String(redraws);
  if (view === "search" && isNewView && drawn.view) offerSearchBox();

  const content = redraws && (await contentOf(view, params, isNewView || drawn.isStale));
  const beside = m && (await detail(m));
  if (turn !== drawn.turn) return;

  const focus = noteFocus();
  if (content) {
    put(main, content);
    main.dataset.view = view;
    if (hasMoved) scrollTo(0, 0);
  }
  main.ariaBusy = "false";
  put(aside, beside).hidden = !m;
  if (m !== drawn.memory) aside.scrollTo(0, 0);
  markPlace(view, m);

  const opened = items().find((item) => item.dataset.id === (m ?? drawn.memory));
  const isCovered = m && getComputedStyle(aside).position === "fixed";
  if (isCovered) aside.focus();
  else if (focus.element.id === "query" && focus.element.isConnected) focus.element.focus();
  else if (isNewView) (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  else if (!focus.element.isConnected || focus.element === aside)
    restoreFocus(focus, opened, hasMoved);
  const settled = address(view, { ...here().params, m: null }); // a view may fill in a default
  Object.assign(drawn, { view, address: settled, memory: m, isStale: false });
}

/** At once, or the first letters of a query would act as shortcuts on the view that is leaving. */
function offerSearchBox() {
  put(main, searchHead()).dataset.view = "search";
  drawn.isStale = true;
  main.querySelector("[data-first]")?.focus();
}

async function contentOf(view, params, isFresh) {
  try {
    if (isFresh) Object.assign(store, await call("summary"), { layout: null });
    return await VIEWS.get(view)[1](params);
  } catch (error) {
    const back = h(
      "p.centred",
      {},
      h("a", { href: address(view), onclick: refresh }, "Start again"),
    );
    return [problem(error), back];
  }
}

function markPlace(view, memory) {
  document.title = `${VIEWS.get(view)[0]} · Palace`;
  for (const link of document.querySelectorAll("#side nav a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  }
  for (const item of items()) item.ariaCurrent = String(item.dataset.id === memory);
  const total = Object.values(store.waiting).reduce((sum, count) => sum + count, 0);
  put(waiting, total > 0 && (total > 99 ? "99+" : String(total)));
}

function noteFocus() {
  const element = document.activeElement;
  return { element, place: items().indexOf(element.closest(".item")) };
}

/** To the same control, or else to the item that now stands where the focus was. */
function restoreFocus({ element, place }, opened, hasMoved) {
  const all = items();
  const successor = place >= 0 && all[hasMoved ? 0 : Math.min(place, all.length - 1)];
  const twin = element.id && element !== aside && document.getElementById(element.id);
  const target = twin || successor || opened || (aside.hidden ? main : aside);
  target.focus({ preventScroll: hasMoved });
}

function refresh() {
  drawn.isStale = true;
  draw();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

const labelled = (picture, text) => [icon(picture), h("span.label", {}, text)];

put(
  document.querySelector("#side nav"),
  [...VIEWS].map(([name, [title]], index) => {
    const attributes = { href: address(name), "aria-keyshortcuts": index + 1, title };
    return h("a", attributes, labelled(name, title), name === "review" && waiting);
  }),
);
put(
  document.getElementById("tools"),
  button(labelled("plus", "New memory"), remember, { tone: "quiet", key: "N", id: "new" }),
  button(labelled("theme", "Theme"), switchTheme, { tone: "quiet", key: "T" }),
  button(labelled("keys", "Keyboard"), showHelp, { tone: "quiet", key: "?" }),
);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", onKey);
addEventListener("hashchange", draw);
addEventListener("palace:changed", refresh);
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
draw();
