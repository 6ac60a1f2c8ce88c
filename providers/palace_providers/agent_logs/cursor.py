"""Cursor's `~/.cursor/projects/SLUG/agent-transcripts/ID/ID.jsonl`.

It has no tool's result, so it does not say how a command ended. Only prompts have a time.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from palace_providers.agent_logs import narration
from palace_providers.agent_logs.slugs import folder_with_slug
from palace_providers.agent_logs.tool_calls import tool_call
from palace_providers.agent_logs.transcript import Transcript, Turn
from palace_providers.json_fields import Record, blocks, lookup, string, tables, texts

LOGS = "agent-transcripts"

_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.S)
_INJECTED = re.compile(r"<(?:timestamp|[a-z]+_[a-z_]+|rules)>")
_TIME = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


def read(path: Path, start: int = 0) -> Transcript:
    """The turns from byte `start` on."""
    transcript, at = Transcript(folder=_folder(path)), None
    calls = []
    for offset, record in transcript.records(path, start):
        role, content = string(record, "role"), lookup(record, "message", "content")
        text = "\n\n".join(texts(content))
        if path.parent.name == "subagents":
            transcript.skipped["sub-agent"] += 1
            continue
        if role == "user":
            at, text = _time(text) or at, _typed(text)
        # That mark stands for the model's reasoning.
        text = text.removesuffix("[REDACTED]").strip()
        if role in ("user", "assistant") and text:
            transcript.turns.append(Turn(path.stem, role, (text,), at, offset))
        else:
            transcript.skipped["no text" if role else string(record, "type") or "unknown"] += 1
        for block in blocks(content, "tool_use"):
            calls.append(offset)
            call = tool_call(block.get("name"), block.get("input"))
            if call.name not in ("", "Bash") and (action := call.action()):
                transcript.actions.append(Turn(path.stem, "tool", (), at, offset, action))
    narration.leave_out(transcript, calls)
    return transcript


def is_own_record(record: Record) -> bool:
    return record.keys() == {"role", "message"} and bool(tables(record, "message", "content"))


def _typed(prompt: str) -> str:
    """The part of the prompt that a person wrote."""
    if "<system_notification>" in prompt:
        return ""
    if query := _QUERY.search(prompt):
        return query[1].strip()
    return "" if _INJECTED.match(prompt.strip()) else prompt.strip()


def _time(prompt: str) -> datetime | None:
    if found := _TIME.search(prompt):
        local, sign, hours, minutes = found.groups("")
        with suppress(ValueError):
            zone = f"{sign or '+'}{hours:0>2}{minutes:0>2}"
            return datetime.strptime(f"{local} {zone}", "%b %d, %Y, %I:%M %p %z")
    return None


def _folder(path: Path) -> str | None:
    """If no folder here has that slug, the slug keeps its turns from other projects."""
    project = next((each.parent for each in path.absolute().parents if each.name == LOGS), None)
    if project is None or project.parent.name != "projects":
        return None
    drive, _, rest = project.name.partition("-")
    root = Path(f"{drive}:/")
    root, slug = (root, rest) if root.is_absolute() else (Path("/"), project.name)
    return str(folder_with_slug(root, slug, _slug) or project.name)


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
