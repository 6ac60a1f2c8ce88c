// Draws whatever the address names, and draws it again when the store changes.

import { remember } from "./actions.js";
import { address, call, changed, here, store, visit } from "./api.js";
import { repaintDetail, showDetail } from "./detail.js";
import { toast } from "./dialogs.js";
import { h, icon, put } from "./dom.js";
import { shared } from "./filters.js";
import { onKey, showHelp } from "./keys.js";
import { items, shown, startAfresh } from "./listing.js";
import { button, problem } from "./parts.js";
import { notePlace, refill, returnTo, savedPlace, step } from "./place.js";
import { activity } from "./views/activity.js";
import { browse } from "./views/browse.js";
import { charts } from "./views/charts.js";
import { conversation, conversations } from "./views/conversations.js";
import { decisions } from "./views/decisions.js";
import { graph } from "./views/graph.js";
import { profile } from "./views/profile.js";
import { review } from "./views/review.js";
import { search } from "./views/search.js";
import { sources } from "./views/sources.js";
import { status } from "./views/status.js";
import { wake } from "./views/wake.js";

/**
 * A view has a `title`, `load(params)` to ask the server, and `render(answer, params)`.
 * It may have `early()` to show before the answer, `secret()` for what it keeps out of the
 * address, and `under`, the view that stands for it in the menu.
 */
const VIEWS = new Map(
  Object.entries({
    ...{ profile, activity, search, browse, conversations, sources, review },
    ...{ decisions, graph, wake, charts, status, conversation },
  }),
);

const main = document.querySelector("main");
const waiting = h("span.count");
const links = new Map();

/** What is on the screen, and what has been asked for. A slow reply to an earlier turn is dropped. */
const drawn = { name: null, key: null, step: null, render: () => [] };
const asked = { key: null, turn: 0, isAfresh: false };

async function draw(isStale = false) {
  const { view: named, params: all } = here();
  const { m, ...params } = all;
  const name = VIEWS.has(named) ? named : "profile";
  const view = VIEWS.get(name);
  const key = address(name, params) + (view.secret?.() ?? "");
  markMenu(name, params);
  showDetail(m, isStale);
  if (key === asked.key && !isStale) return markOpen();

  const turn = ++asked.turn;
  asked.key = key;
  main.ariaBusy = "true";
  main.classList.toggle("leaving", key !== drawn.key);
  if (name !== drawn.name && view.early) {
    Object.assign(drawn, { key: null, render: view.early });
    paint();
    main.querySelector("[data-first]").focus({ preventScroll: true });
  }
  const render = await loaded(name, params);
  await pointerIsUp;
  if (turn !== asked.turn) return;

  const [isNewView, hasMoved] = [name !== drawn.name, key !== drawn.key];
  main.ariaBusy = "false";
  main.classList.remove("leaving");
  if (!render) return;
  if (hasMoved || asked.isAfresh) startAfresh();
  const saved = hasMoved && step() !== drawn.step && savedPlace();
  const wasInList = document.activeElement.closest(".row");
  Object.assign(drawn, { name, key, render, step: step() });
  asked.isAfresh = false;
  main.dataset.view = name;
  paint(!hasMoved);
  put(waiting, store.waiting > 0 && (store.waiting > 99 ? "99+" : String(store.waiting)));
  repaintDetail();
  if (saved) returnTo(saved);
  else if (hasMoved) arrive(isNewView || wasInList);
  notePlace(drawn.step);
}

/** A function that draws the answer. Nothing, if a refusal is better told beside the old view. */
async function loaded(name, params) {
  const view = VIEWS.get(name);
  try {
    const [answer, summary] = await Promise.all([view.load(params), call("summary")]);
    Object.assign(store, summary);
    return () => view.render(answer, params);
  } catch (error) {
    if (name === drawn.name && error.status !== 404) return toast(error.message, { tone: "bad" });
    const again = button("Start again", () => (visit(address(view.under ?? name)), draw(true)));
    return () => [h("h1.hidden", {}, view.title), problem(error), h("p.centred", {}, again)];
  }
}

function paint(keepsPlace = true) {
  shown.clear();
  refill(main, drawn.render(), keepsPlace);
  markOpen();
}

function arrive(movesFocus) {
  const first = main.querySelector("[data-first]");
  scrollTo(0, 0);
  if (first?.matches(".item")) first.scrollIntoView({ block: "center" });
  else first?.closest("li")?.scrollIntoView();
  const isBeside = document.activeElement.closest("#detail");
  if (movesFocus && !isBeside) (first ?? main).focus({ preventScroll: true });
}

function markOpen() {
  const { m } = here().params;
  for (const item of items()) item.ariaCurrent = m && item.dataset.id === m ? "true" : null;
}

function markMenu(name, params) {
  const view = VIEWS.get(name);
  document.title = `${view.title} · Palace`;
  for (const [each, link] of links) {
    const [wasHere, isHere] = [link.ariaCurrent, each === (view.under ?? name)];
    link.ariaCurrent = isHere ? "page" : null;
    const isPair = each !== name && [each, name].every((v) => v === "search" || v === "browse");
    link.href = address(each, isPair ? shared(params) : {});
    if (isHere && !wasHere) link.parentNode.scrollLeft = link.offsetLeft - 120;
  }
}

// A redraw between the press and the release would lose the click.
let pointerIsUp;
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("a, button, .item, [type=checkbox]")) return;
  pointerIsUp = new Promise((resolve) => {
    const listening = new AbortController();
    const done = () => (listening.abort(), setTimeout(resolve));
    for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(type, done, { signal: listening.signal });
    }
  });
});

function followLink(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (event.detail > 1) return; // a double click's second half would land on something new
  if (href === location.hash && event.target.closest("#side")) changed(true);
  else visit(href);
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

for (const [name, { title, under }] of VIEWS) {
  const key = links.size < 10 ? String((links.size + 1) % 10) : null;
  const content = [labelled(name, title), name === "review" && waiting];
  if (!under) links.set(name, h("a", { "aria-keyshortcuts": key, title }, content));
}
put(document.querySelector("#side nav"), [...links.values()]);
put(
  document.getElementById("tools"),
  button(labelled("plus", "New memory"), remember, { tone: "quiet", key: "N", id: "new" }),
  button(labelled("theme", "Theme"), switchTheme, { tone: "quiet", key: "T", repeats: true }),
  button(labelled("keys", "Keyboard"), showHelp, { tone: "quiet", key: "?", id: "help" }),
);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", onKey);
addEventListener("click", followLink);
for (const type of ["popstate", "palace:moved"]) addEventListener(type, () => draw());
for (const type of ["scroll", "focusin", "pagehide"]) {
  addEventListener(type, () => main.matches(".leaving") || notePlace(drawn.step));
}
addEventListener("palace:changed", ({ detail }) => ((asked.isAfresh ||= detail), draw(true)));
addEventListener("palace:repaint", () => (paint(), repaintDetail()));
document.addEventListener("visibilitychange", () => document.hidden || draw(true));
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
draw();
