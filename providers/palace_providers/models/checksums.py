"""What a model's files should hold, and whether they do."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from palace_providers.models.profiles import MINILM, MULTILINGUAL


class Pin(NamedTuple):
    """A model's revision on the hub, and the checksum of each of its files there."""

    revision: str
    checksums: dict[str, str]


PINS = {
    MINILM: Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "tokenizer.json": "c17ed520ed8438736732a54957a69306b8822215",
            "onnx/model_quantized.onnx": (
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
            ),
        },
    ),
    MULTILINGUAL: Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "1_Pooling/config.json": "d1514c3162bbe87b343f565fadc62e6c06f04f03",
            "config.json": "c06d5b49495f044e6380e68a60538be17a6bd5d1",
            "config_sentence_transformers.json": "b974b349cb2d419ada11181750a733ff82f291ad",
            "modules.json": "f7640f94e81bb7f4f04daf1668850b38763a13d9",
            "sentence_bert_config.json": "5fd10429389515d3e5cccdeda08cae5fea1ae82e",
            "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": Pin(
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        {
            "config.json": "88bc4f74b33a2073abc9a66cb532b889448ac3ed",
            "tokenizer.json": "688882a79f44442ddc1f60d70334a7ff5df0fb47",
            "model.safetensors": "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        },
    ),
}
"""The default models. As on the hub, a checksum is git's SHA-1, or for a large file its SHA-256."""

_SHA1_LENGTH = 40
_CHECKSUM = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def is_damaged(path: Path, pinned: str | None) -> bool:
    """The hub's cache links each file to a blob that is named by its checksum."""
    expected = pinned or (path.readlink().name if path.is_symlink() else "")
    if not _CHECKSUM.fullmatch(expected):
        return False
    return checksum(path, as_git=len(expected) == _SHA1_LENGTH) != expected


def checksum(path: Path, *, as_git: bool = False) -> str:
    stat = path.stat()
    return _checksum(path, as_git, stat.st_size, (stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(maxsize=32)  # so a process reads a file once, unless it changes
def _checksum(path: Path, as_git: bool, size: int, times: tuple[int, int]) -> str:
    digest = hashlib.sha1(b"blob %d\0" % size) if as_git else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
