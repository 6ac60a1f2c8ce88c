"""Opens the palace that a command works on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from palace_cli.output import already_told, note

if TYPE_CHECKING:
    from palace_core import Memory, Palace, Settings

_DOWNLOAD_WAIT = 3600
_SHARE = 1
"""Seconds that a change spends on indexes and systems."""


def home_folder() -> Path:
    """The one given with --home, or else the default."""
    from palace_core.plugin import find_home

    return find_home(click.get_current_context().find_root().params["home"])


@contextmanager
def opened(**settings: Any) -> Iterator[Palace]:
    from palace_core import Palace

    with held_warnings(), Palace.open(home_folder(), background=False, **settings) as palace:
        yield palace


@contextmanager
def changing(**settings: Any) -> Iterator[Palace]:
    """Afterwards it does a share of the upkeep, without the model."""
    from palace_core import StoreError

    with opened(**settings) as palace:
        yield palace
        with suppress(StoreError):  # the change is on disk, and the upkeep stays due
            palace.catch_up(timeout=_SHARE, embed=False)


def project_scope(palace: Palace) -> str | None:
    """The scope of the project that the command runs in, if its own store is trusted."""
    store = palace.project_store(_working_folder(palace))
    if store and not store.is_trusted:
        note(f"{store.folder} is ignored. If you trust where it came from, run: palace trust")
    return store.scope if store else None


def here(palace: Palace) -> Palace:
    """The palace, with that project's store beside it."""
    return palace.beside(".") if project_scope(palace) else palace


def _working_folder(palace: Palace) -> Path:
    try:
        return Path.cwd()
    except OSError:  # it has been removed, and so is in no project
        return Path(palace.home.anchor)


def user_settings() -> Settings:
    """Read without opening the store, or creating it."""
    from palace_core.plugin import Config

    return Config(home_folder(), {}).settings


def download_timeout() -> dict[str, float]:
    """Settings under which the model's download can finish, unless the user has set a limit."""
    from palace_core import Settings
    from palace_core.plugin import Config
    from palace_core.settings import Editor

    origin = Editor(Config(home_folder(), {})).origin("", Settings, "model_wait")
    return {"model_wait": _DOWNLOAD_WAIT} if origin == "default" else {}


def resolve_all(palace: Palace, prefixes: Iterable[str]) -> list[str]:
    """Whole ids, each once. Call it first, so that one wrong id changes nothing."""
    return list(dict.fromkeys(map(palace.resolve, prefixes)))


def change_all(palace: Palace, change: Callable[[str], Memory], ids: Iterable[str]) -> list[Memory]:
    """All of them, or if one cannot be changed, none."""
    with palace.transaction():
        return [change(id) for id in resolve_all(palace, ids)]


@contextmanager
def tracebacks_shown() -> Iterator[None]:
    log, printer = logging.getLogger("palace"), logging.StreamHandler()
    printer.addFilter(lambda record: bool(record.exc_info))
    level = log.level
    log.setLevel(logging.DEBUG)
    log.addHandler(printer)
    try:
        yield
    finally:
        log.removeHandler(printer)
        log.setLevel(level)


def note_if_empty(palace: Palace) -> None:
    """A mistyped --home makes a new store, in which nothing is ever found."""
    from palace_core.plugin import STATES

    if not palace.count(at_most=1, state=STATES):
        note(f"The store in {palace.home} is empty. `palace remember` and `palace ingest` fill it.")


class _Held(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


@contextmanager
def held_warnings() -> Iterator[None]:
    """Keep the log's warnings to the end, then tell those whose cause has not been told."""
    log = logging.getLogger("palace")
    held = _Held()
    log.addHandler(held)
    try:
        yield
    finally:
        log.removeHandler(held)
        for record in held.records:
            cause = record.getMessage().partition(": ")[2].rstrip(".")
            if not (cause and any(cause in told for told in already_told())):
                note(record.getMessage())
