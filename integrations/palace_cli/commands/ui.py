"""Serves the local page."""

import os
import signal
import sys
from contextlib import suppress

import click

from palace_cli.options import json_option
from palace_cli.output import is_terminal, note, say, say_json


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8766, or else a free one.")
@click.option(
    "--open/--no-open", "opens", default=None, help="Start a browser. By default, from a terminal."
)
@json_option
@click.pass_context
def ui(ctx: click.Context, port: int | None, opens: bool | None, as_json: bool) -> None:
    """See what your agents know and are told, and tidy it, in a browser.

    The page is served on 127.0.0.1 only, at an address that holds this launch's token.
    """
    import webbrowser
    from threading import Thread

    from palace_core import Palace
    from palace_web.server import listen

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        Palace.open(ctx.find_root().params["home"]) as palace,
        listen(palace, port) as server,
    ):
        server.catalogue.relations()  # reads the store now, so that no view has to
        palace.conversation().warm_up()
        if as_json:
            say_json({"url": server.url})
        else:
            say(server.url)
            note("Whoever has this address can read and change your memory. Ctrl+C stops the page.")
        if _has_a_screen() if opens is None else opens:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[server.single_use_url()], daemon=True).start()
        server.serve_forever()


def _has_a_screen() -> bool:
    """Without one, Python would start a text browser in the terminal."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return is_terminal(sys.stdout) and (has_display or sys.platform in ("darwin", "win32"))
