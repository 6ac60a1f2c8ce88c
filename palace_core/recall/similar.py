"""Lookalikes of a text. Unlike recall, this is fit for the write path: it loads no model."""

from contextlib import suppress
from dataclasses import replace
from heapq import nlargest

from palace_core import checks, limits
from palace_core.engine import Engine
from palace_core.errors import UnavailableError
from palace_core.model import Memory
from palace_core.recall.nomination import Nominator
from palace_core.recall.pool import compare
from palace_core.recall.question import Question, read_question
from palace_core.store import Query

_FEW = 12
_ONE_EMBEDDING = 0.1
"""Seconds. An idle model needs a few thousandths."""


def similar(engine: Engine, text: object, allowed: Query) -> dict[Memory, float | None]:
    text = checks.repaired(checks.text("text", text, limits.QUERY_CHARACTERS))
    allowed = replace(allowed, searchable=True)
    # Listing a few is quicker than asking the indexes.
    serials = set(engine.store.serials(replace(allowed, limit=_FEW + 1)))
    if not serials:
        return {}
    question = _with_vector(engine, read_question(text, engine.now()), text)
    if len(serials) > _FEW:
        nominator = Nominator(engine, allowed, [])
        scores = nominator.by_words(question, _FEW).scores
        serials = set(nlargest(2 * _FEW, scores, key=scores.__getitem__))
        if question.vector is not None:
            serials |= nominator.by_vector(question, _FEW)
    cosines: dict[int, float] = {}
    if engine.vectors and question.vector is not None:
        encoded = engine.store.vectors(engine.vectors.model.name, serials)
        likeness = compare(encoded, question.vector, engine.vectors.centre())
        cosines = {serial: cosine for serial, (cosine, _) in likeness.items()}
        if len(serials) > 3 * _FEW:  # a lagging index nominates all that it has not seen
            serials = {*nlargest(_FEW, cosines, key=cosines.__getitem__), *scores}
    found = engine.store.memories(replace(allowed, serials=serials, order="newest"))
    return {memory: cosines.get(memory.serial) for memory in found}


def _with_vector(engine: Engine, question: Question, text: str) -> Question:
    if engine.vectors and engine.vectors.is_at_hand:
        with suppress(TimeoutError, UnavailableError):
            return replace(question, vector=engine.vectors.ask(text).result(_ONE_EMBEDDING))
    return question
