"""A model's files: in a folder, or in Hugging Face's cache, to which they are downloaded once."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from palace_core import InvalidInputError, UnavailableError
from palace_core.plugin import boundary
from palace_providers.models.checksums import PINS, Pin, checksum, is_damaged

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
CHECKPOINT = "model.safetensors"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_HUB_TIMEOUT = 5
"""Seconds for the hub's first answer, unless HF_HUB_ETAG_TIMEOUT says otherwise."""
_SAMPLE_BYTES = 65_536


class ModelFiles:
    """The files of the model `name`, which is OWNER/NAME or a folder."""

    def __init__(self, name: str, weights: str | None = None, extras: Sequence[str] = ()) -> None:
        """`extras` are small files to fetch if the model has them."""
        self.name = name
        self._weights = weights
        self._extras = extras
        self._pin = PINS.get(name, Pin("main", {}))
        path = Path(os.path.expanduser(name))  # noqa: PTH111 - which never raises
        self._own_folder = path if path.is_absolute() else None
        if self._own_folder is None and not _REPOSITORY.fullmatch(name):
            raise InvalidInputError(
                f"No plugin provides the model {name!r}. Write OWNER/NAME for one on Hugging Face, "
                'PROVIDER:NAME, the whole path of a folder, or "none".'
            )

    def check_folder(self) -> None:
        if (folder := self._own_folder) and not self.are_present():
            raise InvalidInputError(
                f"{folder} is not a model's folder. It needs {TOKENIZER}, and {self._wanted}."
            )

    @property
    def identity(self) -> str:
        """A folder is known by its content, so it may move, and another model may take its path."""
        if self._own_folder is None or (weights := self.weights()) is None:
            return self.name
        size, digest = weights.stat().st_size, hashlib.sha256()
        with weights.open("rb") as file:
            for place in range(8):
                file.seek(size * place // 8)
                digest.update(file.read(_SAMPLE_BYTES))
        return f"{self._own_folder.name}@{digest.hexdigest()[:8]}"

    @property
    def remedy(self) -> str:
        if self._own_folder:
            return f"Check the files in {self._own_folder}."
        return f"Delete {self._repository}, then run `palace reindex` to download them again."

    def find(self, file: str) -> Path | None:
        folders = [self._own_folder] if self._own_folder else [self._snapshot(self._pin.revision)]
        if file in self._pin.checksums:  # the same bytes may be here from another revision
            folders.append(self._snapshot("main"))
        return next((folder / file for folder in folders if (folder / file).is_file()), None)

    def damage(self, files: Sequence[str] = ()) -> str | None:
        """Names the first file that is not as published, among `files` or else those in use."""
        if self._own_folder:
            return None
        for file in files or self._in_use():
            if self._is_damaged(file):
                return f"The file {file} of {self.name} is damaged."
        return None

    def checksum(self) -> str | None:
        """Of a folder, for which nobody has published one."""
        if self._own_folder is None:
            return None
        return " ".join(checksum(path) for path in (self.weights(), self.find(TOKENIZER)) if path)

    def _in_use(self) -> Iterator[str]:
        yield from (TOKENIZER, *self._extras)  # first, as the choice of weights reads one of these
        if weights := next(filter(self.find, self._choices()), None):
            yield from (weights, f"{weights}_data")

    def _is_damaged(self, file: str) -> bool:
        path = self.find(file)
        return path is not None and is_damaged(path, self._pin.checksums.get(file))

    def weights(self) -> Path | None:
        return next(filter(None, map(self.find, self._choices())), None)

    def read(self, file: str) -> Any:
        """A JSON file's content, or an empty mapping if there is no such file."""
        path = self.find(file)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except (OSError, ValueError) as error:
            raise UnavailableError(f"The model's {file} is damaged. {self.remedy}") from error

    def are_present(self) -> bool:
        return bool(self.find(TOKENIZER) and self.weights())

    def is_settled(self, file: str) -> bool:
        """It is here, or the model has none. Another program may have fetched only some files."""
        return bool(self._own_folder or self.find(file) or self._absence(file).exists())

    def download(self, files: Sequence[str] = ()) -> None:
        """`files`, or else all that are needed. One that is here and sound is not fetched again."""
        if self._own_folder:
            raise UnavailableError(f"The model's files are missing. {self.remedy}")
        with boundary() as fault:  # the errors depend on which HTTP client the hub uses
            for file in files:
                self._fetch(file)
            if not files:
                self._download()
        if isinstance(fault.error, UnavailableError):
            raise fault.error
        if fault:
            cause = getattr(fault.error, "strerror", None) or type(fault.error).__name__
            if _status(fault.error) in (401, 403, 404):
                cause = "there is no such model, or it needs HF_TOKEN"
            raise UnavailableError(
                f"{self.name} could not be downloaded from Hugging Face ({cause}). "
                "Run `palace reindex` to try again."
            ) from fault.error
        if damage := self.damage(files):
            raise UnavailableError(f"{damage} It arrived so. {self.remedy}")

    def _download(self) -> None:
        if not self._fetch(TOKENIZER):
            raise UnavailableError(f"Hugging Face has no model {self.name} with a {TOKENIZER}.")
        absent = [file for file in self._extras if not self._fetch(file)]
        weights = next(filter(self._fetch, self._choices()), None)
        if weights is None:
            raise UnavailableError(
                f"{self.name} does not have {self._wanted}. Name its ONNX file in embedding.file, "
                f"or choose it as sentence-transformers:{self.name}."
            )
        if weights.endswith("model.onnx"):  # a large one keeps its numbers beside it
            self._fetch(f"{weights}_data")
        for file in absent:  # as the hub's client does, though not behind every mirror
            self._absence(file).parent.mkdir(parents=True, exist_ok=True)
            self._absence(file).touch()

    def _fetch(self, file: str) -> bool:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.errors import HfHubHTTPError

        # One quick question first, as a download retries an unreachable hub for minutes.
        timeout = float(os.environ.get("HF_HUB_ETAG_TIMEOUT") or _HUB_TIMEOUT)
        revision = self._pin.revision
        try:
            get_hf_file_metadata(hf_hub_url(self.name, file, revision=revision), timeout=timeout)
        except HfHubHTTPError as error:
            if _status(error) == 404:
                return False
            raise
        again = self._is_damaged(file)
        hf_hub_download(
            self.name, file, revision=revision, cache_dir=_cache(), force_download=again
        )
        return True

    def _choices(self) -> Sequence[str]:
        """The quickest first: a BERT checkpoint is run with int8 weights."""
        if self._weights:
            return [self._weights]
        match self.read(CONFIG):
            case {"model_type": "bert", "hidden_act": "gelu"} as config:
                if config.get("position_embedding_type", "absolute") == "absolute":
                    return [*_WEIGHTS[:2], CHECKPOINT, *_WEIGHTS[2:]]
        return _WEIGHTS

    @property
    def _wanted(self) -> str:
        return self._weights or f"model.onnx or a BERT's {CHECKPOINT}"

    @property
    def _repository(self) -> Path:
        return _cache() / f"models--{self.name.replace('/', '--')}"

    def _commit(self, revision: str) -> str:
        with suppress(OSError, ValueError):
            return (self._repository / "refs" / revision).read_text(encoding="ascii").strip()
        return revision

    def _snapshot(self, revision: str) -> Path:
        return self._repository / "snapshots" / self._commit(revision)

    def _absence(self, file: str) -> Path:
        return self._repository / ".no_exist" / self._commit(self._pin.revision) / file


def assets_folder() -> Path:
    """For what Palace derives from a model's files."""
    return _hub_folder("assets", "HF_ASSETS_CACHE") / "palace"


def _cache() -> Path:
    return _hub_folder("hub", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")


def _hub_folder(name: str, *variables: str) -> Path:
    """As huggingface_hub finds it. Importing that to ask takes longer than loading a model."""
    given = os.environ.get
    home = given("HF_HOME") or f"{given('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = next(filter(None, map(given, variables)), f"{home}/{name}")
    return Path(os.path.expandvars(os.path.expanduser(folder)))  # noqa: PTH111


def _status(error: object) -> object:
    return getattr(getattr(error, "response", None), "status_code", None)
