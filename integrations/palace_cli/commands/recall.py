"""Asks a question."""

from typing import Any

import click

from palace_cli.errors import fail
from palace_cli.memories import say_hits
from palace_cli.opening import download_timeout, here, note_if_empty, opened
from palace_cli.options import filter_options, json_option, search_options, text_of
from palace_cli.output import note, say_json
from palace_cli.progress import catch_up


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@search_options
@click.option("--deep", is_flag=True, help="Have a reranker read the best hits. Slower.")
@click.option("--why", is_flag=True, help="Show what each signal added to the score.")
@click.option(
    "--tier-weight", metavar="TIER=N", multiple=True, help="Multiply a tier's scores by N."
)
@filter_options
@json_option
def recall(
    words: tuple[str, ...], why: bool, tier_weight: tuple[str, ...], as_json: bool, **search: Any
) -> None:
    """Find the memories that answer a question, best first.

    A QUERY of - is read from standard input.
    """
    query, weights = text_of(words), dict(map(_weight, tier_weight))
    with opened(**download_timeout()) as palace:
        hits = here(palace).recall(query, tier_weights=weights, **search)
        if as_json:
            say_json([hit.to_dict() for hit in hits])
        else:
            say_hits(hits, palace.settings.zone, why=why)
        for message in hits.notes:
            note(message)
        if not hits:
            note_if_empty(palace)
        # A command has no background, in which a longer-lived program would fetch it.
        may_fetch = palace.settings.download_models and "default" in palace.state("models")
        if may_fetch and (status := palace.status()).next_model and not status.failures:
            note(f"Fetching {status.next_model} for later recalls, as {status.model_reason}.")
            catch_up(palace, "Indexing")


def _weight(given: str) -> tuple[str, float]:
    tier, _, weight = given.partition("=")
    try:
        return tier, float(weight)
    except ValueError:
        fail(f"{given!r:.80} is not a tier's weight. Write it like procedural=2.")
