"""What `palace doctor` checks: the store, and each host that is set up."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from palace_core import Palace, PalaceError
from palace_core.plugin import Host, boundary, find_home
from palace_hosts.installing import command_line, home_option, known_hosts, setup_line, status_of

_START_TIMEOUT = 60


@dataclass
class Check:
    """What was found about the store, or about one host."""

    name: str
    summary: str
    problems: list[str] = field(default_factory=list)
    """Each with its remedy."""
    notes: list[str] = field(default_factory=list)
    """Worth knowing, but not broken."""


def check_all(home: Path) -> Iterator[Check]:
    yield _check_store(home)
    try:
        hosts = known_hosts(home)
    except PalaceError:  # its settings cannot be read, which the store's check has told
        return
    _why_it_fails.cache_clear()
    yield from filter(None, (_check_host(host, home) for host in hosts.values()))


def _check_store(home: Path) -> Check:
    check = Check("store", str(home))
    if not home.exists():
        check.notes.append("It does not exist yet. The first use creates it.")
        return check
    try:
        with Palace.open(home, background=False) as palace:
            status, may_download = palace.status(), palace.settings.download_models
    except PalaceError as error:
        check.problems.append(str(error))
        return check
    for failure in status.failures:
        remedy = "It is tried again, and this clears once it works."
        check.problems.append(f"{failure.name}: {failure.message.rstrip('.')}. {remedy}")
    if status.model and not status.model_installed:
        (check.notes if may_download else check.problems).append(
            f"The model {status.model} is not downloaded, so recall is by keywords only. "
            "`palace reindex` fetches it once there are memories."
        )
    if status.next_model:
        check.notes.append(
            f"Palace moves to {status.next_model}, as {status.model_reason}. "
            "`palace reindex` fetches it now."
        )
    elif status.model_reason:
        check.notes.append(f"Palace has moved to {status.model}, as {status.model_reason}.")
    for folder in status.paused:
        resume = command_line(("palace", "resume", *(("--folder", folder) if folder else ())))
        check.notes.append(f"Capture is paused in {folder or 'every folder'}. Undo: `{resume}`.")
    return check


def _check_host(host: Host, home: Path) -> Check | None:
    found = status_of(host)
    if found.state == "not set up":
        return None
    check = Check(host.name, found.state, [found.detail] if found.detail else [])
    if installation := found.installation:
        option = home_option(installation)
        program = installation.command[: len(installation.command) - len(option)]
        if reason := _why_it_fails(program):
            remedy = f"Run `{setup_line(host, installation)}`."
            check.problems.append(f"`{command_line(program)}` {reason}. {remedy}")
        with boundary() as fault:
            if (store := find_home(option[1] if option else "~/.palace")) != home:
                check.notes.append(f"It uses another store, {store}.")
            check.problems += host.problems()
        if fault:
            check.problems.append(str(fault))
    return check


@cache
def _why_it_fails(program: tuple[str, ...]) -> str | None:
    try:
        ran = subprocess.run(
            [*program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_START_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return f"did not answer in {_START_TIMEOUT} seconds"
    except (OSError, ValueError) as error:
        return f"cannot be started: {getattr(error, 'strerror', None) or error}"
    if ran.returncode:
        last_line = ran.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        return f"fails with exit code {ran.returncode}: {last_line.rstrip('.')}"
    return None
