"""The kinds of memory that make up the record of the work, their settings and their writing."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from palace_core import Memory, Palace
from palace_core.plugin import SettingsTable, setting

COMMAND, ERROR, CHANGE, COMMIT, SESSION = "command", "error", "change", "commit", "session"

USUAL_RUNS = 3
ON_REQUEST = 0.4
"""The importance of a record that a search should find, and that no prompt should be given."""
NAME = "work"


def key_of(words: str) -> str:
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:16]


def put(palace: Palace, kind: str, key: str, text: str, **details: Any) -> Memory | None:
    """A repeat takes the place of what was there, so the record does not grow with it."""
    if known := palace.latest(kind, key):  # logs are read in any order
        details["at"] = max(details["at"], known.at)
    receipt = palace.remember(
        text, kind=kind, key=key, keep_revisions=1, tier="episodic", validate=False, **details
    )
    return receipt.memory


def redacted(palace: Palace, text: str) -> str:
    """Before a text is cut or hashed, after which no guard would know a secret in it."""
    return palace.redact(text)[0]


def cut(text: str, length: int) -> str:
    """On one line, and ending at a word."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    return (text[:length].rpartition(" ")[0] or text[:length]) + "…"


def listed(items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def names(paths: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(PurePosixPath(path).name for path in paths))


class Options(SettingsTable):
    """The settings in `[work]`."""

    enabled: bool = setting(
        True, "Record commands, errors, changed files and commits, and hand the work over."
    )
    commits: int = setting(1000, "How many of a repository's newest commits are taken in.", ge=0)


def options_of(palace: Palace) -> Options:
    return palace.config.table(NAME, Options)
