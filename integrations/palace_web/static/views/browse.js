import { altered, call } from "../api.js";
import { listFoot, listHead } from "../bulk.js";
import { h } from "../dom.js";
import { filterBar, filtersOf, isFiltered } from "../filters.js";
import { counted, number } from "../format.js";
import { row, steady } from "../listing.js";
import * as parts from "../parts.js";

export const FILTERS = ["place", "kind", "source", "dates", "as_of"];

const STATES = [
  ["current", "Current"],
  ["archived", "Archived"],
  ["superseded", "Superseded"],
  ["forgotten", "Forgotten"],
];
const ORDERS = [
  ["newest", "Newest first"],
  ["oldest", "Oldest first"],
  ["important", "Most important"],
  ["written", "As written"],
];
const NONE = {
  current: ["Nothing here", "No memory passes these filters."],
  archived: [
    "Nothing is archived",
    "What goes unused for months moves here. A search still finds it.",
  ],
  superseded: [
    "Nothing is superseded",
    "When a memory is corrected or replaced, the old one waits here.",
  ],
  forgotten: [
    "Nothing is forgotten",
    "What you forget, reject or move away waits here, to be restored or erased.",
  ],
};

export const browse = {
  title: "Browse",
  load: (params) =>
    call("browse", { filters: filtersOf(params), page: params.page, order: params.order }),
  render,
};

function render(found, params) {
  const { state = "current", order = "newest" } = params;
  return [
    parts.heading("Browse", "Everything that is kept, place by place."),
    parts.tabs("Show", "state", STATES, state),
    filterBar(params, found, FILTERS, parts.field("Order", parts.select("order", ORDERS, order))),
    h(
      "div.split",
      {},
      found.wings.length > 0 && plan(found.wings, params),
      h("div.listing", {}, listing(found, params)),
    ),
  ];
}

/** Search shows the same until something is typed. */
export function listing(found, params) {
  const { state = "current" } = params;
  const rows = steady(found.memories);
  if (!rows.length) {
    if (found.is_empty && state === "current") return parts.emptyPalace();
    return parts.empty("browse", ...NONE[isFiltered(params) ? "current" : state]);
  }
  const restore = state !== "current" && ["Restore", "restore", "R"];
  const forget = state !== "forgotten" && ["Forget", "forget", "F"];
  const card = (memory) => row(memory, parts.summary(memory), { tick: true });
  return [
    listHead(counted(found.total), rows, { filters: filtersOf(params) }, found.total),
    h("ol.cards", {}, rows.map(card)),
    listFoot(found, [restore, forget].filter(Boolean)),
  ];
}

function plan(wings, { scope = "", exact }) {
  const link = (place, id) => {
    const to = { scope: place.scope, exact: place.exact, page: null, m: null };
    const isHere = place.scope === scope && place.exact === Boolean(exact);
    const attributes = { id, href: altered(to), title: place.name, "aria-current": String(isHere) };
    return h("a", attributes, h("bdi", {}, place.name), h("span.figure", {}, number(place.count)));
  };
  const count = wings.reduce((sum, wing) => sum + wing.count, 0);
  const branch = (wing, index) => {
    const isOpen = wings.length <= 8 || `${scope}/`.startsWith(`${wing.scope}/`);
    const rooms = wing.rooms.map((room, n) => h("li", {}, link(room, `room-${index}-${n}`)));
    return h(
      "li",
      {},
      link(wing, `wing-${index}`),
      isOpen && rooms.length > 0 && h("ul", {}, rooms),
    );
  };
  const all = link({ name: "Everywhere", scope: "", exact: false, count }, "wing-all");
  return h(
    "nav.plan.scrolls",
    { id: "plan", "aria-label": "Places" },
    h("ul", {}, h("li", {}, all), wings.map(branch)),
  );
}
