"""The model-written people in `context/`, as conversations and prompts to time things with."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from palace_core import Caller, Message, Palace

PEOPLE = [
    json.loads(line)
    for path in sorted(Path(__file__).with_name("context").glob("people-*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


def fill(palace: Palace, sessions: Iterable[dict[str, Any]]) -> None:
    for number, session in enumerate(sessions):
        messages = (Message(turn["role"], turn["text"], session["at"]) for turn in session["turns"])
        palace.conversation(Caller(session=f"earlier {number}")).capture(messages)
