// The filters that lists share. They are in the address, so they mean the same in every view.

import { altered, go, repaint } from "./api.js";
import { h } from "./dom.js";
import { placeName, sourceName } from "./format.js";
import { button, entry, field, select } from "./parts.js";

const SHARED = ["scope", "exact", "kind", "source", "tag", "since", "until", "as_of"];

const pick = (params, names) => Object.fromEntries(names.map((name) => [name, params[name]]));

export const shared = (params) => pick(params, SHARED);
export const filtersOf = (params) => pick(params, [...SHARED, "history", "state", "queue"]);
export const isFiltered = (params) => SHARED.some((name) => params[name]);

let isUnfolded = false; // at phone width

function placeChoice({ scope = "", exact }, wings) {
  const value = (place) =>
    place.scope || place.exact ? `${+Boolean(place.exact)}${place.scope}` : "";
  const options = wings.flatMap((wing) => [
    [value(wing), wing.name],
    ...wing.rooms.filter((room) => !room.exact).map((room) => [value(room), placeName(room.scope)]),
  ]);
  const chosen = value({ scope, exact });
  if (chosen && !options.some(([each]) => each === chosen))
    options.push([chosen, placeName(scope)]);
  const choose = (v) => go({ scope: v.slice(1), exact: v[0] === "1", page: null, m: null });
  return select("place", [["", "Everywhere"], ...options], chosen, choose);
}

function day(name, label, params) {
  const check = (value) => {
    const { since, until } = { ...filtersOf(params), ...datesInView(), [name]: value };
    return since && until && since > until && "“From” is later than “To”.";
  };
  return entry(label, name, { type: "date", value: params[name], max: "9999-12-31" }, check);
}

const datesInView = () =>
  Object.fromEntries(["since", "until"].map((id) => [id, document.getElementById(id).value]));

/** `names` are the filters to offer, and `more` the view's own controls. */
export function filterBar(params, { wings, kinds, sources }, names, ...more) {
  const named = (source) => [source, sourceName({ source })];
  const allSources = [...new Set([...sources, params.source])].filter(Boolean).map(named);
  const allKinds = kinds.map((kind) => [kind, kind]);
  const makers = {
    place: () => field("Place", placeChoice(params, wings)),
    kind: () => field("Kind", select("kind", [["", "Any kind"], ...allKinds], params.kind)),
    source: () =>
      field("Source", select("source", [["", "Any source"], ...allSources], params.source)),
    dates: () => h("div.range", {}, day("since", "From", params), day("until", "To", params)),
    as_of: () => day("as_of", "As of", params),
  };
  const cleared = altered({ ...pick({}, SHARED), page: null, m: null });
  const untagged = { href: altered({ tag: null, page: null }), title: "Remove this filter" };
  const unfold = () => ((isUnfolded = !isUnfolded), repaint());
  const label = isFiltered(params) ? "Filters (on)" : "Filters";
  const fold = button(label, unfold, { id: "fold", repeats: true });
  fold.ariaExpanded = String(isUnfolded);
  return h(
    "div.controls.filters",
    {},
    fold,
    names.map((name) => makers[name]()),
    more,
    params.tag && h("a.chip", untagged, h("bdi", {}, `#${params.tag}`), " ×"),
    isFiltered(params) && h("a.chip", { href: cleared }, "Clear filters"),
  );
}
