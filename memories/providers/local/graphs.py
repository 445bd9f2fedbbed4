"""Building a model's encoder as an ONNX graph from onnxruntime's fused operators, without torch.

A graph maps word vectors, positions and lengths to a vector for every token. It starts after the
word lookup. The word table is most of a multilingual model, and outside the graph it can be
memory-mapped, so that only the rows in use are ever resident.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from memories.providers.base import Vectors

FUSED = "com.microsoft"
POSITIONS = 512


class Graph:
    WORDS: ClassVar[str]  # the key of the word table

    def __init__(self, weight: Callable[[str], Vectors], config: Mapping[str, Any]) -> None:
        self.weight = weight
        self.config = config
        self.heads = config["num_attention_heads"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def encode(self) -> str:
        """Add the model's nodes, and return the name of their output."""
        raise NotImplementedError

    def build(self) -> onnx.ModelProto:
        shape = ["batch", "tokens", self.config["hidden_size"]]
        inputs = [
            helper.make_tensor_value_info("words", TensorProto.FLOAT, shape),
            helper.make_tensor_value_info("positions", TensorProto.INT64, ["tokens"]),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["batch"]),
        ]
        outputs = [helper.make_tensor_value_info(self.encode(), TensorProto.FLOAT, shape)]
        return helper.make_model(
            helper.make_graph(self.nodes, "bert", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
            ir_version=8,
        )

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is another node's name, or else an array."""
        name = f"{operator}_{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], name=name, **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"weight_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name


class Bert(Graph):
    WORDS = "embeddings.word_embeddings.weight"

    def encode(self) -> str:
        if (activation := self.config.get("hidden_act")) != "gelu":
            raise ValueError(f"it uses {activation}, and only a BERT with gelu can run locally")
        hidden = self.embeddings()
        for layer in range(self.config["num_hidden_layers"]):
            hidden = self.layer(hidden, f"encoder.layer.{layer}")
        return hidden

    def embeddings(self) -> str:
        # A single text is all of segment 0, so that row folds into the position table.
        places = self.weight("embeddings.position_embeddings.weight")
        places = places + self.weight("embeddings.token_type_embeddings.weight")[0]
        summed = self.node("Add", "words", self.node("Gather", places, "positions"))
        return self.node(
            "LayerNormalization",
            summed,
            *self.weight_and_bias("embeddings.LayerNorm"),
            epsilon=self.config["layer_norm_eps"],
        )

    def layer(self, hidden: str, prefix: str) -> str:
        projections = [
            self.weight_and_bias(f"{prefix}.attention.self.{p}") for p in ("query", "key", "value")
        ]
        attended = self.node(
            "Attention",
            hidden,
            np.hstack([matrix.T for matrix, _ in projections]),
            np.hstack([bias for _, bias in projections]),
            "lengths",
            num_heads=self.heads,
            domain=FUSED,
        )
        hidden = self.residual(attended, hidden, f"{prefix}.attention.output")
        matrix, bias = self.weight_and_bias(f"{prefix}.intermediate.dense")
        widened = self.node("BiasGelu", self.node("MatMul", hidden, matrix.T), bias, domain=FUSED)
        return self.residual(widened, hidden, f"{prefix}.output")

    def residual(self, update: str, hidden: str, prefix: str) -> str:
        matrix, bias = self.weight_and_bias(f"{prefix}.dense")
        return self.node(
            "SkipLayerNormalization",
            self.node("MatMul", update, matrix.T),
            hidden,
            *self.weight_and_bias(f"{prefix}.LayerNorm"),
            bias,
            epsilon=self.config["layer_norm_eps"],
            domain=FUSED,
        )

    def weight_and_bias(self, prefix: str) -> tuple[Vectors, Vectors]:
        return self.weight(f"{prefix}.weight"), self.weight(f"{prefix}.bias")


class ModernBert(Graph):
    """It rotates queries and keys by their positions, and most layers see only nearby tokens."""

    WORDS = "embeddings.tok_embeddings.weight"

    def encode(self) -> str:
        config = self.config
        places = self.node("Unsqueeze", "positions", np.array([0]))
        apart = self.node("Abs", self.node("Sub", places, self.node("Transpose", places)))
        is_far = self.node("Greater", apart, np.array(config["local_attention"] // 2))
        far = self.node("Where", is_far, *(np.full((1, 1, 1, 1), x, np.float32) for x in (-1e4, 0)))
        near_angles, all_angles = (self.angles(f"{x}_rope_theta") for x in ("local", "global"))

        hidden = self.normalise("words", "embeddings.norm")
        for layer in range(config["num_hidden_layers"]):
            prefix, is_local = f"layers.{layer}", layer % config["global_attn_every_n_layers"]
            normal = self.normalise(hidden, f"{prefix}.attn_norm") if layer else hidden
            angles, bias = (near_angles, far) if is_local else (all_angles, "")
            hidden = self.node("Add", hidden, self.attend(normal, f"{prefix}.attn", angles, bias))
            normal = self.normalise(hidden, f"{prefix}.mlp_norm")
            hidden = self.node("Add", hidden, self.widen(normal, f"{prefix}.mlp"))
        return self.normalise(hidden, "final_norm")

    def angles(self, setting: str) -> list[str]:
        size = self.config["hidden_size"] // self.heads
        speeds = self.config[setting] ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(POSITIONS), speeds)
        return [self.constant(part(angles).astype(np.float32)) for part in (np.cos, np.sin)]

    def attend(self, hidden: str, prefix: str, angles: list[str], bias: str) -> str:
        query, key, value = self.project(hidden, f"{prefix}.Wqkv", parts=3)
        query, key = (
            self.node("RotaryEmbedding", each, np.array([0]), *angles, domain=FUSED)
            for each in (query, key)
        )
        inputs = query, key, value, "", "lengths", bias
        attended = self.node("MultiHeadAttention", *inputs, num_heads=self.heads, domain=FUSED)
        return self.project(attended, f"{prefix}.Wo")[0]

    def widen(self, hidden: str, prefix: str) -> str:
        widened, gate = self.project(hidden, f"{prefix}.Wi", parts=2)
        if self.config["hidden_activation"] == "silu":
            widened = self.node("QuickGelu", widened, alpha=1.0, domain=FUSED)
        else:
            widened = self.node("Gelu", widened, domain=FUSED)
        gated = self.node("Mul", widened, gate)
        # A few tokens have huge values here. On one int8 scale with them, the rest would be lost.
        largest = self.node("ReduceMax", self.node("Abs", gated), axes=[-1])
        scale = self.node("Add", largest, np.array([1e-9], np.float32))
        (narrowed,) = self.project(self.node("Div", gated, scale), f"{prefix}.Wo")
        return self.node("Mul", narrowed, scale)

    def project(self, hidden: str, prefix: str, parts: int = 1) -> list[str]:
        matrices = np.split(self.weight(f"{prefix}.weight"), parts)
        return [self.node("MatMul", hidden, matrix.T) for matrix in matrices]

    def normalise(self, hidden: str, prefix: str) -> str:
        scale = self.weight(f"{prefix}.weight")
        return self.node("LayerNormalization", hidden, scale, epsilon=self.config["norm_eps"])


GRAPHS: dict[str | None, type[Graph]] = {"bert": Bert, "modernbert": ModernBert}
