"""Reads LoCoMo as its authors publish it, in `locomo10.json`, into the form of a labelled set."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
"""Category 5 has no answer in the conversation, and is left out."""
_SESSION = re.compile(r"session_(\d{1,9})")
_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)")
"""Some labels hold several ids, or one written as "D:11:26" or "D30:05"."""


class _Turn(BaseModel):
    dia_id: str
    speaker: str
    text: str
    blip_caption: str | None = None


class _Question(BaseModel):
    question: str
    category: int
    evidence: list[str] = []


class _Sample(BaseModel):
    conversation: dict[str, list[_Turn] | str]
    qa: list[_Question]


def as_history(given: object) -> dict[str, Any]:
    """One conversation. What is wrong with it is a `ValueError`."""
    sample = _Sample.model_validate(given)
    sessions = filter(None, map(_SESSION.fullmatch, sample.conversation))
    memories = []
    for session in (name[0] for name in sorted(sessions, key=lambda name: int(name[1]))):
        turns = sample.conversation[session]
        if isinstance(turns, str):
            raise ValueError(f"{session} is not a list of turns")
        at = _time(session, sample.conversation.get(f"{session}_date_time"))
        memories += [
            {"id": t.dia_id, "text": _text(t), "speaker": t.speaker, "session": session, "at": at}
            for t in turns
        ]
    ids = {memory["id"] for memory in memories}
    questions = [
        {
            "text": question.question,
            "kind": _KINDS[question.category],
            "evidence": [id for id in _evidence(question) if id in ids],
        }
        for question in sample.qa
        if question.category in _KINDS
    ]
    return {"memories": memories, "questions": questions}


def _text(turn: _Turn) -> str:
    return f"{turn.text} [shares photo: {turn.blip_caption}]" if turn.blip_caption else turn.text


def _evidence(question: _Question) -> list[str]:
    return [f"D{session}:{turn}" for session, turn in _TURN_ID.findall(" ".join(question.evidence))]


def _time(session: str, written: object) -> str | None:
    if written is None:
        return None
    try:
        at = datetime.strptime(str(written).strip(), "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    except ValueError:
        raise ValueError(
            f'the time of {session}, {written!r:.60}, is not like "1:56 pm on 8 May, 2023"'
        ) from None
    return at.isoformat()
