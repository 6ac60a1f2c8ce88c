"""Narration is what an agent says only to announce its next tool call: "Now let me run it:"."""

import re
from bisect import bisect_left
from dataclasses import replace

from palace_providers.agent_logs.transcript import Transcript

_LONGEST = 600
_LEAST_TOLD = 70
"""Bytes. Beside its announcements, a finding has more than "Good, the tests pass"."""
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？：])")
_ANNOUNCES = re.compile(
    r"\b(?:let me|let's|(?:i|we)(?:'ll| will| (?:also |still )?need to| should|'m going to))"
    r"(?: (?:now|also|first|just))* ",
    re.IGNORECASE,
)
_LET_ME = re.compile(r"\blet me (?!know)|\bnow,? (?:let's|i'll) ", re.IGNORECASE)
_LOOKS = re.compile(r"(?:run|check|verify|see|look|try|use|read)\b")
_GIVES_A_REASON = re.compile(r"\b(?:because|since|instead of|rather than)\b", re.IGNORECASE)


def leave_out(transcript: Transcript, calls: list[int]) -> None:
    """`calls` are the offsets of all tool calls. What was announced is the action's purpose."""
    turns, kept, announced = transcript.turns, [], dict[int, str]()
    for turn, following in zip(turns, [*turns[1:], None], strict=False):
        first = bisect_left(calls, turn.offset)
        is_before_call = first < len(calls) and not (following and following.offset <= calls[first])
        judge = _only_announces if is_before_call else is_narration
        if turn.role == "assistant" and judge(turn.text):
            transcript.skipped["narration"] += 1
            announced |= {calls[first]: _purpose(turn.text)} if is_before_call else {}
        else:
            kept.append(turn)
    transcript.turns = kept
    for number, turn in enumerate(transcript.actions):
        if turn.action and turn.action.files and (purpose := announced.get(turn.offset)):
            action = replace(turn.action, purpose=purpose)
            transcript.actions[number] = replace(turn, action=action)


def is_narration(text: str) -> bool:
    """By its words alone, as when the call was interrupted or is not yet in the log."""
    is_unfinished = text.endswith(":") and bool(_ANNOUNCES.search(text))
    return (is_unfinished or bool(_LET_ME.search(text))) and _only_announces(text)


def _only_announces(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    told = (
        sentence
        for sentence in _SENTENCE_END.split(text.replace("’", "'"))
        if _GIVES_A_REASON.search(sentence) or not _ANNOUNCES.search(sentence)
    )
    return len(" ".join(told).encode()) < _LEAST_TOLD


def _purpose(text: str) -> str:
    *before, last = _ANNOUNCES.split(text.replace("’", "'"), maxsplit=1)
    return _SENTENCE_END.split(last)[0].rstrip(".:!") if before and not _LOOKS.match(last) else ""
