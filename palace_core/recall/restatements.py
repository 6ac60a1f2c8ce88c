"""A system's quotation finds a passage, and the passage is the hit."""

from palace_core.model import restates
from palace_core.recall.candidates import Candidate, CandidateCache
from palace_core.store import Query, Store


def without_restatements(
    store: Store, allowed: Query, candidates: list[Candidate], cache: CandidateCache | None = None
) -> list[Candidate]:
    """A system's quotation gives its place to its source, if that passes the filters."""
    memories = (candidate.memory for candidate in candidates)
    derived = [m for m in memories if m.actor == "system" and m.standing != "authoritative"]
    if not (origins := {origin for memory in derived for origin in memory.derived_from}):
        return candidates
    passing = (cache or CandidateCache(store)).candidates(
        store.serials(allowed.but(ids=origins)), allowed
    )
    sources = {each.memory.id: each for each in passing}
    instead = {
        memory.id: source
        for memory in derived
        for origin in memory.derived_from
        if (source := sources.get(origin)) is not None and restates(memory, source.memory)
    }
    kept = (instead.get(candidate.memory.id, candidate) for candidate in candidates)
    return list({candidate.memory.id: candidate for candidate in kept}.values())
