"""Which hosts there are, whether each is set up, and how they are to start this Palace."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from palace_core import InvalidInputError, installed_tools
from palace_core.plugin import DEFAULT_SET, Config, Host, Installation, boundary, find_home
from palace_core.plugin_loader import Plugins
from palace_hosts.changes import pending


@dataclass(frozen=True)
class HostStatus:
    """Whether a host is set up, and with what."""

    state: Literal["not set up", "set up", "outdated", "unreadable"]
    installation: Installation | None = None
    detail: str = ""
    """What is wrong, with the remedy."""


def known_hosts(home: Path) -> dict[str, Host]:
    """Found without opening the store."""
    return Plugins((), Config(home, {}).settings.disabled_plugins).registered("register_hosts")


def host_called(name: str, hosts: Mapping[str, Host]) -> Host:
    if name not in hosts:
        raise InvalidInputError(f"There is no host {name!r:.80}. Choose from: {', '.join(hosts)}.")
    return hosts[name]


def status_of(host: Host) -> HostStatus:
    with boundary() as fault:
        installation = host.installed()
        if installation is None:
            return HostStatus("not set up")
        stale = ", ".join(str(change.path) for change in pending(host.install(installation)))
        if not stale:
            return HostStatus("set up", installation)
        detail = f"Missing or out of date: {stale}. Run `{setup_line(host, installation)}`."
        return HostStatus("outdated", installation, detail)
    return HostStatus("unreadable", detail=str(fault))


def installation_for(host: Host, home: Path, tools: Iterable[str]) -> Installation:
    """With no tool sets given, the host keeps those it has."""
    sets = [name.strip() for each in tools for name in each.split(",")]
    if sets:
        installed_tools(sets, home)  # refuses an unknown set
    elif current := host.installed():
        sets = list(current.tools)
    is_default = home == find_home("~/.palace") == find_home(None)
    command = (*_program(), *(() if is_default else ("--home", str(home))))
    return Installation(command, tuple(sorted(set(sets) - {DEFAULT_SET})))


def _program() -> tuple[str, ...]:
    """This very installation. A host's PATH may lead to another, or to none."""
    script = shutil.which("palace", path=sysconfig.get_path("scripts"))
    # -P keeps the host's working folder from supplying modules.
    return (str(Path(script).absolute()),) if script else (sys.executable, "-P", "-m", "palace_cli")


def home_option(installation: Installation) -> tuple[str, ...]:
    ending = installation.command[-2:]
    return ending if ending[:1] == ("--home",) else ()


def setup_line(host: Host, installation: Installation) -> str:
    return command_line(("palace", *home_option(installation), "setup", host.name))


def command_line(command: Iterable[str]) -> str:
    """As a person would type it on this system."""
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)
