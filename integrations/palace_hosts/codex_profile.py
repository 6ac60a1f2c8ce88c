"""Gives Codex its context in a profile that lasts for one run.

Its only other way in is `-c`, and every account on a machine can read a command line.
"""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError, NotAllowedError
from palace_core.plugin import read_text, write_atomically
from palace_hosts.configs import toml

_KEY = "developer_instructions"
_PROFILE_OPTION = re.compile(r"(?:--profile=|-p=?)(.+)|--profile|-p")
_CHAT_COMMANDS = re.compile("e|exec|review|resume|fork")
_OTHER_COMMANDS = re.compile(
    "agents|(un)?archive|app(-server)?|apply|cloud|completion|debug|delete|doctor|exec-server"
    "|features|help|log(in|out)|mcp(-server)?|migrate-[a-z-]+|plugin|queue|remote-control|sandbox"
    "|update"
)
"""These hold no conversation, and most of them refuse a profile."""


@contextmanager
def with_context(folder: Path, context: Path, arguments: Sequence[str]) -> Iterator[list[str]]:
    """Codex takes one profile, so this one repeats the user's, and their instructions."""
    if not _starts_a_chat(arguments):
        yield list(arguments)
        return
    _refuse_if_overridden(folder, arguments)
    chosen, others = _without_profile(arguments)
    base = folder / "config.toml"
    theirs = folder / f"{chosen}.config.toml" if chosen else base
    own = (toml.read(_text(base)) | toml.read(_text(theirs))).get(_KEY, "")
    instructions = f"{own}\n\n{context.read_text(encoding='utf-8')}".strip()
    written = toml.put(_text(theirs) if chosen else "", (_KEY,), instructions)

    name = f"palace-run-{secrets.token_hex(8)}"
    profile = folder / f"{name}.config.toml"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(profile, written.encode())
    try:
        yield ["--profile", name, *others]
    finally:
        left = _text(profile)
        profile.unlink(missing_ok=True)
        if left and left != written:
            _keep_changes(toml.read(written), toml.read(left), theirs)


def _starts_a_chat(arguments: Sequence[str]) -> bool:
    for argument in arguments:
        if argument == "--" or _CHAT_COMMANDS.fullmatch(argument):
            break
        if _OTHER_COMMANDS.fullmatch(argument):
            return False
    return True


def _refuse_if_overridden(folder: Path, arguments: Sequence[str]) -> None:
    """The command line and a project's settings both outrank a profile."""
    if any(_KEY in each for each in arguments):
        raise NotAllowedError(f"you gave {_KEY}.")
    for place in (Path.cwd(), *Path.cwd().parents):
        file = place / ".codex" / "config.toml"
        with suppress(OSError, InvalidInputError):
            if file.parent.resolve() != folder.resolve() and _KEY in toml.read(_text(file)):
                raise NotAllowedError(f"{file} sets {_KEY}. Run `palace setup codex`, for hooks.")
        if (place / ".git").exists():
            break


def _without_profile(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    for place, argument in enumerate(arguments):
        if argument == "--":
            break
        if found := _PROFILE_OPTION.fullmatch(argument):
            after = list(arguments[place + 1 :])
            if found[1] or after:
                return found[1] or after.pop(0), [*arguments[:place], *after]
    return None, list(arguments)


def _keep_changes(before: Mapping[str, Any], after: Mapping[str, Any], file: Path) -> None:
    """Codex saves choices such as /model in the profile that it runs with."""
    text = _text(file)
    for keys, value in _changes(before, after):
        if keys != (_KEY,):
            text = toml.drop(text, keys) if value is None else toml.put(text, keys, value)
    write_atomically(file.resolve(), text.encode())


def _changes(
    before: Mapping[str, Any], after: Mapping[str, Any]
) -> Iterator[tuple[toml.Keys, object]]:
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if isinstance(new, dict) and isinstance(old, dict | None):
            yield from (((key, *keys), value) for keys, value in _changes(old or {}, new))
        elif old != new:
            yield (key,), new


def _text(file: Path) -> str:
    return read_text(file) if file.exists() else ""
