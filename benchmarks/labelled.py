"""The labelled sets, and the texts and questions that timed runs draw from them."""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.places import DATASETS
from palace_core import PalaceError
from palace_providers.evaluation.scoring import History, read_histories

SETS = {"locomo": "LoCoMo", "beam": "BEAM", "docs": "docs"}


def add_options(parser: argparse.ArgumentParser) -> None:
    for name, title in SETS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"the {title} set")


def read_sets(options: argparse.Namespace) -> dict[str, list[History]]:
    """LoCoMo is needed. The others are read if they are named, or lie in the usual folder."""
    sets = {}
    for name in SETS:
        path = getattr(options, name) or DATASETS / f"{name}.jsonl"
        if getattr(options, name) or path.exists():
            try:
                sets[name] = read_histories(path)
            except PalaceError as error:
                raise SystemExit(str(error)) from error
    if not sets.get("locomo"):
        raise SystemExit("Give --locomo FILE: data/locomo10.json of snap-research/locomo will do.")
    return sets


def questions_of(histories: Sequence[History]) -> list[str]:
    """Each once, in a seeded order."""
    distinct = {q.text.casefold().strip(): q.text for h in histories for q in h.questions}
    return random.Random(0).sample(sorted(distinct.values()), len(distinct))


def turns_of(histories: Sequence[History], size: int) -> list[dict[str, Any]]:
    """The real turns, and if they are too few, more of the same length, spliced from two each."""
    return list(islice(_turns(histories), size))


def _turns(histories: Sequence[History]) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    for lap in count():
        for number, history in enumerate(histories):
            for memory in history.memories:
                text = memory.text
                if lap:
                    own, other = text.split(), chance.choice(history.memories).text.split()
                    text = " ".join(own[: len(own) // 2] + other[len(other) // 2 :])
                name = f"{lap}-{number}"
                own_ids = {"id": f"{name}-{memory.id}", "session": f"{name}-{memory.session}"}
                yield memory.model_dump() | own_ids | {"text": text}
