"""Any number of distinct memories, made from the sentences of the labelled sets.

The sequence is seeded, and a shorter one is the start of a longer one, so they share vectors.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from typing import Any

import numpy as np

from benchmarks.palaces import Embed
from benchmarks.vector_cache import Floats
from palace_providers.evaluation.scoring import History

NARROW_SCOPE = "projects/narrow"
"""It holds every hundredth session."""
SESSION = 20
VARIANTS = 10
"""A synthetic store has this many memories for each real vector."""

_WORDS = range(4, 31)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_START = datetime(2022, 1, 1, tzinfo=UTC)
_NOISE = 0.6
"""Its length, added to a vector of length 1. The result has a cosine of 0.86 to that vector."""

Item = dict[str, Any]
Sentence = tuple[str, str | None]
"""With its speaker."""


def real(histories: Sequence[History]) -> Iterator[Item]:
    return _placed(_sessions(histories))


def synthetic(histories: Sequence[History], size: int) -> Iterator[Item]:
    """A tenth of `size` texts, over and over, each time with another number at the end."""
    sessions = list(islice(_sessions(histories), -(-size // (VARIANTS * SESSION))))
    numbered = (
        [(f"{text} #{variant}", speaker) for text, speaker in session]
        for variant in count()
        for session in sessions
    )
    return _placed(numbered)


def with_noise(embed: Embed) -> Embed:
    """For synthetic texts: the real vector of the text without its number, moved at random."""
    chance = np.random.default_rng(0)

    def moved(texts: Sequence[str]) -> Floats:
        vectors = embed([text.rpartition(" #")[0] or text for text in texts])
        noise = chance.standard_normal(vectors.shape, np.float32)
        noise *= _NOISE / vectors.shape[1] ** 0.5
        result: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) + noise
        return result

    return moved


def _placed(sessions: Iterator[list[Sentence]]) -> Iterator[Item]:
    chance = random.Random(1)
    for number, session in enumerate(sessions):
        at = _START + timedelta(days=chance.uniform(0, 3 * 365))
        scope = NARROW_SCOPE if number % 100 == 0 else f"projects/p{number % 9}"
        shared = {"kind": "turn", "session": f"s{number}", "scope": scope, "at": at}
        yield from ({"text": text, "speaker": speaker, **shared} for text, speaker in session)


def _sessions(histories: Sequence[History]) -> Iterator[list[Sentence]]:
    """Each draws on one real session. A sentence stands alone once, and after that in pairs."""
    sources = _sources(histories)
    # By the root, so that long model-written sessions do not crowd out the short ones.
    weights = [len(source) ** 0.5 for source in sources]
    chance, seen = random.Random(0), set[str]()
    session: list[Sentence] = []
    fruitless = count()
    while next(fruitless) < 1000:
        source = chance.choices(sources, weights)[0]
        for text, speaker in chance.choices(source, k=2 * SESSION):
            if _plain(text) in seen:
                text = f"{text} {chance.choice(source)[0]}"
            if _plain(text) not in seen and len(session) < SESSION:
                seen.add(_plain(text))
                session.append((text, speaker))
        if len(session) == SESSION:
            yield session
            session, fruitless = [], count()
    raise SystemExit(f"These sets have sentences for only {len(seen):,} distinct texts.")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _sources(histories: Sequence[History]) -> list[list[Sentence]]:
    sources = defaultdict(list)
    for number, history in enumerate(histories):
        for memory in history.memories:
            for part in _SENTENCE_END.split(memory.text):
                if len(words := part.split()) in _WORDS and len(part) <= 200:
                    sources[number, memory.session].append((" ".join(words), memory.speaker))
    return list(sources.values())
