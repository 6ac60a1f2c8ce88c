"""The state of the store, and rebuilding its indexes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from palace_cli.commands.pause import capture_state
from palace_cli.errors import fail
from palace_cli.memories import moment
from palace_cli.opening import opened
from palace_cli.options import json_option
from palace_cli.output import Span, already_told, counted, say, say_fields, say_json
from palace_cli.progress import catch_up

if TYPE_CHECKING:
    from palace_core import Status


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show which store is in use, what it holds, and what is broken."""
    with opened() as palace:
        status = palace.status()
        already_told().extend(failure.message for failure in status.failures)
        if as_json:
            say_json(status.to_dict())
            return
        say_fields(_summary(status))
        for failure in status.failures:
            when = moment(failure.at, palace.settings.zone)
            say(Span(failure.name, "red"), f" ({when}): {failure.message}", indent=2)


@click.command()
@json_option
def reindex(as_json: bool) -> None:
    """Rebuild the indexes, and make any vectors that are missing.

    If they need the embedding model, it is downloaded, whatever download_models says.
    """
    with opened(download_models=True) as palace:
        palace.reindex(wait=False)
        finished = catch_up(palace, "Indexing")
        refused = [each for each in palace.repairs.symptoms() if each.name == "refused texts"]
        if as_json:
            say_json(palace.status().to_dict())
        elif finished:
            say(f"Indexed {counted(palace.count(history=True))}.")
        if not finished:
            fail("Indexing is not complete. Mend what failed, then run it again.")
        if refused:
            fail(f"{refused[0].message} `palace doctor` lists them.")


def _summary(status: Status) -> list[tuple[str, str]]:
    model = status.model or "none, so recall is by keywords only"
    if status.model and not status.model_installed:
        model += " (not downloaded yet)"
    if status.next_model:
        model += f", until {status.next_model} is downloaded"
    if status.model_reason:
        model += f", as {status.model_reason}"
    behind = (
        f"{name} by {counted(n, 'event', 'events')}" for name, n in status.backlogs.items() if n
    )
    return [
        ("Home", status.home),
        ("Store", f"{status.store} (format {status.format_version})"),
        ("Memories", ", ".join(f"{n:,} {state}" for state, n in status.memories.items()) or "none"),
        ("To review", f"{status.to_review:,}"),
        ("Capture", capture_state(status.paused)),
        ("Model", model),
        ("Chat", ", ".join(filter(None, (status.chat_model, status.chat_usage))) or "none"),
        ("Behind", ", ".join(behind) or "nothing"),
        ("Plugins", f"{len(status.plugins)} loaded"),
        ("Failures", str(len(status.failures) or "none")),
    ]
