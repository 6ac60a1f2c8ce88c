import { address, call } from "../api.js";
import { h } from "../dom.js";
import { filterBar, filtersOf, isFiltered, shared } from "../filters.js";
import { counted, period, placeName, sourceName } from "../format.js";
import * as parts from "../parts.js";

export const sources = {
  title: "Sources",
  load: (params) => call("sources", { filters: filtersOf(params), page: params.page }),
  render,
};

function render(found, params) {
  const title = parts.heading("Sources", "The files, logs and pages that memories came from.");
  if (!found.total && !isFiltered(params)) {
    const advice = "Bring in a folder of notes, or an export of your chats.";
    return [title, parts.empty("sources", "No sources yet", advice, "palace ingest ~/notes")];
  }
  // A chat log's name is often only an id, so it goes by its first words.
  const card = ({ source, opening, count, kinds, scopes, first, last }, name) =>
    h(
      "li.row",
      {},
      h(
        "a.item.card",
        {
          href: address("browse", { ...shared(params), source }),
          id: `item-${source}`,
          title: source,
        },
        h("p.text.choice.clamped.one-line", {}, kinds[0] === "turn" ? opening : name),
        h("p.text.clamped.muted.small.one-line", {}, kinds[0] === "turn" ? name : opening),
        h(
          "p.byline",
          {},
          h("span.kind", {}, counted(count)),
          h("bdi", {}, kinds.join(", ")),
          h("bdi", {}, scopes.map(placeName).join(", ")),
          h("span", {}, period(first, last)),
          h("bdi", {}, source.replace(/[^\\/]*[\\/]?$/, "")),
        ),
      ),
    );
  return [
    title,
    filterBar(params, found, ["place", "kind", "dates"]),
    h("p.caption", { role: "status" }, counted(found.total, "source", "sources")),
    h(
      "ol.cards",
      {},
      found.sources_shown.map((each) => card(each, sourceName(each) ?? each.source)),
    ),
    h("div.list-foot", {}, parts.pager(found)),
  ];
}
