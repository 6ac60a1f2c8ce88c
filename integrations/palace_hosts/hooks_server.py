"""Lets a process that has the store open, and the model loaded, answer coding agents' hooks.

It listens on a socket in a private folder, or on Windows on loopback. Each side shows the other a
key from a file that only the store's owner can read. Whatever it does not answer, or answers in
part, the hook's own process does, and a turn that both have taken is stored once.
"""

import json
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from palace_core import Palace, PalaceError, Settings, UnavailableError
from palace_core.plugin import make_private_folder, write_atomically
from palace_hosts import hooks_client

_HAS_SOCKET_FILES = sys.platform != "win32"
_LONGEST_FOLDER = 70
"""A socket's whole path has about 100 bytes at most."""
_SECONDS = 5
_VARIABLES = {"HOME", "USERPROFILE", "TZ", "COPILOT_HOME", "GROK_HOOK_EVENT", "XDG_CACHE_HOME"}
_VARIABLES |= {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}
_UNREAD = {"PALACE_HOME", "PALACE_CONTEXT_FILE"}


class HookServer:
    """Answers hooks until it is closed. Make it before the store is opened."""

    def __init__(self, home: Path, palace: Callable[[], Palace]) -> None:
        self._home, self._palace = home, palace
        self._started, self._environ = time.time(), dict(os.environ)
        self._files = _files(home, sys.path)
        self._key, self._proof = secrets.token_hex(16), secrets.token_hex(16)
        self._file = home / hooks_client.ADDRESSES / f"{secrets.token_hex(6)}.json"
        self._address: str | int = 0
        self._is_closed = False
        self._lock = threading.Lock()
        threading.Thread(target=self._listen, name="palace-hooks", daemon=True).start()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._is_closed = True
            if isinstance(self._address, str):
                shutil.rmtree(Path(self._address).parent, ignore_errors=True)
            self._file.unlink()

    def _listen(self) -> None:
        with suppress(OSError, PalaceError):  # then hooks do their own work
            self._palace()
            self._database = _inode(self._home)
            with self._bound() as listener:
                make_private_folder(self._file.parent)
                for other in self._file.parent.glob("*.json"):  # which clears away the dead
                    hooks_client.exchange(str(other), None)
                self._announce()
                while not self._is_closed:
                    channel, _ = listener.accept()
                    threading.Thread(target=self._serve, args=[channel], daemon=True).start()

    def _bound(self) -> socket.socket:
        with self._lock:
            if self._is_closed:
                raise UnavailableError("The palace is closed.")
            if not _HAS_SOCKET_FILES:
                listener = socket.create_server(("127.0.0.1", 0))
                self._address = listener.getsockname()[1]
                return listener
            is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER
            folder = tempfile.mkdtemp(prefix="palace-", dir=None if is_short else "/tmp")
            self._address = f"{folder}/hooks"
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(self._address)
            Path(self._address).chmod(0o600)
            listener.listen()
            return listener

    def _announce(self) -> None:
        with self._lock:
            if not (self._is_closed or self._file.exists()):
                content = json.dumps([self._address, self._key, self._proof])
                write_atomically(self._file, content.encode())

    def _serve(self, channel: socket.socket) -> None:
        def send(**reply: str) -> None:
            try:
                channel.sendall(f"{json.dumps(reply)}\n".encode())
            except OSError:
                raise UnavailableError("A warm process took too long over a hook.") from None

        with channel, channel.makefile("rb") as lines, suppress(OSError, PalaceError, ValueError):
            channel.settimeout(_SECONDS)
            if secrets.compare_digest(lines.readline(100), f"{self._key}\n".encode()):
                try:
                    channel.sendall(f"{self._proof}\n".encode())
                    request = json.loads(lines.readline())
                    if request and self._would_answer_alike(request):
                        self._answer(request, send)
                finally:
                    self._announce()

    def _would_answer_alike(self, request: Mapping[str, Any]) -> bool:
        """As the hook's own process would, which loads its code and settings now."""
        settings = self._palace().settings
        modules = (each for name, each in sys.modules.copy().items() if name.startswith("palace_"))
        sources = filter(None, (each.__file__ for each in modules))
        return (
            (request.get("home"), request.get("code")) == (str(self._home), hooks_client.__file__)
            and _read(request["environ"], settings) == _read(self._environ, settings)
            and _files(self._home, request["path"]) == self._files
            and _inode(self._home) == self._database
            and not any(self._started < t < time.time() for t in map(os.path.getmtime, sources))
        )

    def _answer(self, request: Mapping[str, Any], send: Callable[..., None]) -> None:
        from palace_hosts.hooks import Delivery
        from palace_hosts.hooks_adapters import ADAPTERS, encoded, read_event
        from palace_hosts.hooks_answers import LEAVING_WORK, answer_with
        from palace_hosts.hooks_detached import detach

        host, palace = request["host"], self._palace()
        name, event = read_event(host, request["named"], request["input"])
        if event is None:
            return send(output="")
        paths = filter(None, (event.cwd, event.transcript_path, event.agent_transcript_path))
        # At the end of a session, its host is about to stop this process.
        if event.hook_event_name in ("", "SessionEnd") or not all(map(os.path.isabs, paths)):
            return None
        send(context="")
        delivery = Delivery(request["began"], tell=lambda context: send(context=context))
        answered = answer_with(palace, host, event, delivery)
        if event.hook_event_name in LEAVING_WORK and not palace.settings.background:
            detach(str(self._home), host)
        if answered.failures or self._is_closed:  # the fault may be this process's alone
            return None
        output = ADAPTERS[host].output(name, answered.context, answered.line)
        return send(output=encoded(output).decode())


def _read(environ: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """The variables that bear on a hook's answer. Hosts give their MCP servers few others."""
    provider = f"{settings.embedding_model.partition(':')[0]}_".upper()
    prefixes = ("PALACE_", provider, *(["PG"] if settings.database_url else []))
    return {
        name: value
        for name, value in environ.items()
        if value and name not in _UNREAD
        if name in _VARIABLES or name.upper().startswith(prefixes)
    }


def _files(home: Path, path: Iterable[str]) -> list[object]:
    """The settings, the machine's time zone, and the version of every package."""
    found: list[object] = [os.path.realpath("/etc/localtime")]
    with suppress(OSError):
        found.append((home / "config.toml").read_bytes())
    for folder in path:
        with suppress(OSError):
            names = os.listdir(folder)  # noqa: PTH208 - `iterdir` takes ten times as long
            found += sorted((folder, name) for name in names if name.endswith("-info"))
    return found


def _inode(home: Path) -> int | None:
    """A database that was put in the place of the one that is open is another."""
    with suppress(OSError):
        return (home / "palace.db").stat().st_ino
    return None
