"""The `skills` folder. Each file says which skill it is and has a checksum, which shows an edit."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from palace_core import Palace
from palace_core.plugin import (
    explained,
    make_private_folder,
    owner_of,
    without_controls,
    write_atomically,
)
from palace_providers.systems.concepts.naming import digest, distinct
from palace_providers.systems.skills.skill import Skill

_FILE = "SKILL.md"


@dataclass(frozen=True)
class _File:
    path: Path
    text: str

    def field(self, name: str) -> str | None:
        found = re.search(rf"^ +palace-{name}: [\"']?(\w+)", self.text, re.MULTILINE)
        return found[1] if found else None

    @property
    def is_edited(self) -> bool:
        checksum = self.field("checksum")
        return checksum is None or checksum != digest(self.text.replace(checksum, "", 1))


class Shelf:
    """It holds only the owner's skills, as any host may read it. Use it in a transaction."""

    def __init__(self, palace: Palace) -> None:
        self._folder = palace.home / "skills"
        self._files = {each.path: each for each in self._read(_FILE)}

    def obstacle(self, skill: Skill) -> Path | None:
        """A person's file that stands where this skill's belongs."""
        file = self._files.get(self._place(skill, overwrite=True))
        return file.path if file and file.is_edited and _belongs(skill) else None

    def put(self, skill: Skill, *, overwrite: bool = False) -> Path | None:
        """Its file, which stays as it is if a person edited it."""
        if not _belongs(skill):
            return None
        path = self._place(skill, overwrite)
        old, new = self._files.get(path), _File(path, _render(skill, path.parent.name))
        if old is None or (old != new and (overwrite or not old.is_edited)):
            make_private_folder(self._folder)
            make_private_folder(path.parent)
            with explained("write", path):
                write_atomically(path, new.text.encode())
            self._files[path] = new
        return path

    def withdraw(self, skill: Skill) -> None:
        self._withdraw({_identity(skill)})

    def match(self, approved: list[Skill]) -> None:
        filed = {file.field("skill") for file in self._files.values()}
        self._withdraw(filed - set(map(_identity, approved)))
        for skill in approved:
            self.put(skill)

    def purge(self, ids: Collection[str]) -> None:
        """Edited or not, since an edited file still has the erased words."""
        for file in list(self._read(f"*{_FILE}*")):
            if file.field("id") in ids:
                _remove(file.path)

    def _withdraw(self, identities: Collection[str | None]) -> None:
        for file in list(self._files.values()):
            if (identity := file.field("skill")) and identity in identities:
                with explained("remove", file.path):
                    if file.is_edited:  # no host loads it then, and the edit is not lost
                        file.path.replace(f"{file.path}.edited-{digest(file.text)[:8]}")
                    _remove(file.path)
                del self._files[file.path]

    def _place(self, skill: Skill, overwrite: bool) -> Path:
        """Where it is already, else under its name, unless another skill has that."""
        identity = _identity(skill)
        for file in self._files.values():
            if file.field("skill") == identity:
                return file.path
        path = self._folder / skill.name / _FILE
        holder = self._files.get(path)
        if holder is None or (overwrite and holder.field("skill") is None):
            return path
        return self._folder / distinct(skill.name, identity) / _FILE

    def _read(self, pattern: str) -> Iterator[_File]:
        for path in sorted(self._folder.glob(f"*/{pattern}")):
            with explained("read", path):
                yield _File(path, path.read_bytes().decode(errors="replace"))


def _belongs(skill: Skill) -> bool:
    return not owner_of(skill.memory.scope)


def _identity(skill: Skill) -> str:
    """The same for every revision."""
    return digest(repr((skill.memory.scope, skill.memory.key or skill.memory.id)))


def _render(skill: Skill, name: str) -> str:
    def text(checksum: str) -> str:
        lines = [
            "---",
            f'name: "{name}"',
            f"description: {_scalar(skill.description or name)}",
            "metadata:",
            f'  palace-skill: "{_identity(skill)}"',
            f'  palace-id: "{skill.memory.id}"',
            f'  palace-checksum: "{checksum}"',
            "---",
        ]
        page = [*lines, "", f"# {name}", "", skill.memory.text.strip(), ""]
        return without_controls("\n".join(page))

    return text(digest(text("")))


def _scalar(text: str) -> str:
    """One quoted line, without the "---" at which simple readers end the front matter."""
    import yaml

    line = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize)
    return line.strip().replace("---", r"--\x2d")


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # a person keeps other files there
        path.parent.rmdir()
