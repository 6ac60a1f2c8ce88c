"""Changes one value in `config.toml`, and leaves the rest as its owner wrote it."""

import os
import re
import tomllib
from collections.abc import MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from palace_core import InvalidInputError, NotAllowedError
from palace_core.plugin import decode, explained, write_atomically


def put(table: MutableMapping[str, Any], keys: Sequence[str], value: object) -> None:
    """None takes the key out, and with it each table that this leaves empty."""
    key, *deeper = keys
    if deeper and isinstance(table.get(key), MutableMapping):
        put(table[key], deeper, value)
        if value is None and not table[key]:
            del table[key]
    elif value is not None:
        for step in reversed(deeper):
            value = {step: value}
        table[key] = value
    elif not deeper and key in table:
        del table[key]


def save(path: Path, keys: Sequence[str], value: object) -> None:
    with explained("change", path):
        target = path.resolve()  # a link into a folder of dotfiles stays a link
        exists = target.exists()
        if exists and not os.access(target, os.W_OK):
            raise NotAllowedError(f"{path} is read-only. Make it writable to change a setting.")
        raw = target.read_bytes() if exists else b""
        old = decode(raw)
        new = _edited(old, keys, value)
        if new is None:
            raise InvalidInputError(
                f"Cannot write that value of {'.'.join(keys)} into {path}. Edit the file yourself."
            )
        if new != old:
            write_atomically(target, new.replace("\n", "\r\n" if b"\r" in raw else "\n").encode())


def _edited(text: str, keys: Sequence[str], value: object) -> str | None:
    """None unless it reads back as meant."""
    wanted = tomllib.loads(text)
    put(wanted, keys, value)
    for edit in (_above_the_tables, _in_place):
        with suppress(TOMLKitError, ValueError):
            edited = edit(text, keys, value)
            if tomllib.loads(edited.encode().decode()) == wanted:
                return edited
    return None


def _above_the_tables(text: str, keys: Sequence[str], value: object) -> str:
    """A new top-level key, which tomlkit would put between the first table and its comment."""
    table = re.search(r"^(?:[ \t]*(?:#.*)?\n)*[ \t]*\[", text, re.MULTILINE)
    if not table or len(keys) > 1 or value is None:
        return text
    return text[: table.start()] + tomlkit.dumps({keys[0]: value}) + text[table.start() :]


def _in_place(text: str, keys: Sequence[str], value: object) -> str:
    document = tomlkit.parse(text)
    put(document, keys, value)
    return document.as_string()
