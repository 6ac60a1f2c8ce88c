"""Checks a write against what is stored: repeats, contradictions, stale and unsupported claims."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated

from palace_core import APPLICATION_STATE, Conversation, Finding, Palace
from palace_core.plugin import Draft, System, ToolRegistrar, hookimpl
from palace_providers.features.lookups import relative
from palace_providers.systems.validator.background_check import Validator, is_checked

_DENIAL = r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b"
_SHORT_NOTE = 200
_COMPARED = 2000


@hookimpl
def check_write(draft: Draft, palace: Palace) -> Iterator[Finding]:
    by_default = is_checked(draft.kind, draft.key, draft.actor) and draft.searchable
    in_full = by_default if draft.validate is None else draft.validate
    if draft.kind == APPLICATION_STATE or not (in_full or _is_denial(draft)):
        return
    from palace_providers.systems.validator import findings, verdicts

    at = draft.at or palace.now()
    if draft.supersedes:
        if (named := palace.get(draft.supersedes)) and named.at > at:
            yield findings.stale(named)
    else:
        least = verdicts.Verdict.REPEATS if in_full else verdicts.Verdict.NEGATES
        yield from findings.compare(draft, at, findings.rivals_of(palace, draft), least)
    if in_full:
        yield from findings.unsupported(palace, draft)


def _is_denial(draft: Draft) -> bool:
    """Of plain notes, only a short one that denies something is worth a search."""
    return (
        draft.kind == "note"
        and draft.validate is None
        and draft.actor in ("person", "agent")
        and draft.searchable
        and not (draft.key or draft.session or draft.source or draft.external_id)
        and len(draft.text) <= _SHORT_NOTE
        and bool(re.search(_DENIAL, draft.text))
    )


def validate(
    conversation: Conversation,
    text: str,
    kind: str = "fact",
    at: Annotated[str | None, "ISO date of the event, if not now"] = None,
) -> list[Finding]:
    """Say what would be found if this were remembered: repeats, contradictions. Stores nothing."""
    palace = conversation.personal
    scope = None if kind == "preference" else relative(palace, conversation.palace.scope)
    return findings_for(palace, text, kind, at, scope)


def findings_for(
    palace: Palace, text: str, kind: str, at: str | None = None, scope: str | None = None
) -> list[Finding]:
    """What the guards find, and an exact repeat, which they leave to the store."""
    found = list(palace.check(text, kind=kind, at=at, scope=scope, validate=True))
    words = text.casefold().split()
    for other in palace.similar(text[:_COMPARED], scope=scope, exact_scope=True, kind=kind):
        # A decision's first line is the choice, and the rest its reasons.
        said = other.text.casefold()
        if words in (said.split(), said.partition("\n")[0].split()):
            return [Finding("duplicate", f"{other.id} says it already.", "note", other.id), *found]
    return found


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(validate, toolset="decisions", effect="reads")


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(Validator())
