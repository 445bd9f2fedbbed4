import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer

from memories.providers.local import model_cache, vocabulary
from memories.providers.local.runtime import LocalEmbedder
from tests.support.tiny_model import save_tiny_model

TEXTS = [
    "",
    "I'LL prune the pears; don't   wait.\r\n\r\n\tThey're 12345.678 m high",
    "以后提交信息一律用中文，別忘了。🍐👩‍👩‍👧 Привет, مرحبا, สวัสดี, café cafe\u0301",
    "a <|endoftext|> b [MASK]<|reserved_200020|> <|unknown|>",
    "page\x0cbreak a\x00b \x7f\xad bell\x07 \U00050000",  # some of these bytes have no token
    " " * 5000 + "x" * 5000,
    Path(vocabulary.__file__).read_text("utf-8"),
]


def test_the_lean_vocabulary_gives_the_ids_of_the_models_own(real_model):
    assert (real_model / model_cache.TUNED / vocabulary.RANKS).exists()
    own = Tokenizer.from_file(str(real_model / model_cache.TOKENIZER))
    lean = vocabulary.load(real_model)
    assert [lean(text) for text in TEXTS] == [own.encode(text).ids for text in TEXTS]


@pytest.mark.parametrize("pools_first_token", [True, False])
def test_an_earlier_conversion_works_and_is_tuned_without_its_original(
    settings, tmp_path, pools_first_token
):
    settings.PALACE_CACHE = tmp_path / "cache"
    original = save_tiny_model(tmp_path / "tiny")
    (original / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": pools_first_token})
    )
    folder = model_cache.obtain(str(original))
    tuned = folder / model_cache.TUNED
    shutil.move(tuned, tuned.with_suffix(".partial"))  # as if tuning had been interrupted
    (original / "config.json").unlink()
    texts = ["apples and pears", "plums"]
    before = np.vstack(LocalEmbedder(folder).embed_passages(texts))

    assert model_cache.obtain(str(original)) == folder
    assert tuned.exists()
    (folder / model_cache.ENCODER).unlink()
    after = np.vstack(LocalEmbedder(folder).embed_passages(texts))
    assert after == pytest.approx(before, abs=0.02)
