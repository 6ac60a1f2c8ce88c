"""Cursor's `~/.cursor/projects/SLUG/agent-transcripts/ID/ID.jsonl`.

It has no tool's result, so it does not say how a command ended. Only prompts have a time.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from palace_providers.sources.transcripts import narration
from palace_providers.sources.transcripts.other_tools import tool_call
from palace_providers.sources.transcripts.records import blocks, records, string, table, texts
from palace_providers.sources.transcripts.turns import Transcript, Turn

LOGS = "agent-transcripts"

_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.S)
_INJECTED = re.compile(r"<(?:timestamp|[a-z]+_[a-z_]+|rules)>")
_TIME = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


def read(path: Path, start: int = 0) -> Transcript:
    """The turns from byte `start` on."""
    transcript, at = Transcript(folder=_folder(path)), None
    calls = []
    for offset, record in records(path, start, transcript):
        role, content = string(record.get("role")), table(record.get("message")).get("content")
        text, id = "\n\n".join(texts(content, "text")), f"{path.stem}:{offset}"
        if path.parent.name == "subagents":
            transcript.skipped["sub-agent"] += 1
            continue
        if role == "user":
            at, text = _time(text) or at, _typed(text)
        # That mark stands for the model's reasoning.
        text = text.removesuffix("[REDACTED]").strip()
        if role in ("user", "assistant") and text:
            transcript.turns.append(Turn(path.stem, role, (text,), at, id, offset))
        else:
            transcript.skipped["no text" if role else string(record.get("type")) or "unknown"] += 1
        for block in (each for each in blocks(content) if each.get("type") == "tool_use"):
            calls.append(offset)
            call = tool_call(block.get("name"), block.get("input"))
            if call.name not in ("", "Bash") and (action := call.action()):
                transcript.actions.append(Turn(path.stem, "tool", (), at, id, offset, action))
    narration.leave_out(transcript, calls)
    return transcript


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
    found = _spelt(root, rest) if root.is_absolute() else _spelt(Path("/"), project.name)
    return str(found or project.name)


def _spelt(folder: Path, slug: str) -> Path | None:
    """The folder under this one whose path, with a dash for all but letters and digits, is that."""
    if not slug:
        return folder
    with suppress(OSError):
        for child in sorted(folder.iterdir()):
            name = re.sub(r"[^A-Za-z0-9]+", "-", child.name).strip("-")
            is_next = name and f"{slug}-".startswith(f"{name}-") and child.is_dir()
            if is_next and (found := _spelt(child, slug[len(name) + 1 :])):
                return found
    return None
