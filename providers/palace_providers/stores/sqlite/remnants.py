"""Looks for what `secure_delete` misses: the old copy of a row that moved to another page."""

import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from palace_core import Memory
from palace_providers.stores.sql import rows

_WORDED = (
    *("text", "data", "headings", "tags", "scope", "kind", "key", "speaker", "session", "source"),
    "external_id",
)
_MOST_BYTES, _MOST_SECONDS = 1_600_000, 20


def may_remain(
    connection: sqlite3.Connection, path: str, erased: Sequence[Memory], name: str = ""
) -> bool:
    """Call it with an empty WAL. It holds up no writer. In any doubt, the answer is yes."""
    values = {name}
    for memory in erased:
        columns = rows.to_columns(memory)
        values.update((str(columns.get(each, "")) for each in _WORDED), memory.tags)
    if len(words := "\0".join(values).encode()) > _MOST_BYTES:
        return True
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("slack.py")), path]
    connection.execute("BEGIN")  # while it reads, no checkpoint changes the file
    try:
        ((size, _),) = connection.execute(
            "SELECT page_size, (SELECT count(*) FROM sqlite_master) FROM pragma_page_size"
        )
        command = [*program, str(size)]
        subprocess.run(command, input=words, capture_output=True, check=True, timeout=_MOST_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return True
    finally:
        connection.execute("ROLLBACK")
    return False
