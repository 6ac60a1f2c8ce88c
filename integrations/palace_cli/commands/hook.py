"""The command that a coding agent's hooks run. The group sees to it that it always exits 0."""

import click

from palace_cli.opening import held_warnings
from palace_cli.output import note
from palace_hosts.hooks_client import HOSTS, MOST_BYTES, HookCall

_TOO_LARGE = (
    f"Palace: this hook's input is too large, at over {MOST_BYTES // 2**20} MiB, and was not "
    "stored. Use `palace ingest` for a long text."
)


@click.command()
@click.argument("host", metavar="HOST", type=click.Choice(HOSTS))
@click.option("--event", "named", metavar="NAME", help="The event, if the input does not name it.")
@click.pass_context
def hook(ctx: click.Context, host: str, named: str | None) -> None:
    """Answer a coding agent's hook, with its event on standard input.

    HOST is claude-code, codex, copilot, cursor, gemini or opencode. It always exits 0. A failure
    goes to standard error, and shows in `palace status`.
    """
    home = ctx.find_root().params["home"]
    call = ctx.obj or HookCall(home, host, named)
    if call.is_answered:
        return

    from palace_hosts.hooks_adapters import ADAPTERS, encoded, read_event
    from palace_hosts.hooks_detached import detach
    from palace_hosts.hooks_events import HookEvent

    def reply(name: str, context: str, line: str) -> None:
        call.replies.write(encoded(ADAPTERS[host].output(name, context, line)))
        call.replies.flush()

    if call.input is None:
        from palace_hosts.hooks_answers import record_refusal

        note(_TOO_LARGE)
        reply(named or "", "", _TOO_LARGE)
        with held_warnings():
            record_refusal(home, host, _TOO_LARGE)
        return
    own_name, event = read_event(host, named, call.input)
    if event is None:
        return
    name = event.hook_event_name
    if name == "SessionEnd":  # the host allows about as long as it takes to open the store
        detach(home, host, HookEvent(name, event.session_id, event.cwd, event.transcript_path))
        return

    from palace_hosts.hooks import Delivery
    from palace_hosts.hooks_answers import LEAVING_WORK, answer

    with held_warnings():
        again = None if call.told is None else Delivery(call.began, told=call.told)
        answered = answer(home, host, event, again)
        reply(own_name, answered.context, answered.line)
        for failure in answered.failures:
            note(failure)
    if name in LEAVING_WORK:
        detach(home, host)
