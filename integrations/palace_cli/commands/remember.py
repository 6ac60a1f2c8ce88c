"""The commands that write a memory."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import click

from palace_cli.errors import fail
from palace_cli.memories import short_id
from palace_cli.opening import changing, project_scope
from palace_cli.options import json_option, text_of
from palace_cli.output import note, say, say_json

if TYPE_CHECKING:
    from palace_core import Receipt

_VERBS = {"stored": "Stored", "duplicate": "Already stored as", "quarantined": "Quarantined"}


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--scope", metavar="SCOPE", help="Where it belongs, as projects/billing.")
@click.option("--kind", help="Such as decision. By default note.")
@click.option("--key", help="Make it the newest revision of this key.")
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat for several.")
@click.option("--tier", help="working, episodic, semantic or procedural.")
@click.option("--importance", type=float, help="From 0 to 1. By default 0.5.")
@click.option("--speaker", help="Who said it.")
@click.option("--session", help="The conversation that it is part of.")
@click.option("--source", help="Where it came from.")
@click.option("--at", metavar="DATE", help="When it happened, as 2025-03-14. By default now.")
@click.option("--supersedes", metavar="ID", help="The memory that it replaces.")
@click.option("--external-id", help="Your own id, which then decides what is a duplicate.")
@click.option("--data", metavar="JSON", help="A JSON object to keep with it.")
@json_option
def remember(words: tuple[str, ...], as_json: bool, **details: Any) -> None:
    """Store a text, word for word.

    A TEXT of - is read from standard input. Secrets in it are redacted.
    """
    text = text_of(words)
    if details["data"] is not None:
        details["data"] = _parsed(details["data"])
    with changing() as palace:
        if details["supersedes"] is not None:
            details["supersedes"] = palace.resolve(details["supersedes"])
        project = project_scope(palace) if details["scope"] is None else None
        details["scope"] = project or details["scope"]
        _report(palace.remember(text, **details), as_json)
        if project:
            note(f'It is in {project}, as this project has a store. --scope "" writes outside it.')


@click.command()
@click.argument("id")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@json_option
def correct(id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Reword a memory, or a line of the profile.

    The new wording takes its place and its date. The old one stays in its history.
    """
    with changing() as palace:
        _report(palace.correct(palace.resolve(id), text_of(words)), as_json)


@click.command()
@click.argument("key")
@click.argument("revision", type=int)
@click.option("--scope", metavar="SCOPE", help="The key's scope.")
@click.option("--kind", default="note", show_default=True, help="The key's kind.")
@json_option
def rollback(key: str, revision: int, scope: str | None, kind: str, as_json: bool) -> None:
    """Make an earlier revision of a key the current one.

    It is written again as the newest, so the history stays whole.
    """
    with changing() as palace:
        _report(palace.rollback(kind, key, revision, scope=scope), as_json)


def _parsed(data: str) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        fail(f"""--data is not usable JSON: {error}. Write it like '{{"team": "web"}}'.""")


def _report(receipt: Receipt, as_json: bool) -> None:
    memory = receipt.memory
    messages = dict.fromkeys(finding.message for finding in receipt.findings)
    if as_json:
        say_json(receipt.to_dict())
    if memory is None:
        fail(f"Nothing was stored. {' '.join(messages)}")
    if not as_json:
        revision = f", revision {memory.revision} of {memory.key}" if memory.revision else ""
        say(f"{_VERBS[receipt.outcome]} ", short_id(memory.id), revision)
    for message in messages:
        note(message)
    if memory.state == "quarantined":
        note(f"To release it: palace review approve {short_id(memory.id).text}")
