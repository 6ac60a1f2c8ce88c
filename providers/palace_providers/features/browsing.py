"""The "browse" tool set: searching, listing and counting, with every filter."""

import re
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal

from palace_core import (
    APPLICATION_STATE,
    Context,
    Hit,
    Hits,
    InvalidInputError,
    Memory,
    NotAllowedError,
    Palace,
)
from palace_core.plugin import Section, ToolRegistrar, hookimpl, quote, shorten
from palace_providers.features import lookups
from palace_providers.features.arguments import Date, Kind, given
from palace_providers.systems.fading.policy import FadingPolicy, due_reviews

Tier = Literal["working", "episodic", "semantic", "procedural"]

_MOST = 50
_DEEPEST = 1000
_WHOLE_TOKENS = 8000
_LEAD = 100


def search(
    palace: Palace,
    query: str,
    k: int = 5,
    kind: Kind = None,
    tier: Tier | None = None,
    since: Date = None,
    until: Date = None,
    data: Annotated[dict[str, Any] | None, "Values that its data must hold"] = None,
    min_importance: float = 0,
    tier_weights: Annotated[dict[str, float] | None, "By tier. Above 1 favours it"] = None,
    favour_fresh: Annotated[bool, "Weigh each hit by how little it has faded"] = False,
    here: Annotated[bool, "Only in your own scope"] = False,
    whole: Annotated[bool, "Whole texts, and not excerpts"] = False,
) -> Hits | Context:
    """Search with more filters and weights than palace_recall has."""
    k = min(k, _MOST)
    # The store cannot filter or rank by these two, so they choose from a deeper list.
    depth = _DEEPEST if min_importance > 0 else 3 * k if favour_fresh else k
    found = palace.recall(
        query,
        max(depth, k) if k > 0 else k,
        tier_weights=tier_weights,
        kind=kind,
        without_kind=None if kind else APPLICATION_STATE,
        tier=tier,
        since=since,
        until=until,
        data=data,
        important=min_importance > 0.5,
        exact_scope=here,
    )
    kept = [hit for hit in found if hit.memory.importance >= min_importance]
    hits = Hits((_by_freshness(palace, kept) if favour_fresh else kept)[:k], found.notes)
    palace.record_use(hit.memory.id for hit in hits)
    if not whole:
        return hits
    texts = Section("Found", [hit.memory for hit in hits], item_tokens=_WHOLE_TOKENS)
    return palace.assemble([texts], 2 * _WHOLE_TOKENS)


def _by_freshness(palace: Palace, hits: list[Hit]) -> list[Hit]:
    policy = FadingPolicy(palace)

    def weighed(hit: Hit) -> Hit:
        left = 1 if hit.memory.linked else policy.measure(hit.memory).retrievability
        loss = abs(hit.score) * (1 - left)
        return replace(hit, score=hit.score - loss, why={**hit.why, "faded": -loss})

    return sorted(map(weighed, hits), key=lambda hit: -hit.score)


def find_text(palace: Palace, needle: str, k: int = 5) -> list[Memory]:
    """Find a substring in any case, newest first. It reads the store, and uses no index."""
    if not needle.strip() or k < 0:
        raise InvalidInputError("Give some text to find, and a k of 0 or more.")
    pattern = re.compile(re.escape(needle), re.IGNORECASE)
    matches = (
        _from(memory, max(match.start() - _LEAD, 0))
        for memory in palace.stream(**lookups.FINDABLE)
        if (match := pattern.search(memory.text))
    )
    found = list(islice(matches, min(k, _MOST)))
    palace.record_use(memory.id for memory in found)
    return found


def _from(memory: Memory, start: int) -> Memory:
    return replace(memory, text="…" * bool(start) + memory.text[start:])


def newest(palace: Palace, tier: Tier | None = None, limit: int = 10) -> list[Memory]:
    """List the newest memories of a tier, or of all."""
    return palace.list(tier=tier, limit=min(limit, _MOST), **lookups.FINDABLE)


def counts(palace: Palace) -> dict[str, object]:
    """Count what can be recalled, by tier and by kind."""
    tiers, kinds = (palace.tally(by, **lookups.FINDABLE) for by in ("tier", "kind"))
    return {"memories": sum(tiers.values()), "by_tier": tiers, "by_kind": kinds}


def overview(
    palace: Palace,
    personal: Palace,
    about: Annotated[str | None, "Show what bears on this, and not the most important"] = None,
    limit: int = 8,
    with_blocks: bool = True,
    with_entities: bool = True,
    with_reviews: bool = True,
    budget: int = 2000,
) -> Context:
    """Survey the store: its main memories, blocks, entities, what is due for review, and counts."""
    limit = min(limit, _MOST)
    filters: dict[str, Any] = {"state": "active", "without_kind": [APPLICATION_STATE, "block"]}
    main: list[Hit] | list[Memory] = (
        palace.recall(about, limit, **filters)
        if about
        else palace.list(order="important", searchable=True, limit=limit, **filters)
    )
    sections = [Section("Memories", main)]
    if with_blocks:
        sections.append(Section("Blocks", lookups.current(personal, "block")[:20]))
    if with_entities:
        sections.append(Section("Entities", [e.memory for e in palace.graph.entities(limit=10)]))
    if with_reviews:
        due = [each.memory for each in due_reviews(palace, 5)]
        lines = [f"id {memory.id[:8]}: {quote(shorten(memory.text, 16))}" for memory in due]
        sections.append(Section("Due for review", lines))
    tiers = palace.tally("tier", **lookups.FINDABLE)
    totals = ", ".join(f"{number} {tier}" for tier, number in sorted(tiers.items()))
    return palace.assemble([*sections, Section("Counts", [totals] if totals else [])], budget)


def forget_matching(personal: Palace, query: str, k: int = 5) -> dict[str, object]:
    """Hide the closest matches of a query. The user can restore them."""
    hits = personal.recall(query, min(k, _MOST), strict=True, without_kind=APPLICATION_STATE)
    forgotten, kept = [], []
    for memory in (hit.memory for hit in hits):
        entry = {"id": memory.id, "text": shorten(memory.text, 30)}
        try:
            personal.forget(memory.id)
            forgotten.append(entry)
        except NotAllowedError as refusal:
            kept.append(entry | {"reason": str(refusal)})
    return given(forgotten=forgotten, kept=kept or None)


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (search, find_text, newest, counts, overview):
        register(reader, toolset="browse", effect="reads")
    register(forget_matching, toolset="browse", effect="hides")
