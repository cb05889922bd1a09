"""An ONNX graph for a BERT model that is published only as safetensors.

It is built in memory, with 8-bit matrices: several times faster than the same sums in numpy.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # onnxruntime's own fused operators
# Not 127: without VNNI, x86 adds pairs of products in 16 bits, which the full range overflows.
_LARGEST = 63


class Bert:
    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        if config.get("model_type") != "bert" or config.get("hidden_act", "gelu") != "gelu":
            raise ValueError(f"a {config.get('model_type')} model needs an ONNX file")
        self._config = config
        self._file = _open(weights)
        names = self._file.keys()
        self._prefix = "bert." if any(name.startswith("bert.") for name in names) else ""
        # Most of a multilingual model is this table. It stays on disk, and out of the graph.
        self._words = self._file.get_slice(f"{self._prefix}embeddings.word_embeddings.weight")
        self._positions = self._tensor("embeddings.position_embeddings.weight")
        self._positions += self._tensor("embeddings.token_type_embeddings.weight")[0]
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def inputs(self, ids: list[int]) -> dict[str, Any]:
        words = np.concatenate([self._words[id : id + 1] for id in ids], dtype=np.float32)
        return {"tokens": (words + self._positions[: len(ids)])[None]}

    def graph(self) -> bytes:
        state = self._normalise("tokens", "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{number}")
        shape: list[int | str] = [1, "length", self._config["hidden_size"]]
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name in ("tokens", state)
        )
        graph = helper.make_graph(self._nodes, "bert", [first], [last], self._constants)
        self._nodes, self._constants = [], []
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        return bytes(model.SerializeToString())

    def _layer(self, state: str, name: str) -> str:
        parts = [
            self._linear(state, f"{name}.attention.self.{x}") for x in ("query", "key", "value")
        ]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        state = self._normalise(self._node("Add", state, attended), f"{name}.attention.output")
        wide = self._linear(state, f"{name}.intermediate.dense")
        narrow = self._linear(self._node("Gelu", wide, domain=_RUNTIME), f"{name}.output.dense")
        return self._normalise(self._node("Add", state, narrow), f"{name}.output")

    def _linear(self, state: str, name: str) -> str:
        weight = self._tensor(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(0), 1e-12) / _LARGEST
        rounded = np.round(weight / scale).astype(np.int8)
        zero = np.zeros(len(scale), np.int8)
        constants = map(self._constant, (rounded, scale, zero, self._tensor(f"{name}.bias")))
        return self._node("DynamicQuantizeMatMul", state, *constants, domain=_RUNTIME)

    def _normalise(self, state: str, name: str) -> str:
        parts = (self._constant(self._tensor(f"{name}.LayerNorm.{x}")) for x in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._node("LayerNormalization", state, *parts, epsilon=epsilon)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return np.array(self._file.get_tensor(self._prefix + name), dtype=np.float32)


def _open(weights: Path) -> Any:
    return safe_open(weights, "numpy")
