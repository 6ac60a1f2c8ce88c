"""Sentence models and cross-encoders from Hugging Face or a folder, run by onnxruntime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from palace_core import UnavailableError
from palace_core.plugin import Config, Embedder, Reranker, hookimpl
from palace_providers.models.files import CONFIG, ModelFiles
from palace_providers.models.profiles import MINILM, Profile, ProfiledEmbedder
from palace_providers.parallel import CORES, parallel_map

if TYPE_CHECKING:
    from palace_core.plugin import Floats
    from palace_providers.models.transformer import Transformer

__all__ = ["MINILM", "OnnxEmbedder", "OnnxReranker"]

_POOLING = "1_Pooling/config.json"
_LENGTH = "sentence_bert_config.json"
_PROMPTS = "config_sentence_transformers.json"
_MODULES = "modules.json"
_MAX_TOKENS = 512
_MAX_PAIR_TOKENS = 256
_POOLINGS = {
    "cls": ("cls", "cls_token"),
    "last": ("lasttoken", "lasttoken"),
    "max": ("max", "max_tokens"),
}
"""What sentence-transformers calls each: as its `pooling_mode`, and in the older flags."""


class OnnxEmbedder(ProfiledEmbedder):
    """A sentence model on onnxruntime, which gives one vector for each text."""

    batch_size = 4 * CORES

    def __init__(self, name: str, settings: Profile | None = None) -> None:
        settings = settings or Profile()
        extras = () if name == MINILM else (CONFIG, _POOLING, _LENGTH, _PROMPTS, _MODULES)
        self.files = ModelFiles(name, settings.of(name).file, extras)
        self.files.check_folder()
        super().__init__(self.files.identity, name, settings)

    def is_installed(self) -> bool:
        knows_pooling = bool(self._profile.pooling) or self.files.is_settled(_POOLING)
        return knows_pooling and self.files.are_present()

    def install(self) -> None:
        self.files.download()

    def damage(self) -> str | None:
        return self.files.damage()

    def checksum(self) -> str | None:
        return self.files.checksum()

    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Floats:
        import numpy as np

        prefix = self._profile.prefix(as_queries)
        if prefix is None:
            prefix = self._prompts[as_queries]
        inputs = [prefix + text for text in texts]
        # Sharing one short text between cores gains little, as they mostly wait for each other.
        states = (
            map(self.transformer, inputs) if as_queries else parallel_map(self.transformer, inputs)
        )
        return np.stack([self._pooled(each) for each in states])

    @cached_property
    def transformer(self) -> Transformer:
        from palace_providers.models.transformer import load

        wanted = self._profile.max_tokens or self.files.read(_LENGTH).get("max_seq_length")
        return load(self.files, wanted or _MAX_TOKENS)

    @cached_property
    def _prompts(self) -> dict[bool, str]:
        prompts = self.files.read(_PROMPTS).get("prompts") or {}
        document = prompts.get("document") or prompts.get("passage") or ""
        return {True: prompts.get("query") or "", False: document}

    @cached_property
    def _pooling(self) -> str:
        if any(module["type"].endswith("Dense") for module in self.files.read(_MODULES)):
            raise UnavailableError(
                "The model has a layer after its pooling, which these weights lack. "
                f"Choose it as sentence-transformers:{self.files.name}."
            )
        own = self.files.read(_POOLING)
        named = (
            pooling
            for pooling, (mode, flag) in _POOLINGS.items()
            if own.get("pooling_mode") == mode or own.get(f"pooling_mode_{flag}")
        )
        return self._profile.pooling or next(named, "mean")

    def _pooled(self, states: Floats) -> Floats:
        if states.ndim == 1:
            if len(states) <= 2:
                raise UnavailableError(f"{self.files.name} is a reranker, not a sentence model.")
            return states
        rows = {"cls": states[:1], "last": states[-1:]}.get(self._pooling, states)
        pooled: Floats = rows.max(axis=0) if self._pooling == "max" else rows.mean(axis=0)
        return pooled


class OnnxReranker(Reranker):
    """A cross-encoder on onnxruntime, which scores a query and a text together."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.files = ModelFiles(name, extras=[CONFIG])
        self.files.check_folder()
        self._profile = Profile().of(name)

    def is_installed(self) -> bool:
        return self.files.are_present()

    def install(self) -> None:
        self.files.download()

    def damage(self) -> str | None:
        return self.files.damage()

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        from palace_providers.models.transformer import load

        transformer = load(self.files, _MAX_PAIR_TOKENS)
        scores = []
        for text in texts:
            logits = transformer(query, text)
            if logits.shape not in ((1,), (2,)):
                raise UnavailableError(f"{self.name} is not a cross-encoder.")
            scores.append(float(logits[0] if len(logits) == 1 else logits[1] - logits[0]))
        return scores

    def coverage(self, text: str) -> float:
        return self._profile.coverage(text)


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("embedding", Profile)


@hookimpl
def register_models(
    register: Callable[[str, Callable[[str], Embedder]], None], config: Config
) -> None:
    def make(name: str) -> OnnxEmbedder:
        return OnnxEmbedder(name, config.table("embedding", Profile))

    register("onnx", make)
    register("", make)


@hookimpl
def register_rerankers(register: Callable[[str, Callable[[str], Reranker]], None]) -> None:
    register("onnx", OnnxReranker)
    register("", OnnxReranker)
