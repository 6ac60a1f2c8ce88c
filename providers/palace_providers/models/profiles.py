"""How a sentence model wants to be used: what is known of its family, under the user's settings."""

import hashlib
import json
import re
from dataclasses import replace
from typing import Any, Literal

from palace_core.plugin import Embedder, SettingsTable, setting

MINILM = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Pooling = Literal["mean", "cls", "last", "max"]

# Not compiled here: wide ranges take milliseconds, and every command imports this.
_LATIN_WORD = r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+"
# Two characters of Chinese or Japanese make about a word.
_OTHER_WORD = r"[\u3040-\u9fff]{1,2}|[^\W\d_\x00-\u024f\u1e00-\u1eff\u3040-\u9fff]+"

_SEARCH = "Represent this sentence for searching relevant passages: "
_START = r"^(text-embedding-)?"  # LM Studio puts this before a model's own name
_FAMILIES: dict[str, dict[str, Any]] = {
    rf"{_START}(all-minilm|all-mpnet|multi-qa-|ms-?marco-|e5-)|-en\b": {"english_only": True},
    r"(^|-)e5-(small|base|large)(?!.*instruct)": {
        "query_prefix": "query: ",
        "document_prefix": "passage: ",
        "floor": 0.78,
    },
    r"^bge-(small|base|large|m3)": {"pooling": "cls"},
    rf"{_START}(bge-.*-en\b|mxbai-embed-large)": {"query_prefix": _SEARCH},
    rf"{_START}nomic-embed-text": {
        "query_prefix": "search_query: ",
        "document_prefix": "search_document: ",
    },
}
"""What a model's own files leave unsaid, by the last part of its name."""


class Profile(SettingsTable):
    """The table `[embedding]`. What is unset comes from the model's family, or its own files."""

    file: str | None = setting(None, "Which of the model's ONNX files to run.")
    pooling: Pooling | None = setting(None, "How tokens become one vector.")
    query_prefix: str | None = setting(None, "Put before each query.")
    document_prefix: str | None = setting(None, "Put before each stored text.")
    max_tokens: int | None = setting(None, "Where a text is cut off.", ge=8, le=32_768)
    floor: float | None = setting(
        None, "The cosine below which a text is not about the query.", ge=0, le=1
    )
    english_only: bool | None = setting(
        None, "Whether queries in other scripts are left to keywords."
    )

    def of(self, model: str) -> "Profile":
        own = re.split(r"[/\\]", model.rstrip("/\\"))[-1].lower()
        known: dict[str, Any] = {}
        for pattern, facts in _FAMILIES.items():
            known |= facts if re.search(pattern, own) else {}
        if model == MINILM:  # so that it needs no files but its weights and its vocabulary
            known |= {"file": "onnx/model_quantized.onnx", "pooling": "mean", "max_tokens": 256}
        return replace(self, **{key: known[key] for key in known if getattr(self, key) is None})

    def label(self, name: str, model: str) -> str:
        """The name to keep vectors under. It changes with any setting that changes them."""
        used = self.of(model)._shaping()
        # Under that id's bare name, stores hold vectors that were made with no prefix.
        is_bare = "text-embedding-nomic" in model.lower()
        if used == (Profile() if is_bare else Profile().of(model))._shaping():
            return name
        return f"{name}#{hashlib.sha256(used.encode()).hexdigest()[:8]}"

    def _shaping(self) -> str:
        keys = ("file", "pooling", "document_prefix", "max_tokens")
        values = {key: getattr(self, key) for key in keys}
        return json.dumps(values, ensure_ascii=False, separators=(",", ":"))

    def prefix(self, as_query: bool) -> str | None:
        return self.query_prefix if as_query else self.document_prefix

    def coverage(self, text: str) -> float:
        """On other scripts, a model that was trained on English does more harm than good."""
        if not self.english_only or text.isascii():
            return 1.0
        latin, other = len(re.findall(_LATIN_WORD, text)), len(re.findall(_OTHER_WORD, text))
        return latin / (latin + other) if other else 1.0


class ProfiledEmbedder(Embedder):
    """An embedder that is used as its profile says. `name` is its name under default settings."""

    def __init__(self, name: str, model: str, settings: Profile) -> None:
        self.name, self._profile = settings.label(name, model), settings.of(model)
        if self._profile.floor is not None:
            self.floor = self._profile.floor

    def coverage(self, text: str) -> float:
        return self._profile.coverage(text)
