"""What plugins are told of a prompt, so that they can choose what to put beside it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from palace_core.agents.shown import Visibility
from palace_core.context.quoting import quote, without_fences
from palace_core.context.sections import PromptRequest
from palace_core.model import APPLICATION_STATE, STATEMENT, Memory
from palace_core.recall.hits import Hits
from palace_core.store import Query
from palace_core.text import normalise
from palace_core.view import View

_CANDIDATES = 30
"""Many of the best matches may be only the same question, asked before."""


def prompt_request(
    view: View,
    visibility: Visibility,
    prompt: str,
    budget: int,
    visible: Iterable[str] | None,
    beside: str,
    recall: Callable[[Query, int], Hits],
    has_links: Callable[[], object],
) -> PromptRequest:
    """`beside` is a block that the model gets together with this one."""
    shown, compacted = visibility.read()
    seen = {normalise(without_fences(text)) for text in (prompt, *(visible or ()))}

    @cache
    def turns_in_view() -> set[int]:
        return visibility.turns(None if visible is None else seen, compacted)

    @cache
    def search(with_turns: bool) -> Hits:
        allowed = view.query(
            states=["active"],
            without_kinds=[APPLICATION_STATE, *(() if with_turns else ("turn", STATEMENT))],
            # Turns in view match the prompt best of all, so they must be left out before the cut.
            without_serials=turns_in_view() if with_turns else (),
        )
        is_alone = not (with_turns or has_links())
        if is_alone and not view.store.count(replace(allowed, searchable=True, limit=1)):
            return Hits()
        return recall(allowed, _CANDIDATES)

    def is_in_view(memory: Memory) -> bool:
        if visibility.saw_happen(memory, compacted) or (
            memory.kind == STATEMENT and set(shown) & set(memory.derived_from)
        ):
            return True
        if memory.id in shown or normalise(memory.text) in seen or quote(memory.text) in beside:
            return True
        if memory.linked or not (turns := turns_in_view()):
            return False
        sources = memory.derived_from and view.store.serials(view.query(ids=memory.derived_from))
        return memory.serial in turns or bool(sources and turns.issuperset(sources))

    return PromptRequest(prompt, budget, search, lambda m: is_in_view(m) or _is_withdrawn(view, m))


def _is_withdrawn(view: View, memory: Memory) -> bool:
    """A statement that was taken away must not come back in its source, or in the reply to that."""
    if memory.kind == STATEMENT or memory.linked:
        return False
    store, sources = view.store, [memory.id]
    if memory.speaker == "assistant" and memory.position:
        near = store.memories(view.query(around=[memory.serial]))
        sources += [each.id for each in near if each.position == memory.position - 1]
    gone = Query(kinds=[STATEMENT], derived_from=sources, states=["forgotten", "archived"], limit=1)
    return bool(store.count(gone))
