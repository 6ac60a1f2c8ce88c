"""Embedding models and rerankers behind an HTTP API. Each is used only if a setting names it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from palace_core import InvalidInputError, UnavailableError
from palace_core.plugin import Config, Embedder, OutageError, Reranker, hookimpl
from palace_providers.models.api import Api, Endpoint
from palace_providers.models.profiles import Profile, ProfiledEmbedder

if TYPE_CHECKING:
    from palace_core.plugin import Floats

_TEXTS_A_REQUEST = 32
"""So that the widest vectors, written out as JSON, stay within the limit on a reply."""
_LEAST_CHANCE = 1e-9
_MINIMAX_BAD_INPUT = (1026, 1027, 1042, 2013)
"""Sensitive content, invisible characters and invalid parameters."""


class _Embeddings(ProfiledEmbedder):
    """OpenAI's Embeddings API."""

    batch_size = _TEXTS_A_REQUEST

    def __init__(self, config: Config, vendor: str, model: str) -> None:
        self._endpoint = Endpoint(config, "embedding_api", vendor, model)
        super().__init__(self._endpoint.name, model, config.table("embedding", Profile))

    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Floats:
        import numpy as np

        prefix = self._profile.prefix(as_queries) or ""
        # A blank text is refused by most, and would hold up every text after it.
        sent = [prefix + (text if text.strip() else ".") for text in texts]
        rows: list[Any] = []
        for start in range(0, len(sent), _TEXTS_A_REQUEST):
            rows += self._ask(sent[start : start + _TEXTS_A_REQUEST], as_queries)
        try:
            return np.array(rows, np.float32)
        except (TypeError, ValueError):
            raise UnavailableError("Its reply held no vectors of one length.") from None

    def _ask(self, texts: list[str], as_queries: bool, **options: str) -> list[Any]:
        reply = self._endpoint.post("/embeddings", input=texts, encoding_format="float", **options)
        return _in_order(reply, "data", "embedding", len(texts))


class _NvidiaEmbeddings(_Embeddings):
    def _ask(self, texts: list[str], as_queries: bool, **options: str) -> list[Any]:
        kind = "query" if as_queries else "passage"
        return super()._ask(texts, as_queries, input_type=kind, truncate="END")


class _MiniMaxEmbeddings(_Embeddings):
    def _ask(self, texts: list[str], as_queries: bool, **options: str) -> list[Any]:
        match self._endpoint.post("/embeddings", texts=texts, type="query" if as_queries else "db"):
            # It reports a failure with the status 200.
            case {"base_resp": {"status_code": int(code), "status_msg": str(said)}} if code:
                kind = UnavailableError if code in _MINIMAX_BAD_INPUT else OutageError
                raise kind(f"MiniMax answered {code}: {self._endpoint.redacted(said)}")
            case {"vectors": list(vectors)} if len(vectors) == len(texts):
                return vectors
        raise UnavailableError("Its reply did not hold one vector for each text.")


class _Rerank(Reranker):
    """Cohere's Rerank API, which Jina, vLLM and llama.cpp also serve."""

    def __init__(self, config: Config, vendor: str, model: str) -> None:
        self._endpoint = Endpoint(config, "rerank_api", vendor, model)
        self.name = self._endpoint.name

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        reply = self._endpoint.post("/rerank", query=query, documents=texts, top_n=len(texts))
        scores = _numbers(_in_order(reply, "results", "relevance_score", len(texts)))
        if not all(0 <= score <= 1 for score in scores):  # some servers give log-odds already
            return scores
        return [math.log(max(p, _LEAST_CHANCE) / max(1 - p, _LEAST_CHANCE)) for p in scores]


class _NvidiaRanking(_Rerank):
    def __init__(self, config: Config, vendor: str, model: str) -> None:
        if not config.table("rerank_api", Api).url:
            raise InvalidInputError("Set rerank_api.url to the NIM, like http://localhost:8000/v1.")
        super().__init__(config, vendor, model)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        passages = [{"text": text} for text in texts]
        reply = self._endpoint.post(
            "/ranking", query={"text": query}, passages=passages, truncate="END"
        )
        return _numbers(_in_order(reply, "rankings", "logit", len(texts)))


def _in_order(reply: Any, rows: str, value: str, count: int) -> list[Any]:
    """An API may answer in any order, and says by `index` which text each row is for."""
    try:
        found = {row.get("index", place): row[value] for place, row in enumerate(reply[rows])}
        return [found[place] for place in range(count)]
    except (AttributeError, KeyError, TypeError):
        raise UnavailableError(f"Its reply did not hold one {value} for each text.") from None


def _numbers(values: list[Any]) -> list[float]:
    if not all(isinstance(value, int | float) for value in values):
        raise UnavailableError("Its reply held a score that is not a number.")
    return values


_EMBEDDERS = {
    "lmstudio": _Embeddings,
    "minimax": _MiniMaxEmbeddings,
    "nvidia": _NvidiaEmbeddings,
    "ollama": _Embeddings,
    "openai": _Embeddings,
}
_RERANKERS = {"cohere": _Rerank, "nvidia": _NvidiaRanking}


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("embedding_api", Api)
    register("rerank_api", Api)


@hookimpl
def register_models(
    register: Callable[[str, Callable[[str], Embedder]], None], config: Config
) -> None:
    for vendor, kind in _EMBEDDERS.items():
        register(vendor, partial(kind, config, vendor))


@hookimpl
def register_rerankers(
    register: Callable[[str, Callable[[str], Reranker]], None], config: Config
) -> None:
    for vendor, kind in _RERANKERS.items():
        register(vendor, partial(kind, config, vendor))
