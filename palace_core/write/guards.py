"""Shows a draft to every guard, and carries out their redactions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, get_args

from palace_core import checks
from palace_core.errors import PalaceError, StoreError
from palace_core.model import APPLICATION_STATE
from palace_core.plugin_loader import boundary
from palace_core.view import View
from palace_core.write.draft import KEY, NAMES, PROSE, Draft, make_draft
from palace_core.write.receipts import Action, Finding, Place

Redactions = Mapping[Place, list[Finding]]
_Span = tuple[int, int, str]
"""A start, an end, and what takes the place of the text between."""


def screen(view: View, draft: Draft) -> Draft:
    if not (findings := _findings(view, draft)):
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


def redact_together(view: View, parts: Sequence[str]) -> tuple[list[str], list[Finding]]:
    """Redact the parts as one text of any length, and give a finding for each kind of secret.

    No guard knows half a key, or a table's row without its header, so this comes before any cut.
    Line breaks stay, so that lines keep their numbers.
    """
    text = "\n".join(parts)
    if not text.strip():
        return list(parts), []
    shown = checks.UNSTORABLE.sub("\ufffd", text)  # one for one, so that offsets hold
    draft = replace(make_draft(view, "-", {"validate": False}), text=shown, redact_only=True)
    # A finding with no span is about one memory, and is made again when that is written.
    findings = [
        each
        for each in _findings(view, draft)
        if each.action == "redact" and each.place == ("text",) and each.span
    ]
    starts = list(accumulate((len(part) + 1 for part in parts), initial=0))
    spans: list[list[_Span]] = [[] for _ in parts]
    for start, end, label in _spans(findings, text):
        for number in range(bisect_right(starts, start) - 1, len(parts)):
            if (offset := starts[number]) >= end:
                break
            first, last = max(start - offset, 0), end - offset
            spans[number].append(
                (first, last, label + "\n" * parts[number].count("\n", first, last))
            )
    kinds = {each.kind: replace(each, span=None) for each in findings}
    return list(map(_replaced, parts, spans)), list(kinds.values())


def noting_redactions(draft: Draft, findings: Iterable[Finding]) -> Draft:
    """Give a piece those findings of `redact_together` that left their mark in it."""
    return draft.noting(*(each for each in findings if _label(each) in draft.text))


def _findings(view: View, draft: Draft) -> list[Finding]:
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
    return findings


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
    return _replaced(value, _spans(redactions[place], value)) if place in redactions else value


def _spans(findings: Iterable[Finding], text: str) -> list[_Span]:
    """In order, and merged where they overlap."""
    merged: list[_Span] = []
    for (start, end), label in sorted((f.span or (0, len(text)), _label(f)) for f in findings):
        if merged and start < merged[-1][1]:
            start, covered, label = merged.pop()
            end = max(end, covered)
        merged.append((start, end, label))
    return merged


def _replaced(text: str, spans: Iterable[_Span]) -> str:
    kept, covered = [], 0
    for start, end, replacement in spans:
        kept += [text[covered:start], replacement]
        covered = end
    return "".join([*kept, text[covered:]])


def _label(finding: Finding) -> str:
    return f"[REDACTED:{finding.kind.rpartition(':')[2]}]"
