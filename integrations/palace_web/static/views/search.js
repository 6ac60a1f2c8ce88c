import { call, layout, store } from "../api.js";
import { h, icon, put } from "../dom.js";
import { counted } from "../format.js";
import * as parts from "../parts.js";
import { hits, inBrief } from "../why.js";

const PAUSE_MS = 200;
const FIRST = 20;
const MOST = 200;

// Not in the address, or the browser's history would keep the words of what is then erased.
const asked = { query: "", scope: "", kind: "", as_of: "", exact: false, history: false, k: FIRST };

let timer;
let runShown = async () => {};

// One box outlives every drawing of the view, so that nothing typed during a wait is lost.
const box = h("input", {
  id: "query",
  type: "search",
  placeholder: "Ask a question, or type a few words",
  autocomplete: "off",
  spellcheck: "false",
  "aria-label": "Search",
  oninput: () => {
    asked.query = box.value;
    clearTimeout(timer);
    timer = setTimeout(() => runShown(), PAUSE_MS);
  },
  onkeydown: async (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    await runShown();
    document.querySelector(".results .item")?.focus();
  },
});
const boxed = h("div.searchbox", { role: "search" }, icon("search"), box);

/** What can be shown before the server answers. */
export function searchHead() {
  box.toggleAttribute("data-first", !store.is_empty);
  return [parts.heading("Search", "Find what your agents would find, and see why."), boxed];
}

export async function search() {
  const results = h("div.results");
  let turn = 0;
  runShown = run;

  async function run(changes) {
    clearTimeout(timer);
    Object.assign(asked, { k: FIRST }, changes);
    const mine = ++turn;
    results.ariaBusy = "true";
    const show = await fetched(run).catch((error) => () => parts.problem(error));
    if (mine !== turn) return;
    put(results, show()).ariaBusy = "false";
  }

  const choice = (name, options) =>
    parts.select(name, options, asked[name], (v) => run({ [name]: v }));
  const toggle = (name, label) => {
    const onchange = ({ target }) => run({ [name]: target.checked });
    return h(
      "label.toggle",
      {},
      h("input", { type: "checkbox", checked: asked[name], onchange }),
      label,
    );
  };
  const day = {
    type: "date",
    value: asked.as_of,
    onchange: ({ target }) => run({ as_of: target.value }),
  };

  const [{ wings, kinds }] = await Promise.all([layout(), run({ k: asked.k })]);
  return [
    searchHead(),
    h(
      "div.controls",
      {},
      parts.field("Where", choice("scope", parts.scopeOptions(wings))),
      parts.field("Kind", choice("kind", parts.kindOptions(kinds))),
      parts.field("As of", h("input", day)),
      toggle("exact", "Exact text"),
      toggle("history", "With history"),
    ),
    results,
  ];
}

/** Resolves to a function that draws the answer, to be called only if it is still wanted. */
async function fetched(run) {
  const { query, scope, kind, k } = asked;
  if (!query.trim()) {
    const { memories } = await call("browse", { scope, kind });
    return () => (hits.clear(), recent(memories));
  }
  const { memories, notes } = await call("search", asked);
  return () => {
    hits.clear();
    for (const hit of memories) hits.set(hit.id, hit);
    if (!memories.length) return nothing(notes);
    const best = Math.max(...memories.map((hit) => hit.score));
    const more = async () => {
      await run({ k: Math.min(2 * k, MOST) });
      [...document.querySelectorAll(".results .item")]
        .slice(0, k + 1)
        .at(-1)
        ?.focus();
    };
    return [
      h("p.caption", { role: "status" }, `${counted(memories.length, "hit", "hits")}, best first`),
      notes.map((note) => h("p.note", {}, note)),
      h(
        "ol.cards",
        {},
        memories.map((hit) => parts.card(hit, marked(hit.text, query), inBrief(hit, best))),
      ),
      memories.length === k && k < MOST && h("p.centred", {}, parts.button("Show more", more)),
    ];
  };
}

function recent(memories) {
  if (store.is_empty) return parts.emptyPalace();
  const cards = memories.slice(0, 8).map((memory) => parts.card(memory));
  return cards.length > 0 && [h("p.caption", {}, "Most recent"), h("ol.cards", {}, cards)];
}

function nothing(notes) {
  if (store.is_empty) return parts.emptyPalace();
  const advice =
    "Try other words or fewer filters. What is forgotten or in quarantine is never found.";
  const others = notes.filter((note) => !note.startsWith("Nothing"));
  return [
    others.map((note) => h("p.note", {}, note)),
    parts.empty("search", "Nothing relevant", advice),
  ];
}

const UNMARKED = new Set(
  "the and are was did does for has how what when which who why with".split(" "),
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
