"""What a coding agent tells its hooks. Nothing heavy is imported here."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol, Self

from palace_providers.sources.transcripts import (
    Transcript,
    claude_code,
    codex,
    copilot,
    gemini,
)
from palace_providers.sources.transcripts.records import Record, string, table


class Reader(Protocol):
    def read(self, path: Path, start: int = 0, *, subagents: bool = False) -> Transcript: ...
    def typed(self, prompt: str) -> str: ...


class _NoTranscript:
    """For a host whose events tell everything."""

    def read(self, path: Path, start: int = 0, *, subagents: bool = False) -> Transcript:
        return Transcript()

    def typed(self, prompt: str) -> str:
        return prompt.strip()


READERS: dict[str, Reader] = {
    "claude-code": claude_code,
    "codex": codex,
    "copilot": copilot,
    "cursor": _NoTranscript(),
    "gemini": gemini,
    "opencode": _NoTranscript(),
}
"""By host."""


@dataclass(frozen=True)
class HookEvent:
    """Named as Claude Code names them. A field that is absent, or is not text, is empty."""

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
    def of(cls, given: Record) -> Self:
        """One without a `hook_event_name` is what comes of anything that is not an event."""
        values: dict[str, Any] = {each.name: string(given.get(each.name)) for each in fields(cls)}
        values["tool_input"] = table(given.get("tool_input"))
        values["tool_response"] = given.get("tool_response")
        return cls(**values)
