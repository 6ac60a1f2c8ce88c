"""Tells a chat log that no source reads from other JSON, so that it is not stored as code."""

from pathlib import Path

from palace_providers.json_files import first_objects

_SPEAKER = {"role", "sender", "sender_name", "speaker", "author", "from", "user", "username"}
_WORDS = {"content", "text", "message", "body", "parts", "value", "msg"}
_TIME = {"timestamp", "timestamp_ms", "ts", "time", "date", "created_at", "createdat", "sent_at"}
_NO_MESSAGE = {"title", "subject", "level", "sha", "commit", "hash"}
"""Posts, mail, a program's log and commits also have an author, a text and a time."""
_ROLES = ("user", "human", "assistant", "model", "gpt", "bot", "ai")
_DEEPEST = 6


def is_chat_log(path: Path) -> bool:
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return is_json and _messages(first_objects(path, b"{"), _DEEPEST) > 1


def _messages(value: object, depth: int) -> int:
    """How many different messages the longest list of them has."""
    if not depth or not isinstance(value, dict | list):
        return 0
    inner = list(value.values()) if isinstance(value, dict) else value[:50]
    own = len({repr(each) for each in inner if _is_message(each)}) * isinstance(value, list)
    return max([own, *(_messages(each, depth - 1) for each in inner)])


def _is_message(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    fields = {key.lower(): value for key, value in record.items()}
    if isinstance(inner := fields.get("message"), dict):
        fields |= inner
    speakers = [str(fields[key]).lower() for key in _SPEAKER & fields.keys()]
    if not (speakers and _WORDS & fields.keys()) or _NO_MESSAGE & fields.keys():
        return False
    is_sent = _TIME & fields.keys() or {"sender", "speaker"} & fields.keys()
    return bool(is_sent) or any(speaker in _ROLES for speaker in speakers)
