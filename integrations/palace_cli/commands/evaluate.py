"""Measures recall on a labelled set."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from palace_cli import completing
from palace_cli.opening import download_timeout, held_warnings, home_folder, user_settings
from palace_cli.options import json_option
from palace_cli.output import Span, counted, note, say, say_json
from palace_cli.progress import progress_bar

if TYPE_CHECKING:
    from palace_providers.evaluation.scoring import Evaluation, Figures
    from palace_providers.evaluation.trend import Entry

_COLUMNS = ("questions", "recall@5", "recall@10", "MRR", "p50 ms", "p95 ms")
_RECENT = 5


@click.command("eval")
@click.argument("file", shell_complete=completing.paths)
@click.option("--no-model", is_flag=True, help="Recall by keywords alone.")
@click.option("--history", is_flag=True, help="Show every earlier result, and measure nothing.")
@json_option
def evaluate(file: str, no_model: bool, history: bool, as_json: bool) -> None:
    """Measure recall on a file of labelled questions.

    It uses your settings, and scratch stores rather than yours. Each result is kept, and shown
    beside the earlier ones for that file.
    """
    from palace_core import StoreError
    from palace_core.plugin import Config
    from palace_core.settings import NO_MODEL
    from palace_providers.evaluation import scoring, trend

    settings = asdict(user_settings()) | download_timeout()
    del settings["database_url"], settings["background"]
    home = home_folder()
    if no_model:
        settings["embedding_model"] = NO_MODEL
    model = str(settings["embedding_model"])
    if not (no_model or Config(home, {}).is_set("embedding_model")):
        del settings["embedding_model"]  # so that it moves for other languages, as a store would
    histories = scoring.read_histories(Path(file))
    if history:
        entries = trend.earlier(home, Path(file), histories)
        if as_json:
            say_json(_as_json(entries))
        elif entries:
            _say_trend(entries, len(entries))
        else:
            note("This file has not been evaluated yet.")
        return
    with held_warnings():
        with progress_bar("Evaluating") as advance:
            result = scoring.evaluate(histories, advance, **settings)
        entries = [trend.entry_for(Path(file), histories, model, result.overall)]
        try:
            entries[:0] = trend.earlier(home, Path(file), histories)
            trend.record(home, entries[-1])
        except StoreError as error:
            note(f"This result was not kept. {error}")
        if as_json:
            say_json(result.to_dict() | {"history": _as_json(entries)})
        else:
            _say_table(result)
            if len(entries) > 1:
                say()
                _say_trend(entries, _RECENT)
        if result.unanswerable:
            questions = counted(result.unanswerable, "question", "questions")
            note(f"Left out: {questions} with no evidence.")
        for message in result.notes:
            note(message)


def _say_table(result: Evaluation) -> None:
    rows = [
        ("kind", _COLUMNS, "dim"),
        *((kind, _cells(figures), "") for kind, figures in result.by_kind.items()),
        ("overall", _cells(result.overall), "bold"),
    ]
    width = max(len(name) for name, _, _ in rows)
    for name, cells, style in rows:
        padded = (cell.rjust(max(len(c), 5)) for cell, c in zip(cells, _COLUMNS, strict=True))
        say(Span("  ".join((name.ljust(width), *padded)), style))


def _say_trend(entries: list[Entry], most: int) -> None:
    zone = user_settings().zone
    rows: list[tuple[str, ...]] = [("when", *_COLUMNS, "change@10", "model")]
    for before, entry in list(zip([None, *entries], entries, strict=False))[-most:]:
        when = f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M}"
        rows.append((when, *_cells(entry.overall), _change(before, entry), entry.model))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, (when, *cells, model) in enumerate(rows):
        padded = map(str.rjust, cells, widths[1:])
        say(Span("  ".join((when.ljust(widths[0]), *padded, model)), "" if number else "dim"))


def _change(before: Entry | None, entry: Entry) -> str:
    if before is None:
        return "-"
    if before.digest != entry.digest:
        return "edited"
    return f"{entry.overall.recall_at_10 - before.overall.recall_at_10:+z.3f}"


def _as_json(entries: list[Entry]) -> list[object]:
    return [entry.model_dump(mode="json") for entry in entries]


def _cells(figures: Figures) -> tuple[str, ...]:
    shares = (f"{each:.3f}" for each in (figures.recall_at_5, figures.recall_at_10, figures.mrr))
    return (str(figures.questions), *shares, f"{figures.p50_ms:.1f}", f"{figures.p95_ms:.1f}")
