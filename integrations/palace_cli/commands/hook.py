"""The command that a coding agent's hooks run. The group sees to it that it always exits 0."""

import os
import threading

import click

from palace_cli.opening import held_warnings
from palace_cli.output import note

_LAST_RESORT_SECONDS = 20
"""For a plugin that hangs, or an input that never ends. Palace's own waits are far shorter."""
_MOST_BYTES = 8 * 2**20
"""Storing more would take longer than a host waits."""
_TOO_LARGE = (
    f"Palace: this hook's input is too large, at over {_MOST_BYTES // 2**20} MiB, and was not "
    "stored. Use `palace ingest` for a long text."
)
_LEAVING_WORK = ("SessionStart", "Stop", "PreCompact")
_HOSTS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")


@click.command()
@click.argument("host", metavar="HOST", type=click.Choice(_HOSTS))
@click.option("--event", "named", metavar="NAME", help="The event, if the input does not name it.")
@click.pass_context
def hook(ctx: click.Context, host: str, named: str | None) -> None:
    """Answer a coding agent's hook, with its event on standard input.

    HOST is claude-code, codex, copilot, cursor, gemini or opencode. It always exits 0. A failure
    goes to standard error, and shows in `palace status`.
    """
    from palace_hosts.hooks_adapters import ADAPTERS, encoded
    from palace_hosts.hooks_detached import detach
    from palace_hosts.hooks_events import HookEvent
    from palace_hosts.stdio import claim_stdio
    from palace_providers.json_fields import parsed, string

    watchdog = threading.Timer(_LAST_RESORT_SECONDS, _give_up)
    watchdog.daemon = True
    watchdog.start()
    requests, replies = claim_stdio()
    raw = requests.read(_MOST_BYTES + 1)
    while requests.read(_MOST_BYTES):  # or the host's write would fail
        pass
    if os.environ.get("PALACE_NO_HOOKS"):
        return
    home = ctx.find_root().params["home"]
    if len(raw) > _MOST_BYTES:
        from palace_hosts.hooks_answers import record_refusal

        note(_TOO_LARGE)
        replies.write(encoded(ADAPTERS[host].output(named or "", "", _TOO_LARGE)))
        replies.flush()
        with held_warnings():
            record_refusal(home, host, _TOO_LARGE)
        return
    given = parsed(raw.decode("utf-8", "replace")) or {}
    if named and given:
        given["hook_event_name"] = named
    event = ADAPTERS[host].event(given)
    if event is None:
        return
    name = event.hook_event_name
    if name == "SessionEnd":  # the host allows about as long as it takes to open the store
        detach(home, host, HookEvent(name, event.session_id, event.cwd, event.transcript_path))
        return

    from palace_hosts.hooks_answers import answer

    with held_warnings():
        answered = answer(home, host, event)
        own_name = string(given.get("hook_event_name"))
        replies.write(encoded(ADAPTERS[host].output(own_name, answered.context, answered.line)))
        replies.flush()
        for failure in answered.failures:
            note(failure)
    if name in _LEAVING_WORK:
        detach(home, host)


def _give_up() -> None:
    try:
        os.write(2, b"palace hook gave up, as its input or a plugin kept it waiting.\n")
    finally:
        os._exit(0)
