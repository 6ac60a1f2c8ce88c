"""Serves an MCP host."""

import gc
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from palace_cli import completing
from palace_cli.errors import fail


@click.command()
@click.option(
    "--tools",
    "sets",
    metavar="SET",
    multiple=True,
    help="Add a set of tools, or all.",
    shell_complete=completing.tool_sets,
)
@click.option("--project", metavar="NAME", help="By default, the git repository that it runs in.")
@click.option("--agent", metavar="NAME", help="The role that the model plays.")
@click.option("--http", is_flag=True, help="Serve over HTTP. The options below are for that.")
@click.option("--host", metavar="ADDRESS", help="Where to listen. By default 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8765. 0 takes a free one.")
@click.option(
    "--allow-host", "allowed_hosts", metavar="NAME", multiple=True, help="A name that clients use."
)
@click.option("--max-body", type=click.IntRange(1), help="Bytes in a request. By default 1 MiB.")
@click.option("--rate", type=click.IntRange(1), help="A token's requests a minute. By default 600.")
@click.pass_context
def mcp(
    ctx: click.Context,
    /,
    sets: tuple[str, ...],
    project: str | None,
    agent: str | None,
    http: bool,
    **limits: Any,
) -> None:
    """Serve memory to an MCP host, on standard input and output or over HTTP."""
    if find_spec("mcp") is None:
        fail('The MCP SDK is not installed. In a checkout of Palace, run: pip install ".[mcp]"')
    home = ctx.find_root().params["home"]
    limits = {name: value for name, value in limits.items() if value not in (None, ())}
    if http:
        _over_http(home, sets, project, agent, limits)
    elif limits:
        raise click.UsageError("--host, --port, --allow-host, --max-body and --rate need --http.")
    else:
        _on_stdio(home, sets, project, agent)


def _over_http(
    home: str | None,
    sets: tuple[str, ...],
    project: str | None,
    agent: str | None,
    given: dict[str, Any],
) -> None:
    from palace_core import Caller, Palace
    from palace_mcp.limits import Limits
    from palace_mcp.logs import logging_to_stderr
    from palace_mcp.serving import serve_http

    limits = Limits(**given)
    with logging_to_stderr(), Palace.open(home) as palace:
        serve_http(palace, Caller(host="mcp", project=project, agent=agent), sets, limits)


def _on_stdio(
    home: str | None, sets: tuple[str, ...], project: str | None, agent: str | None
) -> None:
    from palace_hosts.stdio import claim_stdio

    # The SDK's own guard would begin only after the plugins have loaded, and end before they exit.
    requests, replies = claim_stdio()

    from palace_core import Caller, Palace, installed_tools
    from palace_core.plugin import LazyPalace
    from palace_mcp.connection import Connection

    tools = installed_tools(sets, home)
    caller = Caller(host="mcp", project=project, agent=agent, folder=_project_folder())
    # Python would wait for the read of standard input. Whatever was answered is on disk already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with closing(LazyPalace(lambda: Palace.open(home))) as palace:
        connection = Connection(palace, caller, sets)
        with _uncollected():
            # This imports pydantic, which two threads must not import at once.
            _ = [tool.input_schema for tool in tools]
            # The SDK is most of the start-up, and much of a model loads without holding the GIL.
            connection.warm_up(upkeep=False)
            from palace_mcp.server import build_server, serve_stdio
        serve_stdio(build_server(connection, tools), requests, replies)


@contextmanager
def _uncollected() -> Iterator[None]:
    """What is made meanwhile lasts as long as the process, so no collection need look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _project_folder() -> Path | None:
    """Desktop hosts start their servers anywhere, so only a repository is taken for a project."""
    from palace_core.plugin import repository_of

    with suppress(OSError):  # the folder has been removed
        if repository_of(Path.cwd()):
            return Path.cwd()
    return None
