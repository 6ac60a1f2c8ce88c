"""Which hits are worth putting before a model that did not ask for them."""

from collections.abc import Collection, Iterable

from palace_core.agents.sight import Sight
from palace_core.context.quoting import without_fences
from palace_core.linked.reading import merged
from palace_core.model import APPLICATION_STATE
from palace_core.recall.hits import Hit
from palace_core.recall.small_talk import is_small_talk, only_asks
from palace_core.view import View
from palace_core.write.fingerprints import normalise

_CANDIDATES = 30
"""Many of the best matches may be only the same question, asked before."""

_MOST = 6
_WEAKEST_SHARE = 0.5


def calls_for_recall(prompt: str) -> bool:
    """ "Thanks, looks good" does not. "Who am I?" does."""
    return any(map(str.isalnum, prompt)) and (prompt.endswith("?") or not is_small_talk(prompt))


def hits_for(view: View, sight: Sight, query: str, visible: Iterable[str] | None) -> list[Hit]:
    """The best few that the model does not have already."""
    from palace_core.recall.search import recall

    seen = {normalise(without_fences(text)) for text in (query, *(visible or ()))}
    shown, compacted = sight.read()
    allowed = view.query(
        states=["active"],
        without_kinds=[APPLICATION_STATE],
        # Turns in view match the prompt best of all, so they must be left out before the cut.
        without_serials=sight.turns(None if visible is None else seen, compacted),
    )
    found = merged(view, query, _CANDIDATES, allowed, lambda v, a: recall(v, query, _CANDIDATES, a))
    # What was shown before still sets the bar, or each turn would dig up weaker matches.
    return [hit for hit in _worth_showing(found, seen) if hit.memory.id not in shown]


def _worth_showing(hits: Iterable[Hit], seen: Collection[str]) -> list[Hit]:
    """`seen` is the normalised texts that the model has already."""
    telling: dict[str, Hit] = {}
    for hit in hits:
        text = hit.memory.text
        if hit.memory.kind != "turn" or not (is_small_talk(text) or only_asks(text)):
            telling.setdefault(normalise(text), hit)
    best = [hit for text, hit in telling.items() if text not in seen][:_MOST]
    return [hit for hit in best if hit.score >= _WEAKEST_SHARE * best[0].score]
