"""A BERT encoder as an ONNX graph, for a model that comes with its weights alone.

Sentence Transformers saves no graph by default, and exporting one takes PyTorch.
"""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from bayestopics.arrays import Array
from bayestopics.errors import InputError
from bayestopics.reading.embedding.usage import WEIGHTS, is_plain_bert, settings_in


class _Graph:
    """Nodes in the order that they are added, and the weights that they use."""

    def __init__(self, weights: dict[str, Array], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, name: str) -> Array:
        return self._weights.pop(name).astype(np.float32, copy=False)

    def dense(self, x: str, name: str) -> str:
        product = self("MatMul", x, self.weight(f"{name}.weight").T)
        return self("Add", product, self.weight(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self("LayerNormalization", x, scale, shift, epsilon=self._epsilon)


def bert_graph(folder: Path) -> tuple[bytes, dict[str, Array]]:
    """Return a model from `input_ids` to each token's last state, and its other input.

    That is the table of words. It is most of the weights, and inside it would be copied often.
    """
    config = settings_in(folder, "config.json")
    if not is_plain_bert(folder):
        raise InputError(
            f"this encoder is of type {config.get('model_type')}, and only a plain BERT runs from "
            f"{WEIGHTS}: export it to onnx/model.onnx, or embed the texts yourself and give "
            "embeddings=YOURS"
        )
    weights = {_usual(name): x for name, x in load_file(folder / WEIGHTS).items()}
    graph = _Graph(weights, config.get("layer_norm_eps", 1e-12))
    words, positions, segments = (
        graph.weight(f"embeddings.{kind}_embeddings.weight")
        for kind in ("word", "position", "token_type")
    )
    length = graph("Shape", "input_ids", start=1)
    places = graph("Slice", positions + segments[0], np.array([0]), length)
    x = graph("Add", graph("Gather", "words", "input_ids"), places)
    x = graph.norm(x, "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        x = _layer(graph, x, f"encoder.layer.{number}", config)

    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])
    table = helper.make_tensor_value_info("words", TensorProto.FLOAT, words.shape)
    states = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    whole = helper.make_graph(graph.nodes, "bert", [ids, table], [states], graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return model.SerializeToString(), {"words": words}


def _usual(name: str) -> str:
    """Return a weight's name as it is spelled today. Google's BERT keeps TensorFlow's."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _layer(graph: _Graph, x: str, name: str, config: dict[str, Any]) -> str:
    n_heads = config["num_attention_heads"]

    def by_head(part: str, order: list[int]) -> str:
        projected = graph.dense(x, f"{name}.attention.self.{part}")
        heads = graph("Reshape", projected, np.array([0, 0, n_heads, -1]))
        return graph("Transpose", heads, perm=order)

    # Texts are never padded, so attention needs no mask.
    scores = graph("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
    scale = np.array((n_heads / config["hidden_size"]) ** 0.5, np.float32)
    attention = graph("Softmax", graph("Mul", scores, scale))
    context = graph("MatMul", attention, by_head("value", [0, 2, 1, 3]))
    context = graph("Reshape", graph("Transpose", context, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))
    attended = graph.dense(context, f"{name}.attention.output.dense")
    x = graph.norm(graph("Add", attended, x), f"{name}.attention.output.LayerNorm")
    wide = graph("Gelu", graph.dense(x, f"{name}.intermediate.dense"))
    narrow = graph.dense(wide, f"{name}.output.dense")
    return graph.norm(graph("Add", narrow, x), f"{name}.output.LayerNorm")
