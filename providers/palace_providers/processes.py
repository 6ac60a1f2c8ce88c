"""Runs a program to its end, and leaves none of its processes behind."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress


def run(
    command: Sequence[str],
    variables: Mapping[str, str],
    timeout: float,
    *,
    given: str = "",
    folder: str | None = None,
) -> subprocess.CompletedProcess[str]:
    """`variables` are added to the environment. Raises `subprocess.TimeoutExpired`."""
    from tempfile import TemporaryFile  # every command loads this module, and few run it

    # Files, as a pipe that a grandchild holds open would never end.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(given.encode("utf-8", "replace"))
        stdin.seek(0)
        child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env={**os.environ, **variables},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

        def end() -> None:
            _kill_tree(child.pid)
            child.wait()

        atexit.register(end)  # a background thread is not unwound at the exit
        try:
            code = child.wait(timeout)
        finally:
            end()
            atexit.unregister(end)
        stdout.seek(0)
        stderr.seek(0)
        out, err = (file.read().decode("utf-8", "replace") for file in (stdout, stderr))
        return subprocess.CompletedProcess(command, code, out, err)


def _kill_tree(pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)
