"""Any model that sentence-transformers can run, on a GPU if there is one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from palace_core import InvalidInputError, UnavailableError
from palace_core.plugin import Config, Embedder, boundary, finished_before_exit, hookimpl
from palace_providers.models.files import ModelFiles
from palace_providers.models.profiles import Profile, ProfiledEmbedder

if TYPE_CHECKING:
    from palace_core.plugin import Floats

_PROVIDER = "sentence-transformers"
_CHECKED = ("tokenizer.json", "model.safetensors", "pytorch_model.bin")


class TorchEmbedder(ProfiledEmbedder):
    """A sentence model on PyTorch, loaded when it is first asked."""

    batch_size = 32

    def __init__(self, name: str, settings: Profile) -> None:
        if find_spec("sentence_transformers") is None:
            raise InvalidInputError(
                f"{name} needs sentence-transformers. In Palace's folder, run: "
                f'pip install ".[{_PROVIDER}]"'
            )
        self._source = os.path.expanduser(name)  # noqa: PTH111 - which never raises
        self._files = ModelFiles(name)
        self._model: Any = None
        super().__init__(f"{_PROVIDER}:{name}", name, settings)

    def is_installed(self) -> bool:
        weights = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
        settled = map(self._files.is_settled, ("modules.json", "tokenizer_config.json"))
        return any(map(self._files.find, weights)) and all(settled)

    def install(self) -> None:
        if damaged := [file for file in _CHECKED if self._files.damage([file])]:
            self._files.download(damaged)
        self._load(offline=False)
        if damage := self.damage():
            raise UnavailableError(f"{damage} {self._files.remedy}")

    def damage(self) -> str | None:
        return self._files.damage(_CHECKED)

    @finished_before_exit()
    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Floats:
        if self._model is None:
            self._load(offline=True)
        encode = self._model.encode_query if as_queries else self._model.encode_document
        vectors: Floats = encode(
            list(texts), prompt=self._profile.prefix(as_queries), show_progress_bar=False
        )
        return vectors

    def _load(self, offline: bool) -> None:
        with boundary() as fault:
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(self._source, local_files_only=offline)
            model.max_seq_length = self._profile.max_tokens or model.max_seq_length
            self._model = model
        if fault:
            raise UnavailableError(f"{self.name} could not be loaded: {fault}") from fault.error


@hookimpl
def register_models(
    register: Callable[[str, Callable[[str], Embedder]], None], config: Config
) -> None:
    register(_PROVIDER, lambda name: TorchEmbedder(name, config.table("embedding", Profile)))
