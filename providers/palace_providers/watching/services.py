"""Entries that start a watcher at login: for systemd, launchd and Task Scheduler."""

import getpass
import os
import plistlib
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from palace_core import InvalidInputError

_PURPOSE = "Palace keeps its memory in sync with your files"


@dataclass(frozen=True)
class Entry:
    """A service manager's file that starts a watcher."""

    content: str
    advice: str
    """Where to save it, and how to turn it on."""


def entry(manager: str, name: str, command: Sequence[str]) -> Entry:
    """It restarts a watcher that fails, and not one that was stopped."""
    if odd := next((word for word in command if not word.isprintable()), None):
        raise InvalidInputError(f"A service cannot name {odd!a:.200}. Rename it.")
    return MANAGERS[manager](name, command)


def _systemd(name: str, command: Sequence[str]) -> Entry:
    def quoted(word: str) -> str:
        word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        return f'"{word}"'

    # Variables are expanded in the arguments, and not in the program's path.
    words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
    content = (
        f"[Unit]\nDescription={_PURPOSE}\n\n"
        f"[Service]\nExecStart={' '.join(map(quoted, words))}\n"
        "Restart=on-failure\nRestartSec=60\nNice=10\n\n"
        "[Install]\nWantedBy=default.target\n"
    )
    return Entry(
        content,
        f"Save it as ~/.config/systemd/user/{name}.service, and run: "
        f"systemctl --user enable --now {name}",
    )


def _launchd(name: str, command: Sequence[str]) -> Entry:
    job = {
        "Label": name,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 60,
        "ProcessType": "Background",
    }
    path = f"~/Library/LaunchAgents/{name}.plist"
    return Entry(
        plistlib.dumps(job).decode("utf-8"),
        f"Save it as {path}, and run: launchctl bootstrap gui/$(id -u) {path}",
    )


def _task_scheduler(name: str, command: Sequence[str]) -> Entry:
    if odd := next((word for word in command if word.count("%") > 1), None):
        raise InvalidInputError(f"Task Scheduler would read a variable in {odd}. Rename it.")
    user = "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()]))
    account = f"<UserId>{escape(user)}</UserId>"
    content = f"""\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{_PURPOSE}</Description></RegistrationInfo>
  <Triggers><LogonTrigger>{account}</LogonTrigger></Triggers>
  <Principals>
    <Principal id="Owner">{account}<LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>{escape(subprocess.list2cmdline(command[:1]))}</Command>
      <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
    # In ASCII and with no declaration, it is right in whichever encoding a shell saves it.
    return Entry(
        content.encode("ascii", "xmlcharrefreplace").decode("ascii"),
        f"Save it as {name}.xml, and run: schtasks /Create /TN {name} /XML {name}.xml",
    )


MANAGERS: dict[str, Callable[[str, Sequence[str]], Entry]] = {
    "systemd": _systemd,
    "launchd": _launchd,
    "task-scheduler": _task_scheduler,
}
