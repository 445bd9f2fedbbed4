"""Making a copy of a converted model's graph and vocabulary that loads and runs faster.

The copy gives the same vectors. It is made from the converted files alone, so a model that is in
the cache already gets one with no download: `python -m memories.providers.local.tune FOLDER`.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from memories.providers.local import model_cache, vocabulary

ATTENTION = ("QAttention", "MultiHeadAttention")


def tune(folder: Path) -> None:
    partial = (folder / model_cache.TUNED).with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    encoder = onnx.load(folder / model_cache.ENCODER)
    if model_cache.read_card(folder).first_token_pooling:
        finish_first_token_only(encoder.graph)
    # onnxruntime repacks the weights, and frees the originals only if they are in their own file.
    onnx.save(
        encoder, partial / model_cache.ENCODER, save_as_external_data=True, location="weights"
    )
    shutil.copymode(folder / model_cache.ENCODER, partial / "weights")  # onnx makes it private
    vocabulary.save_ranks(folder, partial)
    partial.rename(folder / model_cache.TUNED)


def finish_first_token_only(graph: onnx.GraphProto) -> None:
    """After the last attention no token affects another, so drop all but the one that is pooled."""
    nodes = list(graph.node)
    last = max(number for number, node in enumerate(nodes) if node.op_type in ATTENTION)
    attended = nodes[last].output[0]
    # The layer's input is added to what the attention gave, and must be cut to match.
    following = {attended}
    for node in nodes[last + 1 :]:
        if following.isdisjoint(node.input):
            continue
        if node.op_type in ("Add", "SkipLayerNormalization"):
            (residual,) = set(node.input[:2]) - following
            break
        following.update(node.output)

    graph.initializer.append(numpy_helper.from_array(np.array([0]), "first"))
    cuts = {name: f"first_of_{name}" for name in (attended, residual)}
    for node in nodes[last + 1 :]:
        node.input[:] = [cuts.get(name, name) for name in node.input]
    for name, cut in cuts.items():
        graph.node.insert(last + 1, helper.make_node("Gather", [name, "first"], [cut], axis=1))
    del graph.value_info[:]  # the shapes that were noted no longer hold
    graph.output[0].type.tensor_type.shape.dim[1].dim_value = 1


if __name__ == "__main__":
    tune(Path(sys.argv[1]))
