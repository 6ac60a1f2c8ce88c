import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from palace_providers.ingest.walking import Skipped, walk

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode("utf-8"))


def touch(root: Path, *names: str) -> None:
    write(root, dict.fromkeys(names, ""))


def listed(root: Path) -> list[str]:
    return [item.relative_to(root).as_posix() for item in walk(root) if isinstance(item, Path)]


def skipped(root: Path) -> dict[str, Skipped]:
    items = (item for item in walk(root) if isinstance(item, Skipped))
    return {item.path.relative_to(root).as_posix(): item for item in items}


def test_lists_files_in_order(tmp_path: Path) -> None:
    touch(tmp_path, "b.md", "a/z.md", "a/b/c.md", "C.md")
    assert listed(tmp_path) == ["C.md", "a/b/c.md", "a/z.md", "b.md"]


def test_names_a_skipped_folder_once(tmp_path: Path) -> None:
    touch(tmp_path, ".cache/a", ".cache/b", "env/pyvenv.cfg", "node_modules/a", "__pycache__/a")
    assert listed(tmp_path) == []
    assert set(skipped(tmp_path)) == {".cache", "env", "node_modules", "__pycache__"}


def test_the_root_may_be_a_file_missing_or_relative(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    touch(tmp_path, ".hidden.md", "notes/a.md")
    monkeypatch.chdir(tmp_path)
    assert list(walk(Path(".hidden.md"))) == [Path(".hidden.md")]
    assert list(walk(Path("gone"))) == [Skipped(Path("gone"), "does not exist")]
    assert list(walk(Path("notes"))) == [Path("notes/a.md")]


def test_excluded_folders_are_never_entered(tmp_path: Path) -> None:
    touch(tmp_path, "store/index/a")
    store = tmp_path / "store"
    assert list(walk(tmp_path, exclude=[store, tmp_path / "gone"])) == [Skipped(store, "excluded")]
    assert list(walk(store / "index", exclude=[store])) == [Skipped(store / "index", "excluded")]


def test_inherits_rules_from_the_repository_only(tmp_path: Path) -> None:
    write(tmp_path, {".gitignore": "*.md", "repo/.gitignore": "\ufeff*.log\r\n[\r\n/docs/a\r\n"})
    write(tmp_path, {"repo/.git/info/exclude": "private"})
    touch(tmp_path / "repo/docs", "a", "b.log", "c.md", "private")
    assert listed(tmp_path / "repo/docs") == ["c.md"]
    assert listed(tmp_path) == ["repo/docs/c.md"]


def test_a_worktree_uses_the_excludes_of_its_repository(tmp_path: Path) -> None:
    write(tmp_path / "main/.git", {"info/exclude": "private", "worktrees/w/commondir": "../..\n"})
    write(tmp_path / "w", {".git": "gitdir: ../main/.git/worktrees/w\n", "private": "", "a": ""})
    assert listed(tmp_path / "w") == ["a"]


@pytest.mark.parametrize("pattern", ["build/", "*"])
def test_an_ignored_root_is_walked(tmp_path: Path, pattern: str) -> None:
    write(tmp_path, {".git/config": "", ".gitignore": f"{pattern}\n*.log"})
    touch(tmp_path, "build/docs/a.md", "build/docs/b.log")
    assert listed(tmp_path / "build/docs") == ["a.md"]


def test_a_pattern_with_many_stars_finishes(tmp_path: Path) -> None:
    write(tmp_path, {".gitignore": "*a" * 30 + "b\n" + "**/" * 50 + "b", "a" * 80: ""})
    assert listed(tmp_path) == ["a" * 80]


@posix_only
def test_links_and_pipes_are_skipped(tmp_path: Path) -> None:
    root = tmp_path / "root"
    touch(tmp_path, "secret", "root/a.md")
    links = {"out": "../secret", "up": ".", "self": "self", "alias": "a.md"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    os.mkfifo(root / ".gitignore")
    assert listed(root) == ["a.md"]
    causes = {"out": "outside", "up": "loops", "self": "loops", "alias": "a.md", "pipe": "pipe"}
    assert all(cause in skipped(root)[name].reason for name, cause in causes.items())
    assert not any(item.unreadable for item in skipped(root).values())


@posix_only
def test_nesting_uses_no_stack(tmp_path: Path) -> None:
    name = "d/" * 300 + "a"
    touch(tmp_path, name)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(250)
    try:
        assert listed(tmp_path) == [name]
    finally:
        sys.setrecursionlimit(limit)


@pytest.mark.parametrize(
    ("owner", "function", "denied"),
    [(os, "scandir", "locked"), (Path, "lstat", "locked"), (Path, "read_bytes", ".gitignore")],
)
def test_what_cannot_be_examined_is_unreadable(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, owner: object, function: str, denied: str
) -> None:
    touch(tmp_path, "locked/a.md", "locked/.gitignore", "open.md")
    original = getattr(owner, function)

    def deny(path: Path) -> Any:
        if Path(path).name == denied:
            raise PermissionError(13, "Permission denied", str(path))
        return original(path)

    with monkeypatch.context() as patch:
        patch.setattr(owner, function, deny)
        assert listed(tmp_path) == ["open.md"]
        assert skipped(tmp_path)["locked"].unreadable


GLOBS = (
    r"a b c.md *.md * ** ? a* *.* [ab] [!a] [a-c]* [b-a] [[:alpha:]] [[:odd:]] [ []a] \a a\ #a \#a"
)


def random_pattern(chance: random.Random) -> str:
    glob = "/".join(chance.choices(GLOBS.split(), k=chance.choice([1, 1, 2, 3])))
    return chance.choice(["", "", "!", "/", "!/"]) + glob + chance.choice(["", "", "/", "  "])


@pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")
def test_agrees_with_git(tmp_path: Path) -> None:
    def git(*arguments: str) -> str:
        command = ["git", "-c", f"core.excludesFile={os.devnull}", *arguments]
        # Under a git hook, these variables would point at the developer's own repository.
        environment = {key: value for key, value in os.environ.items() if key[:4] != "GIT_"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")

    git("init", "--quiet")
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/a/"]
    touch(tmp_path, *(folder + name for folder in folders for name in ("c.md", "ab", "d", "#a")))
    chance = random.Random(0)
    for _ in range(150):
        rules = {
            name: "\n".join(random_pattern(chance) for _ in range(chance.randrange(5)))
            for name in (".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore")
        }
        write(tmp_path, rules)
        untracked = git("ls-files", "--others", "--exclude-standard").splitlines()
        expected = {name for name in untracked if not name.endswith(".gitignore")}
        assert set(listed(tmp_path)) == expected, rules
