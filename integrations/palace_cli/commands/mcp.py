"""Serves an MCP host, or applications over HTTP."""

import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from palace_cli import completing
from palace_cli.errors import fail
from palace_cli.opening import home_folder

_OPTIONS = (
    click.option(
        "--tools",
        "sets",
        metavar="SET",
        multiple=True,
        help="Add a set of MCP tools, or all.",
        shell_complete=completing.tool_sets,
    ),
    click.option(
        "--project", metavar="NAME", help="MCP's. On stdio, by default the git repository."
    ),
    click.option("--agent", metavar="NAME", help="The role that an MCP client's model plays."),
    click.option("--host", metavar="ADDRESS", help="Where to listen. By default 127.0.0.1."),
    click.option(
        "--port", type=click.IntRange(0, 65535), help="By default 8765. 0 takes a free one."
    ),
    click.option(
        "--allow-host",
        "allowed_hosts",
        metavar="NAME",
        multiple=True,
        help="A name that clients use.",
    ),
    click.option(
        "--max-body", type=click.IntRange(1), help="Bytes in a request. By default 1 MiB."
    ),
    click.option(
        "--rate",
        type=click.IntRange(1),
        help="A token's requests a minute. By default 600, and 60,000 for an app.",
    ),
)


def _options(command: Callable[..., None]) -> Callable[..., None]:
    return reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


@click.command()
@_options
def serve(sets: tuple[str, ...], project: str | None, agent: str | None, **given: Any) -> None:
    """Serve memory over HTTP: a JSON API for applications, and MCP."""
    _require("mcp", "fastapi", "prometheus_client")

    from palace_core import Caller, Palace
    from palace_core.plugin import LazyPalace
    from palace_hosts.hooks_server import HookServer
    from palace_server.app import build_app
    from palace_server.limits import Limits
    from palace_server.logs import logging_to_stderr
    from palace_server.metrics import Metrics
    from palace_server.serving import serve_http

    home, limits, metrics = home_folder(), Limits(**_chosen(given)), Metrics()
    with (
        logging_to_stderr(),
        closing(LazyPalace(lambda: Palace.open(home, plugins=[metrics]))) as palace,
        closing(HookServer(home, palace)),
    ):
        caller = Caller(host="mcp", project=project, agent=agent)
        serve_http(palace(), build_app(palace(), caller, sets, limits, metrics), limits)


@click.command()
@click.option("--http", is_flag=True, help="The same as `palace serve`.")
@_options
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
    if http:
        ctx.invoke(serve, sets=sets, project=project, agent=agent, **limits)
    elif _chosen(limits):
        raise click.UsageError("--host, --port, --allow-host, --max-body and --rate need --http.")
    else:
        _require("mcp")
        _on_stdio(ctx.find_root().params["home"], sets, project, agent)


def _chosen(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _require(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        fail(f'{missing[0]} is not installed. In a checkout of Palace, run: pip install ".[mcp]"')


def _on_stdio(
    home: str | None, sets: tuple[str, ...], project: str | None, agent: str | None
) -> None:
    from palace_hosts.stdio import claim_stdio

    # The SDK's own guard would begin only after the plugins have loaded, and end before they exit.
    requests, replies = claim_stdio()

    from palace_core import Caller, Palace, installed_tools
    from palace_core.plugin import LazyPalace
    from palace_hosts.hooks_server import HookServer
    from palace_mcp.connection import Connection

    tools = installed_tools(sets, home)
    caller = Caller(host="mcp", project=project, agent=agent, folder=_project_folder())
    # Python would wait for the read of standard input. Whatever was answered is on disk already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with closing(LazyPalace(lambda: Palace.open(home))) as palace, ExitStack() as stack:
        connection = Connection(palace, caller, sets)
        with _uncollected():
            # This imports pydantic, which two threads must not import at once.
            _ = [tool.input_schema for tool in tools]
            stack.callback(HookServer(home_folder(), palace).close)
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
