"""The results of earlier evaluations, one a line, so that a change of settings can be judged."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from palace_core.plugin import create_private_file, explained, make_private_folder
from palace_providers.evaluation.scoring import Figures, History

_FILE = "evaluations.jsonl"


class Entry(BaseModel):
    """It holds no text from the labelled set."""

    at: AwareDatetime
    file: str
    digest: str
    """Of the memories and questions. Figures compare only where it is the same."""
    model: str
    overall: Figures


def entry_for(file: Path, histories: Sequence[History], model: str, overall: Figures) -> Entry:
    now, path = datetime.now(UTC), _name(file)
    return Entry(at=now, file=path, digest=_digest(histories), model=model, overall=overall)


def record(home: Path, entry: Entry) -> None:
    make_private_folder(home)
    create_private_file(path := home / _FILE)
    with explained("write", path):
        is_torn = path.read_bytes()[-1:] not in (b"", b"\n")
        with path.open("ab") as file:
            file.write(b"\n" * is_torn + entry.model_dump_json().encode() + b"\n")


def earlier(home: Path, file: Path, histories: Sequence[History]) -> list[Entry]:
    """Of this file, or of the same set under another name, oldest first. Damage is passed over."""
    path, digest = home / _FILE, _digest(histories)
    entries = []
    with explained("read", path), suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValidationError):
                entries.append(Entry.model_validate_json(line))
    return [each for each in entries if each.digest == digest or each.file == _name(file)]


def _name(file: Path) -> str:
    return str(file.resolve()).encode(errors="replace").decode()


def _digest(histories: Sequence[History]) -> str:
    return hashlib.sha256(ascii([h.model_dump() for h in histories]).encode()).hexdigest()[:16]
