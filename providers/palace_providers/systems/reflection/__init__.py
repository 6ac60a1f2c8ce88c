"""Reflection and the dream cycle: what conversations decided, showed and kept repeating."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Literal

from palace_core import Conversation, InvalidInputError, Memory, NotAllowedError, Palace, Receipt
from palace_core.plugin import (
    Config,
    SettingsTable,
    System,
    ToolRegistrar,
    Tunable,
    hookimpl,
    setting,
)
from palace_providers.systems.reflection import diffs, extracts
from palace_providers.systems.reflection.conversations import Outcomes, Reflection
from palace_providers.systems.reflection.dream import Dream


def reflect(
    conversation: Conversation,
    text: Annotated[str | None, "Notes or a transcript. A line may begin like Decision:"] = None,
    diff: Annotated[str | None, "A git diff"] = None,
    repository: Annotated[str | None, 'Read its uncommitted changes. "." is your folder'] = None,
    facts: Annotated[list[str] | None, "Stored as they are"] = None,
) -> list[Memory]:
    """Save the decisions, failures, experiments and outcomes found in a text or diff."""
    if not (text or diff or repository or facts):
        raise InvalidInputError("There is nothing to reflect on. Give text, a diff or facts.")
    palace = _view_of(conversation)
    changes = [
        diff or "",
        diffs.working_diff(_folder(conversation, repository)) if repository else "",
    ]
    texts = {"transcript": text or "", "diff": diffs.prose_of("\n".join(changes))}
    with palace.transaction():
        sources = [
            _accepted(palace.remember(words, kind=kind, standing="advisory"))
            for kind, words in texts.items()
            if words.strip()
        ]
        origins = [source.id for source in sources]
        kept = [
            _accepted(palace.remember(f, kind="fact", derived_from=origins)) for f in facts or ()
        ]
    return kept + _extract(conversation, sources)


def reflect_on_recent(
    conversation: Conversation, days: int = 7, limit: Annotated[int, "Memories to read"] = 200
) -> list[Memory]:
    """Extract decisions, failures and the like from recent episodes now."""
    if not 0 < days <= 36_500:
        raise InvalidInputError("Give a number of days from 1 to 36,500.")
    palace = _view_of(conversation)
    since = palace.now() - timedelta(days=days)
    episodes = palace.list(
        exact_scope=True,
        kind=("turn", "note"),
        tier="episodic",
        state="active",
        since=since,
        limit=limit,
    )
    return _extract(conversation, episodes[::-1])  # as they were said


def _extract(conversation: Conversation, sources: list[Memory]) -> list[Memory]:
    system, kept = conversation.personal.acting_as("system"), []
    for source in filter(extracts.is_trustworthy, sources):
        with system.transaction():
            kept += extracts.keep(system, source, extracts.by_rules(source))
    return kept


def _view_of(conversation: Conversation) -> Palace:
    """The other systems' functions take a palace, so it is easy to pass one here."""
    if isinstance(conversation, Palace):
        raise InvalidInputError("This needs a conversation. Pass palace.conversation().")
    return conversation.palace


def _accepted(receipt: Receipt) -> Memory:
    if receipt.memory is None or receipt.memory.state == "quarantined":
        reasons = " ".join(finding.message for finding in receipt.findings)
        raise InvalidInputError(f"Nothing was stored. {reasons} Leave that part out.")
    return receipt.memory


def _folder(conversation: Conversation, repository: str) -> str | os.PathLike[str]:
    caller = conversation.caller
    is_guest = caller.user is not None or caller.chat is not None or caller.is_group
    if repository == "." and caller.folder and not is_guest:
        return caller.folder
    try:
        conversation.palace.acting_as("person")
    except NotAllowedError:
        raise NotAllowedError(
            'An agent may read only the folder that it works in, as ".". Pass the diff itself.'
        ) from None
    return repository


def end_conversation(
    conversation: Conversation,
    outcome: Literal["success", "failure", "abandoned"],
    report: Annotated[str, "A few sentences: what was done, and what is left"],
    session: Annotated[str | None, "By default this conversation"] = None,
) -> Receipt:
    """Record how this conversation's work ended."""
    if outcome not in ("success", "failure", "abandoned"):
        raise InvalidInputError('The outcome is "success", "failure" or "abandoned".')
    palace = _view_of(conversation)
    session = session or conversation.caller.session
    data = {"outcome": outcome, "session": session}
    return palace.remember(report, kind="outcome", key=session, data=data)


class _Tuning(SettingsTable):
    quiet_hours: Tunable[float] = setting(
        6, "Hours of silence after which a conversation counts as over.", gt=0, le=10_000
    )
    episodes: Tunable[int] = setting(
        3, "How many conversations must state something before it becomes a fact.", ge=2
    )


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("reflection", _Tuning)


@hookimpl
def register_systems(register: Callable[[System], None], config: Config) -> None:
    tuning = config.table("reflection", _Tuning)
    register(Reflection(timedelta(hours=tuning.quiet_hours)))
    register(Outcomes())
    register(Dream(tuning.episodes))


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(reflect, toolset="reflection")
    register(reflect_on_recent, toolset="reflection")
    register(end_conversation, toolset="reflection")
