"""A skill, and its `SKILL.md`, which names the skill and has a checksum that shows an edit."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from palace_core import Memory, Palace
from palace_core.plugin import (
    System,
    Work,
    explained,
    make_private_folder,
    owner_of,
    without_controls,
    write_atomically,
)
from palace_providers.systems.file_names import digest, distinct, name_from

Status = Literal["candidate", "deferred", "approved"]

LONGEST_DESCRIPTION = 1024
_FILE = "SKILL.md"


@dataclass(frozen=True)
class Skill:
    """A memory of the kind "skill". Its key names it, and its first paragraph describes it."""

    memory: Memory

    @property
    def name(self) -> str:
        return name_from(self.memory.key or " ".join(self.description.split()[:6]))

    @property
    def description(self) -> str:
        opening = self.memory.text.strip().replace("\r\n", "\n").partition("\n\n")[0]
        return " ".join(opening.split())[:LONGEST_DESCRIPTION]

    @property
    def status(self) -> Status:
        if self.memory.standing == "authoritative":
            return "approved"
        return "deferred" if self.memory.state == "archived" else "candidate"

    def to_dict(self) -> dict[str, Any]:
        memory = self.memory
        return {
            "name": self.name,
            "status": self.status,
            "description": self.description,
            "id": memory.id,
            "scope": memory.scope,
            "by": memory.actor,
        } | ({"would_replace": memory.conflicts_with} if memory.conflicts_with else {})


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


class SkillFolder:
    """The `skills` folder: only the owner's, as any host may read it. Use it in a transaction."""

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

    def sync(self, approved: list[Skill]) -> None:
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


class SkillFiles(System):
    """Writes the SKILL.md of each approved skill, and removes that of a forgotten one."""

    name = "skill-files"
    order = 45
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        if not any(memory.kind == "skill" for memory in work.memories):
            return
        # The write lock keeps an approval or an erasure from passing between reading and writing.
        with work.commit():
            if not work.dry_run:
                approved = palace.list(kind="skill", standing="authoritative", order="written")
                SkillFolder(palace).sync(list(map(Skill, approved)))
