"""Turns a BERT checkpoint into an int8 ONNX graph, so that it runs without PyTorch."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palace_core.plugin import write_atomically
from palace_providers.models.checksums import checksum
from palace_providers.models.files import assets_folder

Array = NDArray[Any]

_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2"}
_GRAPH_VERSION = 1
"""Raise it when `_encoder` changes, so that graphs in the cache are built again."""
_PEAK = 63
"""Seven bits, as x86 processors without VNNI overflow on eight."""


class Bert:
    """A BERT encoder. It gives each token's state, or with a classifier the logits."""

    def __init__(
        self, weights: Path, config: Mapping[str, Any], open_session: Callable[[bytes], Any]
    ) -> None:
        tensors = _read_safetensors(weights)
        # The vocabulary is most of a multilingual model, so it stays on disk.
        self._words, self._places, self._types = (
            tensors[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        self._head = [
            np.array(tensors[f"{layer}.{part}"], np.float32)
            for layer in ("pooler.dense", "classifier")
            for part in ("weight", "bias")
            if "classifier.weight" in tensors
        ]
        self._session = open_session(_cached_encoder(weights, tensors, config))

    def __call__(self, ids: Array, types: Array) -> Array:
        tokens = self._words[ids].astype(np.float32) + self._places[: len(ids)] + self._types[types]
        states: Array = self._session.run(None, {"tokens": tokens[None]})[0][0]
        if not self._head:
            return states
        pooler, pooler_bias, classifier, bias = self._head
        logits: Array = classifier @ np.tanh(pooler @ states[0] + pooler_bias) + bias
        return logits


def _read_safetensors(path: Path) -> dict[str, Array]:
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("bert."): data[start:][slice(*entry["data_offsets"])]
        .view(_NUMBER_TYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if entry.get("dtype") in _NUMBER_TYPES
    }


def _cached_encoder(
    weights: Path, tensors: Mapping[str, Array], config: Mapping[str, Any]
) -> bytes:
    """Importing onnx takes longer than loading the model. The file ends in its own SHA-256."""
    key = hashlib.sha256(json.dumps([_GRAPH_VERSION, checksum(weights), config]).encode())
    path = assets_folder() / f"{key.hexdigest()}.graph"
    with suppress(OSError):
        graph = path.read_bytes()
        graph, digest = graph[:-32], graph[-32:]
        if hashlib.sha256(graph).digest() == digest:
            return graph
    graph = _encoder(tensors, config)
    with suppress(OSError):  # the cache may be read-only
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, graph + hashlib.sha256(graph).digest())
    return graph


def _encoder(tensors: Mapping[str, Array], config: Mapping[str, Any]) -> bytes:
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def constant(values: Array) -> str:
        values = values if values.dtype == np.int8 else values.astype(np.float32)
        constants.append(numpy_helper.from_array(values, f"constant{len(constants)}"))
        return constants[-1].name

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        domain, _, operator = operator.rpartition(".")
        output = f"node{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def dense(name: str, values: str) -> str:
        weight = tensors[f"{name}.weight"].astype(np.float32)
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-9) / _PEAK
        codes = np.rint(weight / scales[:, None]).astype(np.int8).T
        parts = (codes, scales, np.zeros(len(scales), np.int8), tensors[f"{name}.bias"])
        return node("com.microsoft.DynamicQuantizeMatMul", values, *map(constant, parts))

    def normalised(name: str, values: str) -> str:
        parts = (constant(tensors[f"{name}.LayerNorm.{p}"]) for p in ("weight", "bias"))
        epsilon = float(config.get("layer_norm_eps", 1e-12))
        return node("LayerNormalization", values, *parts, epsilon=epsilon)

    def added(name: str, values: str, to: str) -> str:
        return normalised(name, node("Add", dense(f"{name}.dense", values), to))

    states = normalised("embeddings", "tokens")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        attended = node(
            "com.microsoft.MultiHeadAttention",
            *(dense(f"{layer}.attention.self.{p}", states) for p in ("query", "key", "value")),
            num_heads=config["num_attention_heads"],
        )
        states = added(f"{layer}.attention.output", attended, states)
        wide = node("com.microsoft.Gelu", dense(f"{layer}.intermediate.dense", states))
        states = added(f"{layer}.output", wide, states)
    first, last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("tokens", states)
    )
    graph = helper.make_graph(nodes, "bert", [first], [last], constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return bytes(
        helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString()
    )
