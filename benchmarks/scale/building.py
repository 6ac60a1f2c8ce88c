"""Builds a large store once. A stopped build goes on."""

import hashlib
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.palaces import cached_vectors, embedding_by
from benchmarks.places import CACHE
from benchmarks.scale import corpus
from palace_core import Palace
from palace_core.model import new_id
from palace_providers.evaluation.scoring import History

_STEP = 2000
UNNEEDED = ["secrets", "injection", "validator", "statements"]
"""They read each write, which is not what these stores measure."""


def build(histories: Sequence[History], size: int, synthetic: bool, afresh: bool) -> Path:
    folder = CACHE / f"scale-{size}{'-synthetic' if synthetic else ''}"
    if afresh and folder.exists():
        shutil.rmtree(folder)
    vectors = corpus.with_noise(cached_vectors()) if synthetic else cached_vectors()
    with Palace.open(folder, disabled_plugins=UNNEEDED, **embedding_by(vectors)) as palace:
        stored = palace.count(kind="turn")
        items = corpus.synthetic(histories, size) if synthetic else corpus.real(histories)
        remaining = islice(items, stored, None)
        while stored < size:
            batch = islice(remaining, min(_STEP, size - stored) if stored else 1)
            if synthetic and stored:
                stored = _add_directly(palace, batch, stored)
            else:
                stored += sum(r.outcome == "stored" for r in palace.remember_many(batch))
            _catch_up(palace)
            print(f"{folder.name}: {stored:,}", file=sys.stderr)
        _catch_up(palace)
    return folder


def _add_directly(palace: Palace, items: Iterable[corpus.Item], stored: int) -> int:
    """Rows and events like those of the first real write, without the checks that cost most."""
    view, (first,) = palace.view, palace.list(kind="turn", order="written", limit=1)
    changes = palace.events(first.id)[0].changes
    with palace.transaction():
        for item in items:
            memory = replace(first, id=new_id(), position=stored % corpus.SESSION, **item)
            identity = hashlib.blake2b(memory.text.encode(), digest_size=16).digest()
            view.store.add(memory, view.event("stored", memory, **changes), identity)
            stored += 1
    return stored


def _catch_up(palace: Palace) -> None:
    if not palace.catch_up():
        raise SystemExit(f"{palace.home} cannot be indexed: {palace.status().failures}")
