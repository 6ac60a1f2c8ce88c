"""Finds a folder's git repository, and reads it."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


def repository_of(folder: Path) -> Path | None:
    """The main checkout of the git repository that holds this folder, if one does."""
    for place in (folder, *folder.parents):
        git = place / ".git"
        with suppress(OSError, ValueError):
            if git.is_dir():
                return place
            if git.is_file():
                own = place / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
                if not (own / "commondir").is_file():
                    return place  # a submodule
                common = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
                return common.parent if common.name.startswith(".") else common
    return None


def root_of(folder: Path) -> tuple[Path | None, Path | None]:
    """The project's root and its repository. Hosts with no project start at home or at the root."""
    nowhere = (Path.home().resolve(), Path(folder.anchor))
    repository = repository_of(folder)
    if repository in nowhere:  # dotfiles kept in git do not make everything one project
        repository = None
    root = repository or folder
    return None if root in nowhere else root, repository


def run_git(folder: Path, *arguments: str, given: str = "", seconds: float = 2) -> str | None:
    """What git prints in a user's repository. None if it is absent, fails or takes too long."""
    # Inside a git hook, variables such as GIT_DIR name some other repository.
    kept = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith("GIT_CONFIG")}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=given.encode(),
            env=kept | {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "replace")
