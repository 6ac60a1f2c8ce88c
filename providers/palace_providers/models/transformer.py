"""A tokenizer and a transformer, loaded once in a process and run on the CPU by onnxruntime."""

import ctypes
import json
import os
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from palace_core import UnavailableError
from palace_core.plugin import finished_before_exit
from palace_providers.models.bert import Array, Bert
from palace_providers.models.files import CONFIG, TOKENIZER, ModelFiles


class Transformer:
    """A loaded model. Calling it with a text, or a pair, gives the model's output."""

    @finished_before_exit()
    def __init__(self, weights: Path, vocabulary: Path, config: Path | None, tokens: int) -> None:
        self._bert: Bert | None = None
        if config and weights.suffix == ".safetensors":
            self._bert = Bert(weights, json.loads(config.read_bytes()), _session)
        else:
            self._session = _session(str(weights))
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        # Last, so that it fills the memory that loading the weights has freed.
        self.tokenizer = _tokenizer(vocabulary, tokens)
        _return_freed_memory()

    @finished_before_exit()
    def __call__(self, text: str, second: str | None = None) -> Array:
        """One at a time: a batch is no faster, and its padding would change int8 results."""
        if second is None:
            encoded = self.tokenizer.encode(text)
        elif hasattr(self.tokenizer, "no_padding"):  # before tokenizers 1.0
            encoded = self.tokenizer.encode(text, second)
        else:
            encoded = self.tokenizer.encode((text, second))
        ids, types = np.array(encoded.ids, np.int64), np.array(encoded.type_ids, np.int64)
        if self._bert:
            return self._bert(ids, types)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": types,
            "position_ids": np.arange(len(ids), dtype=np.int64),
        }
        if strange := [name for name in self._inputs if name not in known]:
            raise UnavailableError(f"The model wants {strange[0]}, so it is not a text encoder.")
        inputs = {name: known[name][None] for name in self._inputs}
        result: Array = self._session.run([self._output], inputs)[0][0]
        return result


_loaded = lru_cache(maxsize=2)(Transformer)  # an embedder and a reranker


def load(files: ModelFiles, max_tokens: int) -> Transformer:
    if damage := files.damage():
        raise UnavailableError(f"{damage} {files.remedy}")
    weights, vocabulary = files.weights(), files.find(TOKENIZER)
    if weights is None or vocabulary is None:
        raise UnavailableError(f"The model's files are missing. {files.remedy}")
    config = files.read(CONFIG)
    reserved = 0 if config.get("model_type") == "bert" else 2  # as RoBERTa and MPNet do
    if positions := config.get("max_position_embeddings"):
        max_tokens = min(max_tokens, int(positions) - reserved)
    try:
        return _loaded(weights, vocabulary, files.find(CONFIG), max_tokens)
    except UnavailableError:
        raise
    except Exception as error:  # both libraries raise bare Exceptions
        raise UnavailableError(f"The model's files are damaged. {files.remedy}") from error


def _session(model: str | bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = min(4, os.cpu_count() or 1)
    # Spinning threads would take the cores that the host and the keyword search need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _return_freed_memory() -> None:
    """glibc keeps what loading has freed, some 10 MiB, for this thread, which has no use for it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


def _tokenizer(vocabulary: Path, max_tokens: int) -> Any:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(vocabulary))
    if hasattr(tokenizer, "no_padding"):  # before tokenizers 1.0
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        return tokenizer
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_tokens)
    return tokenizer.compile()
