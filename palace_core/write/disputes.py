"""Settles, inside the commit, what guards said that a draft does to other memories."""

from dataclasses import replace

from palace_core.model import CURRENT, Memory
from palace_core.view import View
from palace_core.write import states
from palace_core.write.draft import Draft
from palace_core.write.receipts import Finding

_CLAIMS = ("supersede", "conflict")


def set_aside(draft: Draft) -> tuple[Draft, list[Finding]]:
    """So that the receipt of a write that stores nothing claims no effect."""
    if not draft.findings:
        return draft, []
    claims = [each for action in _CLAIMS for each in draft.findings if each.action == action]
    if not claims:
        return draft, claims
    return replace(draft, findings=tuple(f for f in draft.findings if f not in claims)), claims


def settle(
    view: View, draft: Draft, claims: list[Finding]
) -> tuple[Draft, Memory | None, str | None]:
    """The draft with its findings, the memory to replace, and the id of the one to dispute.

    The first claim that still holds is acted on, unless the writer said what it replaces.
    """
    if not claims:
        return draft, None, None
    replaced, disputed = None, None
    is_open = not (draft.key or draft.supersedes or draft.calls_for("quarantine"))
    for claim in claims:
        other = view.find(claim.memory_id) if claim.memory_id else None
        if other is None or other.state not in CURRENT:  # it changed after the guard looked
            continue
        if not is_open or not view.can_write(other.scope):
            draft = draft.noting(replace(claim, action="note"))
            continue
        is_open = False
        if claim.action == "conflict":
            disputed, effect = other.id, " Both stay in use, and this one awaits review."
        else:
            replaced, draft = other, replace(draft, supersedes=other.id)
            effect = " That is now history. Restore it if both hold."
            if states.senior_to(draft.standing, [other]):
                claim, effect = replace(claim, action="conflict"), ""
        draft = draft.noting(replace(claim, message=claim.message + effect))
    return draft, replaced, disputed
