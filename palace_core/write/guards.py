"""Shows a draft to every guard, and carries out their redactions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from palace_core import checks
from palace_core.errors import PalaceError, StoreError
from palace_core.model import APPLICATION_STATE
from palace_core.plugins import boundary
from palace_core.view import View
from palace_core.write.draft import KEY, NAMES, PROSE, Draft
from palace_core.write.receipts import Action, Finding, Place

Redactions = Mapping[Place, list[Finding]]


def screen(view: View, draft: Draft) -> Draft:
    findings: list[Finding] = []
    palace = view.palace
    with boundary() as fault:
        for name, guard in view.backend.guards.items():
            culprit = name
            if found := guard(draft=draft, palace=palace):
                findings += (_enforceable(each, draft) for each in found)
    if isinstance(fault.error, StoreError):  # no fault of the guard's, nor of the draft's
        raise fault.error
    if fault:
        raise PalaceError(
            f"The guard {culprit} crashed, so nothing was stored: {fault}. "
            "Fix it, or name it in disabled_plugins."
        ) from fault.error
    if not findings:
        return draft

    redactions: dict[Place, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.action == "redact":
            redactions[finding.place].append(finding)
    if redactions:
        fields = {name: _redact((name,), getattr(draft, name), redactions) for name in PROSE}
        fields["tags"] = tuple(dict.fromkeys(fields["tags"]))
        draft = replace(draft, **fields)
    return draft.noting(*findings)


def _enforceable(finding: Finding, draft: Draft) -> Finding:
    """What cannot be altered, or held back, is refused or labelled instead."""
    checks.choice("finding's action", finding.action, get_args(Action))
    if draft.kind == APPLICATION_STATE and finding.action == "quarantine":
        return replace(finding, action="label", message="It looks like an order to a model.")
    if draft.kind == APPLICATION_STATE and finding.action == "redact":
        reason = f"The value holds a {finding.kind}, and values are never altered. Remove it."
        return replace(finding, action="reject", message=reason)
    if finding.action == "redact" and finding.place[0] in NAMES:
        reason = (
            f"The {finding.place[0]} holds a {finding.kind}, and cannot be redacted. Change it."
        )
        return replace(finding, action="reject", message=reason)
    return finding


def _redact(place: Place, value: Any, redactions: Redactions) -> Any:
    if isinstance(value, dict):
        entries: dict[str, Any] = {}
        for name, item in value.items():
            safe = _redact((*place, name, KEY), name, redactions)
            while safe != name and (safe in entries or safe in value):  # two secrets, one label
                safe += "'"
            entries[safe] = _redact((*place, name), item, redactions)
        return entries
    if isinstance(value, list | tuple):
        return type(value)(_redact((*place, n), item, redactions) for n, item in enumerate(value))
    if place not in redactions:
        return value
    spans = sorted((each.span or (0, len(value)), each.kind) for each in redactions[place])
    parts: list[str] = []
    covered = 0
    for (start, end), kind in spans:
        if start >= covered:
            parts += [value[covered:start], f"[REDACTED:{kind.rpartition(':')[2]}]"]
        covered = max(covered, end)
    return "".join([*parts, value[covered:]])
