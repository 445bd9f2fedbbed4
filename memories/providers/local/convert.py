"""Downloading an embedder, and converting it to an int8 ONNX graph.

This runs as a child process, so that its memory is freed when it ends: `python -m
memories.providers.local.convert MODEL WORKSPACE [MIRROR]`. It leaves the converted model in
WORKSPACE/converted, or prints why it could not and exits with status 1.
"""

import hashlib
import json
import logging
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors import safe_open

from memories.providers.base import Vectors
from memories.providers.local import model_cache
from memories.providers.local.graphs import GRAPHS
from memories.providers.local.model_cache import CONFIG, WEIGHTS
from memories.providers.local.tune import tune

SENTENCE_CONFIG = "sentence_bert_config.json"
POOLING_CONFIG = "1_Pooling/config.json"
ROWS_AT_ONCE = 20_000
LONGEST_WINDOW = 512  # tokens; the time for each grows with the window
# By fingerprint. The sentence classifier knows its model by name, and a folder may have any name.
KNOWN_NAMES = {"0bb46b181e9e6a5c": "ibm-granite/granite-embedding-97m-multilingual-r2"}


def main(model: str, workspace: str, mirror: str | None = None) -> int:
    logging.disable(logging.WARNING)  # silences the quantiser's advice and the hub's retries
    try:
        if model_cache.is_folder(model):
            original, name = Path(model), Path(model).name
        else:
            original = download(model, Path(workspace, "download"), mirror)
            name = model.partition("@")[0]
        convert(original, Path(workspace, "converted"), name)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        print(str(error).strip().partition("\n")[0] or type(error).__name__)
        return 1
    return 0


def download(model: str, folder: Path, mirror: str | None) -> Path:
    repository, _, revision = model.partition("@")
    options: dict[str, Any] = {"revision": revision or None, "endpoint": mirror, "token": False}
    for name in (CONFIG, SENTENCE_CONFIG, POOLING_CONFIG, model_cache.TOKENIZER, WEIGHTS):
        hf_hub_download(repository, name, local_dir=folder, **options)
    return folder


def convert(original: Path, target: Path, name: str) -> None:
    config = json.loads((original / CONFIG).read_bytes())
    if not (graph_type := GRAPHS.get(config.get("model_type"))):
        raise ValueError(
            f"it is a {config.get('model_type')} model, and only BERT and ModernBERT models "
            "can run locally"
        )
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    shutil.copyfile(original / model_cache.TOKENIZER, target / model_cache.TOKENIZER)

    with safe_open(original / WEIGHTS, framework="numpy") as weights:
        keys = {key.removeprefix("bert."): key for key in weights.keys()}  # noqa: SIM118

        def weight(key: str) -> Vectors:
            return np.asarray(weights.get_tensor(keys[key]), dtype=np.float32)

        graph = graph_type(weight, config)
        save_word_table(weights.get_slice(keys[graph.WORDS]), target)
        encoder = graph.build()
    quantize_dynamic(
        encoder,
        target / model_cache.ENCODER,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,  # the full range is no faster, and saturates without VNNI
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )

    trained_length = read_optional_json(original / SENTENCE_CONFIG).get("max_seq_length", 128)
    weights_hash = fingerprint(original)
    card = model_cache.ModelCard(
        name=KNOWN_NAMES.get(weights_hash, name),
        fingerprint=weights_hash,
        dimensions=config["hidden_size"],
        max_tokens=min(trained_length, LONGEST_WINDOW),
        first_token_pooling=read_optional_json(original / POOLING_CONFIG).get(
            "pooling_mode_cls_token", False
        ),
    )
    (target / model_cache.CARD).write_text(json.dumps(asdict(card), indent=2))
    tune(target)


def save_word_table(table: Any, target: Path) -> None:
    """Store each word as int8, with a scale of its own."""
    count = table.get_shape()[0]
    rows, scales = [], []
    for start in range(0, count, ROWS_AT_ONCE):
        block = table[start : min(start + ROWS_AT_ONCE, count)].astype(np.float32)
        scales.append(np.maximum(np.abs(block).max(axis=1, keepdims=True), 1e-12) / 127)
        rows.append(np.rint(block / scales[-1]).astype(np.int8))
    np.save(target / model_cache.WORDS, np.vstack(rows))
    np.save(target / model_cache.WORD_SCALES, np.vstack(scales))


def fingerprint(original: Path) -> str:
    """Hash the weights and tokenizer, so that a model is the same wherever it came from."""
    digest = hashlib.sha256(model_cache.FORMAT.encode())
    for name in (WEIGHTS, model_cache.TOKENIZER):
        with (original / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def read_optional_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
