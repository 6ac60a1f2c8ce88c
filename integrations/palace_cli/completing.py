"""What the shell offers for an argument. Nothing here opens the store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Names = Callable[[Path], Iterable[str]]

paths = click.Path().shell_complete
folders = click.Path(file_okay=False).shell_complete


@contextmanager
def quietly() -> Iterator[None]:
    """A fault offers nothing, since a message would land in the line that is being typed."""
    import logging

    from palace_core import PalaceError

    log, sink = logging.getLogger("palace"), logging.NullHandler()
    log.addHandler(sink)
    try:
        with suppress(PalaceError, OSError):
            yield
    finally:
        log.removeHandler(sink)


def offer(names: Names, ctx: click.Context, begun: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from palace_core.plugin import find_home

    with quietly():
        found = names(find_home(ctx.find_root().params.get("home")))
        return [CompletionItem(name) for name in sorted(found) if name.startswith(begun)]
    return []


def _completer(
    names: Names,
) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    return lambda ctx, _, begun: offer(names, ctx, begun)


def tool_sets_in(home: Path) -> set[str]:
    from palace_core import installed_tools

    return {tool.toolset for tool in installed_tools("all", home)}


@_completer
def tool_sets(home: Path) -> Iterable[str]:
    return {"all", *tool_sets_in(home)}


@_completer
def hosts(home: Path) -> Iterable[str]:
    from palace_hosts.installing import known_hosts

    return known_hosts(home)


@_completer
def settings(home: Path) -> Iterable[str]:
    from palace_providers.configuring.catalogue import Catalogue

    return [setting.name for setting in Catalogue.of(home).reference()]
