"""The mirror's folder. Whatever changes it holds the lock, and reads the store only then."""

import shutil
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from palace_core import Memory, Palace
from palace_core.plugin import awaited_lock, explained, make_private_folder
from palace_providers.systems.mirror import git, pages

_VERBS = {"A": "add", "M": "update", "D": "remove"}


class Repository:
    """The mirror's files and their git history."""

    def __init__(self, palace: Palace) -> None:
        self._palace = palace
        self.folder = palace.home / "mirror"
        self._whole = self.folder / ".git" / "palace-whole-2"
        """Every record has been written in layout 2, so following the log is enough."""
        self._pending = self.folder / ".git" / "palace-pending"
        """Files may have changed since the last commit."""

    @property
    def is_built(self) -> bool:
        return self._whole.exists()

    @property
    def is_wanted(self) -> bool:
        return self.folder.exists() or any(pages.all_shown(self._palace))

    def update(self, touched: Iterable[Memory]) -> None:
        """Rewrite their files. They are read again, as one may have been erased meanwhile."""
        with self._locked():
            if self.is_built:
                for path, memory in {pages.path_of(each): each for each in touched}.items():
                    self._put(path, pages.shown_in_place_of(self._palace, memory))

    def commit(self, tick: Callable[[], object] = bool, *, thorough: bool = False) -> str | None:
        """Returns the message, if anything changed. `thorough` trusts nothing that is there."""
        with self._locked():
            try:
                if thorough and self.is_built:
                    git.run(self.folder, "fsck", "--no-dangling")
                return self._commit(tick, thorough)
            except git.GitError:
                if self.is_sound():  # a full disk is no reason to give up the history
                    raise
            self._remove()
            return self._commit(tick, thorough)

    def destroy(self) -> None:
        with self._locked():
            self._remove()

    def is_sound(self) -> bool:
        try:
            git.run(self.folder, "fsck", "--no-dangling")
        except git.GitError:
            return False
        return True

    def has_uncommitted_changes(self) -> bool:
        return bool(git.run(self.folder, "--no-optional-locks", "status", "--porcelain"))

    def differences(self) -> Iterator[tuple[str, Memory | None]]:
        """Each path that is not as the store has it, with what belongs there."""
        wanted = {pages.path_of(memory): memory for memory in pages.all_shown(self._palace)}
        for kind in pages.KINDS.values():
            for file in list((self.folder / kind).rglob("*.md")):
                if (path := file.relative_to(self.folder).as_posix()) not in wanted:
                    yield path, None
        for path, memory in wanted.items():
            if _read(self.folder / path) != pages.render(memory):
                yield path, memory

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with awaited_lock(self._palace.home, "mirror"), explained("write", self.folder):
            yield

    def _commit(self, tick: Callable[[], object], thorough: bool) -> str | None:
        if self.is_built and not thorough and not self._pending.exists():
            return None
        # Palace's own lock is held, so these were left by a git that died.
        for stale in (*self.folder.glob(".git/*.lock"), *self.folder.glob(".git/refs/**/*.lock")):
            stale.unlink(missing_ok=True)
        if thorough or not self.is_built:
            make_private_folder(self.folder)
            git.run(self.folder, "init", "--quiet", "--template=")
            self._pending.touch()
            for path, memory in self.differences():
                self._put(path, memory)
                tick()
            self._whole.touch()
        git.run(self.folder, "add", "--all")
        changes = git.run(self.folder, "diff", "--cached", "--name-status", "--no-renames", "-z")
        if message := _message(changes.split("\0")[:-1]):
            git.run(self.folder, "commit", "--quiet", "--message", message, at=self._palace.now())
        self._pending.unlink(missing_ok=True)
        return message or None

    def _put(self, path: str, memory: Memory | None) -> None:
        file, content = self.folder / path, pages.render(memory) if memory else None
        if _read(file) == content:
            return
        self._pending.touch()
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            return
        file.unlink()
        with suppress(OSError):  # up to the first folder that holds something else
            for folder in Path(path).parents[:-1]:
                (self.folder / folder).rmdir()

    def _remove(self) -> None:
        if self.folder.exists():
            self._whole.unlink(missing_ok=True)
            for file in self.folder.glob(".git/objects/*/*"):  # read-only, which stops Windows
                file.chmod(stat.S_IRWXU)
            shutil.rmtree(self.folder)


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def _message(changes: list[str]) -> str:
    """Such as "Add 2 decisions, update 1 soul". It has none of a user's words."""
    kinds = {plural: kind for kind, plural in pages.KINDS.items()}
    counts: Counter[tuple[str, str]] = Counter()
    for status, path in zip(changes[::2], changes[1::2], strict=True):
        counts[_VERBS.get(status, "update"), kinds.get(path.partition("/")[0], "file")] += 1
    parts = (
        f"{verb} {n} {kind if n == 1 else pages.KINDS.get(kind, 'files')}"
        for (verb, kind), n in sorted(counts.items())
    )
    return ", ".join(parts).capitalize()
