"""Turns whatever a tool returns into a compact reply."""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from datetime import date
from typing import Any

from palace_core.context.quoting import SHORT_ID, describe, fence, inert
from palace_core.context.sections import Context
from palace_core.context.tokens import shorten
from palace_core.model import Memory
from palace_core.recall.hits import Hit, Hits
from palace_core.view import View
from palace_core.write.receipts import Receipt

_LISTED_TOKENS = 160


@dataclass(frozen=True)
class Reply:
    """A tool's answer: text for the model, and the same as data."""

    text: str
    """For the model."""
    data: dict[str, Any] = field(default_factory=dict)
    """The same as JSON values, for programs."""
    is_error: bool = False


def to_reply(view: View, result: object) -> Reply:
    if isinstance(result, Reply):
        return result
    if hasattr(result, "to_reply"):
        return to_reply(view, result.to_reply())
    if isinstance(result, Receipt):
        return _receipt(result)
    if isinstance(result, Context):
        return Reply(result.text or "There is nothing to show.", result.to_dict())
    if isinstance(result, Memory):
        return _memories(view, [(result, result.text)])
    if isinstance(result, list) and all(isinstance(each, Hit | Memory) for each in result):
        shown = [
            (each.memory, each.excerpt)
            if isinstance(each, Hit)
            else (each, shorten(each.text, _LISTED_TOKENS))
            for each in result
        ]
        return _memories(view, shown, result.notes if isinstance(result, Hits) else ())
    if result is None or isinstance(result, str):
        return Reply(result or "There is none.", {"text": result})
    text = json.dumps(result, default=_as_json, ensure_ascii=False, separators=(",", ":"))
    data = json.loads(text)
    return Reply(fence([inert(text)]), data if isinstance(data, dict) else {"result": data})


def _as_json(value: Any) -> object:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, date):
        return value.isoformat()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def _memories(view: View, shown: list[tuple[Memory, str]], notes: tuple[str, ...] = ()) -> Reply:
    zone = view.user.zone
    lines = [describe(memory, text, zone, here=view.scope) for memory, text in shown]
    text = "\n".join([*([fence(lines)] if lines else []), *notes]) or "There are none."
    memories = [_summary(memory) | {"text": words} for memory, words in shown]
    return Reply(text, {"memories": memories} | ({"notes": list(notes)} if notes else {}))


def _summary(memory: Memory) -> dict[str, Any]:
    whole = memory.to_dict()
    names = (
        "id",
        "at",
        "kind",
        "scope",
        "standing",
        "state",
        "speaker",
        "source",
        "lines",
        "key",
        "revision",
    )
    whole["linked"] = memory.linked
    return {name: whole[name] for name in (*names, "linked") if whole[name]}


def _receipt(receipt: Receipt) -> Reply:
    memory = receipt.memory
    findings = list(dict.fromkeys(finding.message for finding in receipt.findings))
    opening = {
        "stored": [f"Stored as {memory.id[:SHORT_ID]}." if memory else ""],
        "duplicate": [],
        "quarantined": ["Not in use: it will not be recalled unless a person approves it."],
        "rejected": ["Nothing was stored."],
    }[receipt.outcome]
    data = {"outcome": receipt.outcome, "id": memory and memory.id, "findings": findings}
    return Reply(" ".join([*opening, *findings]), data, is_error=memory is None)
