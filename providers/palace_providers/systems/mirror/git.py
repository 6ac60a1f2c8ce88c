"""Runs git on one repository, deaf to the user's settings, hooks and environment."""

import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

from palace_core import UnavailableError

_TIMEOUT = 600
_SETTINGS = {
    "user.name": "Palace",
    "user.email": "palace@localhost",
    "init.defaultBranch": "main",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.autocrlf": "false",
    "core.longpaths": "true",
    # Packing in the background could outlive the lock, and so an erasure.
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
}
NOT_INSTALLED = "git is not on the PATH, so nothing is committed to the mirror."


def is_installed() -> bool:
    return shutil.which("git") is not None


def run(folder: Path, *arguments: str, at: datetime | None = None) -> str:
    """Naming the repository keeps git from finding another in a folder above."""
    repository = str(folder / ".git")
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("GIT_")} | {
        "GIT_DIR": repository,
        "GIT_WORK_TREE": str(folder),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "HOME": repository,
        "XDG_CONFIG_HOME": repository,
    }
    if at:
        moment = f"@{int(at.timestamp())} {at:%z}"
        environment |= {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
    settings = [part for name, value in _SETTINGS.items() for part in ("-c", f"{name}={value}")]
    try:
        ran = subprocess.run(
            [shutil.which("git") or "git", *settings, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError(f"git did not run in {folder}: {error}") from error
    if ran.returncode:
        raise GitError(f"git {arguments[0]} failed in {folder}: {ran.stderr.strip()[:300]}")
    return ran.stdout


class GitError(UnavailableError):
    """git ran, and failed."""
