"""Reads a hook's input, and has a warm process on the same store answer it if one can.

This runs before every prompt, ahead of click and the core. To import pathlib or typing here would
add a third to the host's wait. `hooks_server` is the other end.
"""

import json
import os
import stat
import sys
import threading
import time

from palace_hosts import stdio

HOSTS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")
MOST_BYTES = 8 * 2**20
"""Storing more would take longer than a host waits."""
ADDRESSES = os.path.join("locks", "warm")
"""The folder, in the store's, where each warm process has a file with its address and keys."""

_LAST_RESORT_SECONDS = 20
"""For a plugin that hangs, or an input that never ends. Palace's own waits are far shorter."""
_GREETING_SECONDS = 0.5
_ANSWER_SECONDS = 5


class HookCall:
    """One run of `palace hook`. Unless it `is_answered`, this process has yet to do the work."""

    def __init__(self, home: str | None, host: str, named: str | None) -> None:
        watchdog = threading.Timer(_LAST_RESORT_SECONDS, _give_up)
        watchdog.daemon = True
        watchdog.start()
        requests, self.replies = stdio.claim_stdio()
        raw = requests.read(MOST_BYTES + 1)
        while requests.read(MOST_BYTES):  # or the host's write would fail
            pass
        self.input = raw.decode("utf-8", "replace") if len(raw) <= MOST_BYTES else None
        self.began = time.time()
        self.told: list[str] | None = None
        """The context that a warm process gave before it failed. None if none took the event."""
        self.is_answered = bool(os.environ.get("PALACE_NO_HOOKS"))
        if not self.is_answered and self.input is not None:
            home = os.environ.get("PALACE_HOME") or "~/.palace" if home is None else home
            self._ask_around(os.path.expanduser(home), host, named)

    def _ask_around(self, home: str, host: str, named: str | None) -> None:
        try:
            folder = os.path.join(os.path.realpath(home), ADDRESSES)
            names = sorted(name for name in os.listdir(folder) if name.endswith(".json"))
        except (OSError, ValueError):
            return
        event = {"host": host, "named": named, "input": self.input, "began": self.began}
        setting = {"home": os.path.realpath(home), "environ": dict(os.environ)}
        request = {**event, **setting, "code": __file__, "path": sys.path}
        for name in names:
            for reply in exchange(os.path.join(folder, name), request):
                if "output" in reply:
                    self.replies.write(reply["output"].encode())
                    self.replies.flush()
                    self.is_answered = True
                    return
                self.told = [*(self.told or ()), reply["context"]]
            if self.told is not None:
                return


def exchange(file: str, request: object) -> "list[dict[str, str]]":
    """What the process that wrote this file replies, until it is done, dies or falls silent."""
    import socket

    replies: list[dict[str, str]] = []
    try:
        with open(file, "rb") as opened:
            address, key, proof = json.load(opened)
        is_path = isinstance(address, str)
        with socket.socket(socket.AF_UNIX if is_path else socket.AF_INET) as channel:
            try:
                channel.settimeout(_GREETING_SECONDS)
                channel.connect(address if is_path else ("127.0.0.1", address))
                channel.sendall(f"{key}\n".encode())
                # Once that process is gone, another account's may listen in its place.
                if (lines := channel.makefile("rb")).readline(100) != f"{proof}\n".encode():
                    raise ConnectionError
                channel.settimeout(_ANSWER_SECONDS)
                channel.sendall(f"{json.dumps(request)}\n".encode())
                for line in lines:
                    replies.append(json.loads(line))
            except (ConnectionError, FileNotFoundError, TimeoutError) as error:
                os.remove(file)  # so no later hook waits. If it lives, it writes the file again
                is_dead = is_path and isinstance(error, ConnectionRefusedError)
                if is_dead and stat.S_ISSOCK(os.lstat(address).st_mode):  # any file refuses
                    os.remove(address)
                    os.rmdir(os.path.dirname(address))
    except (OSError, TypeError, ValueError, AttributeError):  # the last, with no AF_UNIX
        pass
    return replies


def _give_up() -> None:
    try:
        os.write(2, b"palace hook gave up, as its input or a plugin kept it waiting.\n")
    finally:
        os._exit(0)
