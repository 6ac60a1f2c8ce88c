"""A text of cited lines, as it is stored and as it is shown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from palace_core import Memory, Palace
from palace_core.plugin import count_tokens
from palace_providers.systems.provenance import is_current

DIGEST, REPORT, ANSWER = KINDS = ("digest", "librarian-report", "librarian-answer")
DIGEST_KEY = "digest"
SHORT_ID = 8

_CITED = re.compile(r"(.*?) ?\[([a-z2-7]{8}(?:, [a-z2-7]{8})*)\]")


@dataclass(frozen=True)
class Line:
    """One statement, and the ids of the memories that it rests on."""

    words: str
    cites: tuple[str, ...]
    uses: tuple[str, ...] = ()
    """Memories that it names without resting on them. Erasing one of these erases it too."""

    def __str__(self) -> str:
        return f"{self.words} [{', '.join(id[:SHORT_ID] for id in self.cites)}]".lstrip()


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join(map(str, lines))


def still_true(palace: Palace, written: Memory) -> list[Line]:
    """Its lines, without those whose source has since been forgotten or superseded."""
    ids = {id[:SHORT_ID]: id for id in written.derived_from}
    found = filter(None, map(_CITED.fullmatch, written.text.split("\n")))
    lines = [Line(m[1], tuple(ids.get(id, id) for id in m[2].split(", "))) for m in found]
    return [line for line in lines if all(is_current(palace.get(id)) for id in line.cites)]


def shown(palace: Palace, written: Memory | None, tokens: int | None = None) -> Memory | None:
    """The memory with only the lines that still hold, and only as many whole ones as fit."""
    lines = still_true(palace, written) if written else []
    while tokens and len(lines) > 1 and count_tokens(as_text(lines)) > tokens:
        lines.pop()
    return replace(written, text=as_text(lines)) if written and lines else None


def digest_of(palace: Palace, scope: str | None = None, tokens: int | None = None) -> Memory | None:
    return shown(palace, palace.latest(DIGEST, DIGEST_KEY, scope=scope), tokens)
