"""What a coding agent tells its hooks. Nothing heavy is imported here."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from palace_providers.json_fields import Record, string, table


@dataclass(frozen=True)
class HookEvent:
    """A hook's input, in Claude Code's names. A field that is absent, or not text, is empty."""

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
        values["tool_input"] = table(given, "tool_input")
        values["tool_response"] = given.get("tool_response")
        return cls(**values)
