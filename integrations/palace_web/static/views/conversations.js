import { address, call } from "../api.js";
import { listFoot, listHead } from "../bulk.js";
import { h } from "../dom.js";
import { filterBar, filtersOf, isFiltered } from "../filters.js";
import { capital, counted, period, placeName, timed } from "../format.js";
import { row, steady } from "../listing.js";
import * as parts from "../parts.js";

export const conversations = {
  title: "Conversations",
  load: (params) => call("conversations", { filters: filtersOf(params), page: params.page }),
  render: list,
};

export const conversation = {
  title: "Conversation",
  under: "conversations",
  load: ({ scope, session, turn, page }) => call("conversation", { scope, session, turn, page }),
  render: whole,
};

const turns = (count) => counted(count, "turn", "turns");

function list(found, params) {
  const title = parts.heading("Conversations", "Each one that was captured, and how it ended.");
  if (!found.total && !isFiltered(params)) {
    const advice = "They are captured as you talk with an agent, or read from its logs.";
    return [
      title,
      parts.empty("conversations", "No conversations yet", advice, "palace setup claude-code"),
    ];
  }
  return [
    title,
    filterBar(params, found, ["place", "dates"]),
    h("p.caption", { role: "status" }, counted(found.total, "conversation", "conversations")),
    h("ol.cards", {}, found.conversations.map(card)),
    h("div.list-foot", {}, parts.pager(found)),
  ];
}

function card(about) {
  const { scope, session, title, hand_over = {} } = about;
  const href = address("conversation", { scope, session });
  return h(
    "li.row",
    {},
    h(
      "a.item.card",
      { href, id: `item-${href}` },
      h("p.text.choice.clamped", {}, title),
      hand_over.Result && h("p.text.clamped.muted.small", {}, hand_over.Result),
      byline(
        about,
        hand_over.Branch && h("bdi", {}, hand_over.Branch),
        hand_over.Open && parts.badge("left open", "warn"),
      ),
    ),
  );
}

function byline({ scope, turn_count, first, last }, ...more) {
  const when = first && h("span", {}, period(first, last));
  return h(
    "p.byline",
    {},
    h("span.kind", {}, turns(turn_count)),
    h("bdi", {}, placeName(scope)),
    when,
    more,
  );
}

function whole(found, { scope, session, turn }) {
  const back = h("p.back", {}, h("a", { href: address("conversations") }, "← Conversations"));
  const rows = steady(found.memories);
  if (!rows.length) {
    const advice = "It has been forgotten, moved or erased.";
    return [
      back,
      parts.heading("Conversation"),
      parts.empty("conversations", "Nothing is left of it", advice),
    ];
  }
  const said = (memory) => {
    const who = h("bdi.kind", {}, capital(memory.speaker ?? memory.kind));
    const when = h("time", { datetime: memory.at }, timed(memory.at));
    const content = [
      h("p.byline", {}, who, when, parts.badges(memory)),
      h("p.text.clamped", {}, memory.text),
    ];
    const look = `card.said.${!memory.speaker ? "record" : memory.speaker === "assistant" ? "reply" : "own"}`;
    const element = row(memory, content, {
      tick: true,
      look: memory.id === turn ? `${look}.hit` : look,
    });
    element.querySelector(".hit")?.setAttribute("data-first", "");
    return element;
  };
  const records = found.total - found.turn_count;
  const caption = [
    turns(found.turn_count),
    records > 0 && ` and ${counted(records, "record", "records")} of work`,
  ];
  const handOver = Object.entries(found.hand_over ?? {});
  const source = found.source && h("span", { title: found.source }, "read from a log");
  return [
    back,
    h(
      "header.heading.long",
      {},
      h("h1.text", {}, found.title ?? "Conversation"),
      byline(found, source),
    ),
    handOver.length > 0 && parts.panel("Hand-over", parts.facts(handOver)),
    listHead(
      caption,
      rows,
      { filters: { scope, exact: true, session } },
      null,
      "the whole conversation",
    ),
    h("ol.cards", {}, rows.map(said)),
    listFoot(found),
  ];
}
