import { call, changed, go } from "../api.js";
import { listFoot, listHead } from "../bulk.js";
import { h, icon } from "../dom.js";
import { filterBar, filtersOf } from "../filters.js";
import { counted } from "../format.js";
import { items, row, steady } from "../listing.js";
import * as parts from "../parts.js";
import { inBrief } from "../why.js";
import { FILTERS, listing } from "./browse.js";

const PAUSE_MS = 200;
const FIRST = 20;
const MOST = 1000;

// Not in the address, or the browser's history would keep the words of what is then erased.
const query = () => sessionStorage.getItem("query") ?? "";
const depth = () => Number(sessionStorage.getItem("hits") ?? FIRST);

let timer;
/** The query whose first hit is to be highlighted when it comes. */
let wanted = null;

export const search = { title: "Search", secret: query, early: head, load, render };

const requestOf = (params) => ({
  query: query(),
  verbatim: params.verbatim,
  filters: filtersOf(params),
});

async function load(params) {
  const request = requestOf(params);
  if (!request.query.trim()) return call("browse", { filters: request.filters, page: params.page });
  const k = depth();
  return { ...(await call("search", { ...request, k })), request, k };
}

function run(text) {
  clearTimeout(timer);
  if (text !== query()) sessionStorage.removeItem("hits");
  sessionStorage.setItem("query", text);
  go({ page: null, m: null });
}

/** The focus stays in the box through Enter, so that whatever is typed next is text. */
function head() {
  const box = h("input", {
    id: "query",
    type: "search",
    value: query(),
    placeholder: "Ask a question, or type a few words",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Search",
    "data-first": true,
    oninput: () => {
      [box.isEdited, wanted] = [true, null];
      go({ m: null });
      clearTimeout(timer);
      timer = setTimeout(() => box.isConnected && take(), PAUSE_MS);
    },
    onblur: () => box.isEdited && take(),
    onkeydown: (event) => {
      if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      take();
      wanted = event.key === "ArrowDown" ? box.value : null;
      highlight();
    },
  });
  const take = () => ((box.isEdited = false), run(box.value));
  const hint = h("span.hint", { "aria-hidden": "true" }, h("kbd", {}, "↓"), " to the hits");
  return [
    parts.heading("Search", "Find what your agents would find, and see why."),
    h("div.searchbox", { role: "search" }, icon("search"), box, hint),
  ];
}

function highlight() {
  if (document.querySelector("main.leaving")) return;
  if (wanted === query() && document.activeElement.id === "query") items()[0]?.focus();
  wanted = null;
}

function render(found, params) {
  if (wanted !== null) queueMicrotask(highlight);
  const toggles = [
    parts.toggle("verbatim", "Exact text", params.verbatim),
    parts.toggle("history", "With history", params.history),
  ];
  return [
    head(),
    filterBar(params, found, FILTERS, toggles),
    h("div.results", {}, found.request && !found.is_empty ? hits(found) : listing(found, params)),
  ];
}

function hits({ memories, notes, request, k }) {
  const rows = steady(memories);
  const said = notes.map((note) => h("p.note", {}, note));
  if (!rows.length) {
    const advice =
      "Try other words or fewer filters. What is forgotten or in quarantine is never found.";
    return [said, parts.empty("search", "Nothing relevant", advice)];
  }
  const best = Math.max(...rows.map((hit) => hit.score));
  const card = (hit) =>
    row(hit, [parts.summary(hit, marked(hit.text, request.query)), inBrief(hit, best)], {
      tick: true,
    });
  const more = () => {
    sessionStorage.setItem("hits", Math.min(2 * k, MOST));
    items().at(-1).focus({ preventScroll: true });
    changed();
  };
  const hasMore = memories.length === k && k < MOST;
  const caption = `${hasMore ? "The first " : ""}${counted(memories.length, "hit", "hits")}, best first`;
  return [
    said,
    listHead(caption, rows, request),
    h("ol.cards", {}, rows.map(card)),
    hasMore && h("p.centred", {}, parts.button("Show more", more)),
    listFoot({}),
  ];
}

const UNMARKED = new Set(
  "the and are was were did does for has how what when which who why with".split(" "),
);

function marked(text, query) {
  const words = query
    .toLowerCase()
    .match(/[\p{L}\p{N}]{3,}/gu)
    ?.filter((word) => !UNMARKED.has(word));
  if (!words?.length) return text;
  const pieces = text.split(new RegExp(`(?<![a-z])((?:${words.join("|")})[a-z]*)`, "iu"));
  return pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));
}
