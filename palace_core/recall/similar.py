"""Lookalikes of a text. Unlike recall, this is fit for the write path: it loads no model."""

from contextlib import suppress
from dataclasses import replace
from heapq import nlargest

from palace_core import checks, limits
from palace_core.embedding.codec import Floats
from palace_core.errors import UnavailableError
from palace_core.model import Memory
from palace_core.recall.nomination import Nominator
from palace_core.recall.pool import compare
from palace_core.recall.retriever import Retriever
from palace_core.store import Query

_ONE_EMBEDDING = 0.1
"""Seconds. An idle model needs a few thousandths."""


def similar(
    retriever: Retriever, text: object, allowed: Query, k: int, vector: Floats | None
) -> dict[Memory, float | None]:
    text = checks.repaired(checks.text("text", text, limits.QUERY_CHARACTERS))
    allowed = allowed.but(searchable=True)
    # Listing a few is quicker than asking the indexes.
    serials = set(retriever.store.serials(allowed.but(limit=k + 1)))
    if not serials:
        return {}
    question = retriever.read(text)
    question = replace(question, vector=_at_hand(retriever, text) if vector is None else vector)
    if len(serials) > k:
        nominator = Nominator(retriever, allowed, [])
        scores = nominator.by_words(question, k).scores
        serials = set(nlargest(2 * k, scores, key=scores.__getitem__))
        if question.vector is not None:
            serials |= nominator.by_vector(question, k)
    cosines: dict[int, float] = {}
    if retriever.vectors and question.vector is not None:
        encoded = retriever.store.vectors(retriever.vectors.model.name, serials)
        likeness = compare(encoded, question.vector, None)
        cosines = {serial: cosine for serial, (cosine, _) in likeness.items()}
        if len(serials) > 3 * k:  # a lagging index nominates all that it has not seen
            serials = {*nlargest(k, cosines, key=cosines.__getitem__), *scores}
    found = retriever.store.memories(allowed.but(serials=serials, order="newest"))
    return {memory: cosines.get(memory.serial) for memory in found}


def _at_hand(retriever: Retriever, text: str) -> Floats | None:
    if retriever.vectors and retriever.vectors.is_at_hand:
        with suppress(TimeoutError, UnavailableError):
            return retriever.vectors.ask(text).result(_ONE_EMBEDDING)
    return None
