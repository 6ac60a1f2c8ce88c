"""Which of a host's files get which lines, how each is laid out, and how much it may hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from palace_core import InvalidInputError
from palace_core.plugin import read_text, time_left
from palace_providers.workspaces import lines
from palace_providers.workspaces.lines import Line
from palace_providers.workspaces.registry import Workspace

Topic = Literal["memory", "user", "dreams"]

_MOST = 4000
"""Characters that Palace adds to a file. The host sends them with every request."""
_FULL = 0.9
"""Palace fills no file past this share of its limit, so that its host can still write."""
_SEPARATOR = re.compile(r"^§\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    """A file of a host's that Palace adds lines to."""

    name: str
    topics: tuple[Topic, ...]
    limit: int
    """In characters."""
    has_entries: bool = False
    """It is Hermes's list of entries, and not Markdown."""

    def composed(self, theirs: str, own: Sequence[Line], newline: str = "\n") -> str:
        """Palace's lines come last, where a host that cuts a long file cuts first."""
        mark = "\ufeff" if theirs.startswith("\ufeff") else ""
        theirs = theirs.removeprefix(mark)
        if self.has_entries:
            return mark + f"{newline}§{newline}".join([*entries(theirs), *map(str, own)])
        theirs = theirs.rstrip("\r\n")
        blocks = [theirs] if theirs.strip() else []
        if own:
            blocks += [lines.HEADING, newline.join(f"- {line}" for line in own)]
        return mark + (newline * 2).join(blocks) + newline if blocks else ""

    def fitting(self, theirs: str, wanted: Sequence[Line]) -> list[Line]:
        share = min(self.limit // 2, _MOST)
        room = min(_length(self.composed(theirs, [])) + share, self.limit * _FULL)
        own: list[Line] = []
        for line in wanted:
            if _length(self.composed(theirs, [*own, line])) <= room:
                own.append(line)
        return own

    @contextmanager
    def locked(self, workspace: Workspace) -> Iterator[None]:
        """By the lock that Hermes's own memory tool takes."""
        path = workspace.folder / f"{self.name}.lock"
        if not (self.has_entries and path.parent.is_dir() and workspace.holds(path)):
            yield
            return
        from filelock import FileLock, Timeout

        try:
            with FileLock(path, timeout=time_left(10)):
                yield
        except Timeout:
            raise InvalidInputError("Hermes is holding its lock. Sync again.") from None


_OPENCLAW = (
    Target("MEMORY.md", ("memory",), 20_000),
    Target("USER.md", ("user",), 4000),
    Target("DREAMS.md", ("dreams",), 20_000),
)
_HERMES = {
    "memory_char_limit": Target("memories/MEMORY.md", ("memory", "dreams"), 2200, True),
    "user_char_limit": Target("memories/USER.md", ("user",), 1375, True),
}


def targets(workspace: Workspace) -> Sequence[Target]:
    if workspace.host == "openclaw":
        return _OPENCLAW
    limits = _hermes_limits(workspace)
    return [replace(each, limit=limits.get(key, each.limit)) for key, each in _HERMES.items()]


def entries(text: str) -> list[str]:
    """Those of one of Hermes's files."""
    return [entry for part in _SEPARATOR.split(text) if (entry := part.strip())]


def _hermes_limits(workspace: Workspace) -> dict[str, int]:
    import yaml

    # Hermes also falls back on its defaults when it cannot read its settings.
    with suppress(OSError, yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError):
        match yaml.safe_load(read_text(workspace.folder / "config.yaml")):
            case {"memory": dict(settings)}:
                return {key: each for key, each in settings.items() if isinstance(each, int)}
    return {}


def _length(text: str) -> int:
    """As JavaScript counts, which is never less than Python does."""
    return len(text.encode("utf-16-le")) // 2
