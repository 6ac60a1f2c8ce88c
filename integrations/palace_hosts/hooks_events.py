"""What a coding agent tells its hooks. Nothing heavy is imported here."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol, Self

from palace_providers.sources.transcripts import Transcript, claude_code, codex
from palace_providers.sources.transcripts.records import string, table


class Reader(Protocol):
    def read(self, path: Path, start: int = 0, *, subagents: bool = False) -> Transcript: ...
    def typed(self, prompt: str) -> str: ...


READERS: dict[str, Reader] = {"claude-code": claude_code, "codex": codex}
"""By host."""


@dataclass(frozen=True)
class HookEvent:
    """Named as the hosts name them. A field that is absent, or is not text, is empty."""

    hook_event_name: str = ""
    session_id: str = ""
    cwd: str = ""
    transcript_path: str = ""
    source: str = ""
    prompt: str = ""
    last_assistant_message: str = ""
    agent_id: str = ""
    agent_type: str = ""
    agent_transcript_path: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] = field(default_factory=dict)
    tool_response: Any = None
    """Text, or an object with `stdout`, `stderr` or `output`, and perhaps `exit_code`."""
    error: str = ""

    @classmethod
    def parse(cls, raw: bytes) -> Self:
        """One without a `hook_event_name` is what comes of anything that is not an event."""
        try:
            given = json.loads(raw.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            return cls()
        values: dict[str, Any] = {each.name: string(given.get(each.name)) for each in fields(cls)}
        values["tool_input"] = table(given.get("tool_input"))
        values["tool_response"] = given.get("tool_response")
        return cls(**values)
