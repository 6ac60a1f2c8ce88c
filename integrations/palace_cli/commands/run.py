"""Starting a coding agent with its memory."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
from click.exceptions import Exit

from palace_cli.opening import held_warnings, home_folder
from palace_cli.output import note

_CANNOT_RUN, _NOT_FOUND = 126, 127


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("program", metavar="AGENT")
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def run(ctx: click.Context, program: str, arguments: tuple[str, ...]) -> None:
    """Start an agent with the wake-up context, and capture what was said.

    AGENT is claude or codex. Any other command finds the context in the file that
    PALACE_CONTEXT_FILE names, and is not captured.
    """
    import shutil

    from palace_core import Caller
    from palace_core.plugin import scratch_folder
    from palace_hosts import running
    from palace_hosts.hooks import MOST_TOKENS, WOKEN, Hook, open_store
    from palace_hosts.hooks_detached import detach

    if (executable := shutil.which(program)) is None:
        note(f"There is no command {program!r}. Install it, or give its path.")
        raise Exit(_NOT_FOUND)
    home = ctx.find_root().params["home"]
    agent = running.AGENTS.get(Path(program).stem.lower())
    context, variables = "", {WOKEN: ""}
    with _carrying_on("It starts without memory"), open_store(home) as palace:
        caller = Caller(host=agent.host if agent else "run", folder=Path.cwd())
        context = palace.conversation(caller).start(
            min(palace.settings.wake_up_budget, MOST_TOKENS)
        )
        variables["PALACE_HOME"] = str(palace.home)

    before = agent.sizes() if agent else {}
    with ExitStack() as stack:
        file, waking, context = Path(os.devnull), context, ""
        if waking:
            with _carrying_on("It starts without memory"):
                written = stack.enter_context(scratch_folder(home_folder())) / "context.md"
                written.write_text(waking, encoding="utf-8")
                file, context = written, waking
        variables[running.CONTEXT_FILE] = str(file)
        words = list(arguments)
        if agent and context:
            with _carrying_on("The wake-up context was not added"):
                words = stack.enter_context(agent.with_context(agent.folder, file, arguments))
                variables[WOKEN] = agent.host
        try:
            code = running.run([executable, *words], variables)
        except OSError as error:
            note(f"Cannot start {executable}: {error.strerror}. Check that it runs by itself.")
            raise Exit(_CANNOT_RUN) from error
        with _carrying_on("The settings that you changed in this run were not kept"):
            stack.close()

    if agent:
        with _carrying_on("Nothing was captured"), open_store(home) as palace:
            for ending in agent.endings(before, arguments):
                ended = Hook(palace, agent.host, ending)
                ended.answer()
                for failure in ended.failures:
                    note(failure)
            detach(home, agent.host)
    raise Exit(code)


@contextmanager
def _carrying_on(consequence: str) -> Iterator[None]:
    """Neither the agent nor its exit code may depend on the store."""
    from palace_core import PalaceError

    try:
        with held_warnings():
            yield
    except (PalaceError, OSError) as error:
        note(f"{consequence}: {error}")
