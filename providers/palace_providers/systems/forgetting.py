"""Memories that nobody uses fade, come up for review, and are at last archived."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Annotated, Literal

from palace_core import Memory, Palace
from palace_core.plugin import (
    Config,
    Priority,
    Section,
    System,
    ToolRegistrar,
    Work,
    hookimpl,
    quote,
    shorten,
)
from palace_providers.features.arguments import Id, checked_limit
from palace_providers.features.lookups import FINDABLE
from palace_providers.systems.fading.policy import MOST, NAME, Fading, FadingPolicy, Options
from palace_providers.systems.fading.policy import due_reviews as due_reviews
from palace_providers.systems.fading.tuning import tune as tune
from palace_providers.systems.pacing import paced

ColdBelow = Annotated[float | None, "From 0 to 1, in place of the setting"]

_WEIGHED_ON_WAKING = 20
_SHOWN_ON_WAKING = 3


def nudges(
    palace: Palace,
    about: Annotated[str | None, "Only those relevant to this"] = None,
    limit: int = 5,
) -> list[Fading]:
    """List important memories that are going stale, each with the reason."""
    if about:
        hits = palace.recall(about, 50, strict=True, important=True, state="active")
        memories = [hit.memory for hit in hits if not hit.memory.linked]
    else:
        memories = _important(palace, limit=None)
    stale = (each for each in map(FadingPolicy(palace).measure, memories) if each.is_stale)
    return list(islice(stale, min(checked_limit(limit), MOST)))


def feedback(palace: Palace, id: Id, verdict: Literal["useful", "wrong"]) -> str:
    """Say that a memory was useful, so that it lasts, or wrong, so that it fades sooner."""
    id = palace.resolve(id)
    palace.record_use([id], verdict)
    remedy = " To stop it being recalled, forget it or supersede it." if verdict == "wrong" else ""
    return f"Noted that {id} was {verdict}.{remedy}"


def preview(palace: Palace, limit: int = 20, cold_below: ColdBelow = None) -> list[Fading]:
    """List the first memories that would be archived now. Nothing is changed."""
    policy = FadingPolicy(palace, cold_below)
    return list(islice(policy.cold(policy.candidates()), min(checked_limit(limit), MOST)))


def archive_cold(personal: Palace, cold_below: ColdBelow = None) -> list[Fading]:
    """Archive now the first 200 memories that have gone cold. A search still finds them."""
    cold = preview(personal, MOST, cold_below)
    return _archive(personal, FadingPolicy(personal, cold_below), cold)


def pin(personal: Palace, id: Id) -> str:
    """Keep a memory from ever being archived. If it has been, bring it back."""
    with personal.transaction():
        memory = personal.pin(personal.resolve(id))
        if memory.state == "archived":
            personal.restore(memory.id)
    return f"Pinned {memory.id}."


def unpin(personal: Palace, id: Id) -> str:
    """Let a pinned memory be archived once it is cold."""
    return f"Unpinned {personal.unpin(personal.resolve(id)).id}."


def _important(palace: Palace, limit: int | None) -> list[Memory]:
    return palace.list(important=True, order="important", state="active", limit=limit, **FINDABLE)


class Forgetting(System):
    """Archives memories that have gone cold. A search still finds them."""

    name = NAME
    every = timedelta(days=1)
    tunable = True
    order = 60
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        """Time is what makes a memory cold, so this walks the store and not the log.

        What is archived is no candidate again, so a run that is cut short needs no bookmark.
        """
        policy, archived = FadingPolicy(palace), 0
        candidates = policy.candidates()
        try:
            for page in paced(work, iter(lambda: list(islice(candidates, MOST)), [])):
                archived += len(_archive(palace, policy, list(policy.cold(page))))
        finally:
            if archived:
                work.report(
                    f"Archived {archived} cold {'memory' if archived == 1 else 'memories'}."
                )


def _archive(palace: Palace, policy: FadingPolicy, cold: list[Fading]) -> list[Fading]:
    if not cold:
        return []
    with palace.transaction():
        # Judged again under the lock, as one may have been used or pinned meanwhile.
        still_cold = list(policy.cold(filter(None, (palace.get(each.memory.id) for each in cold))))
        for each in still_cold:
            palace.archive(each.memory.id)
    return still_cold


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register(NAME, Options)


@hookimpl
def register_systems(register: Callable[[System], None], config: Config) -> None:
    config.table(NAME, Options)  # so that a mistake shows now, and not at tomorrow's run
    register(Forgetting())


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (due_reviews, nudges, preview):
        register(reader, toolset=NAME, effect="reads")
    for writer in (feedback, pin, unpin, tune, archive_cold):
        register(writer, toolset=NAME)


@hookimpl
def context_sections(palace: Palace) -> Iterator[Section]:
    """It weighs only the most important few, to take no longer in a larger store."""
    memories = [
        m for m in _important(palace, _WEIGHED_ON_WAKING) if not palace.view.needs_approval(m)
    ]
    if not memories:
        return
    due = [each for each in map(FadingPolicy(palace).measure, memories) if each.is_due]
    due.sort(key=lambda each: not each.is_stale)
    lines = [
        f"{'Going stale' if each.is_stale else 'Due'} ({each.reason}, id {each.memory.id[:8]}): "
        + quote(shorten(each.memory.text, 16))
        for each in due[:_SHOWN_ON_WAKING]
    ]
    yield Section("Due for review", lines, Priority.LOW, place=90)
