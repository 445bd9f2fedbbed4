import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from memories.errors import ModelMissing
from memories.indexing import vectors
from memories.models import Embedding, Job, Statement, VectorSpace
from memories.providers import embedders
from memories.providers.local import convert, model_cache
from memories.providers.local.runtime import LocalEmbedder, onnxruntime
from memories.sentences.classifier import is_fitted_for
from tests.support.helpers import add, embed, found, work, write
from tests.support.model_server import ModelServer
from tests.support.tiny_model import save_tiny_model


@pytest.fixture
def empty_cache(settings, tmp_path):
    settings.PALACE_CACHE = tmp_path / "cache"


@contextmanager
def mirror_of(folder):
    """Serves a folder's files as a Hugging Face mirror does."""

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.content = (folder / self.path.partition("/resolve/main/")[2]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.content)))
            self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_our_int8_graph_agrees_with_a_published_export_of_the_same_model(settings):
    folder = model_cache.obtain("sentence-transformers/all-MiniLM-L6-v2")
    published = onnxruntime.InferenceSession(
        hf_hub_download(
            "Xenova/all-MiniLM-L6-v2",
            "onnx/model.onnx",
            endpoint=settings.PALACE_MODEL_MIRROR or None,
        )
    )
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    sentences = ["Prune.", "Graft the pears on quince before the sap rises in spring."]

    for sentence, (ours,) in zip(
        sentences, LocalEmbedder(folder).embed_passages(sentences), strict=True
    ):
        ids = np.array([tokenizer.encode(sentence).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        theirs = published.run(None, inputs)[0][0].mean(axis=0)
        assert ours @ theirs / np.linalg.norm(theirs) > 0.98


def test_the_default_model_gives_the_cosines_that_its_makers_publish(real_model):
    """The figures are from the model's card."""
    embedder = LocalEmbedder(real_model)
    question = embedder.embed_query("What is the tallest mountain in Japan?")
    passages = embedder.embed_passages(
        [
            "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。",
            "Berlin ist die Hauptstadt und ein Land der Bundesrepublik Deutschland. Die Stadt ist "
            "mit rund 3,7 Millionen Einwohnern die bevölkerungsreichste Kommune Deutschlands.",
        ]
    )
    assert [each[0] @ question for each in passages] == pytest.approx([0.887, 0.721], abs=0.015)


@pytest.mark.django_db
def test_unrelated_texts_are_far_apart_though_the_model_puts_them_close(real_model):
    texts = ["The pears are ripe.", "Renew the passport in May."]
    for text in texts:
        add(text)
    embed()
    (one,), (other,) = LocalEmbedder(real_model).embed_passages(texts)
    stored = [np.array(row.vector) for row in Embedding.objects.all()]
    assert one @ other > 0.6
    assert abs(stored[0] @ stored[1]) < 0.2


def test_a_model_from_a_mirror_then_works_offline_and_equals_its_folder(
    settings, tmp_path, empty_cache
):
    folder = save_tiny_model(tmp_path / "tiny")
    with mirror_of(folder) as settings.PALACE_MODEL_MIRROR:
        downloaded = model_cache.obtain("maker/tiny")

    assert model_cache.obtain("maker/tiny") == downloaded
    assert model_cache.obtain(str(folder)) == downloaded
    assert LocalEmbedder(downloaded).embed_query("").shape == (16,)


def test_an_unavailable_model_is_named_with_the_remedies(settings, tmp_path, empty_cache):
    with ModelServer() as no_hub:
        settings.PALACE_MODEL_MIRROR = no_hub.url
        with pytest.raises(ModelMissing, match=r"maker/tiny is missing.*PALACE_MODEL_MIRROR"):
            model_cache.obtain("maker/tiny")

    with pytest.raises(ModelMissing, match=r"No such file.*model\.safetensors"):
        model_cache.obtain(str(tmp_path))
    write(tmp_path, {"model.safetensors": "", "config.json": '{"model_type": "t5"}'})
    with pytest.raises(ModelMissing, match="only BERT"):
        model_cache.obtain(str(tmp_path))


@pytest.mark.django_db
def test_a_new_model_takes_over_only_once_it_has_every_drawer(
    settings, tmp_path, empty_cache, monkeypatch
):
    monkeypatch.setattr(vectors, "BATCH_DRAWERS", 1)
    settings.PALACE_EMBEDDING_MODEL = str(save_tiny_model(tmp_path / "old"))
    add("apples")
    add("pears")
    embed()

    settings.PALACE_EMBEDDING_MODEL = str(save_tiny_model(tmp_path / "new", width=32, seed=1))
    vectors.embed_next(embedders.configured())
    assert VectorSpace.objects.get(serving=True).model == "old"
    assert found("applez")[0] == "apples"

    add("plums")
    vectors.embed_next(embedders.configured())
    assert VectorSpace.objects.get(serving=True).model == "old"
    assert found("plumz")[0] == "plums"

    embed()
    assert VectorSpace.objects.get().model == "new"
    assert [len(row.vector) for row in Embedding.objects.all()] == [32] * 3
    assert found("plumz")[0] == "plums"


@pytest.mark.django_db
def test_statements_get_their_vectors_back_when_a_move_is_given_up(
    settings, tmp_path, empty_cache, monkeypatch
):
    monkeypatch.setattr(vectors, "BATCH_DRAWERS", 1)
    settings.PALACE_EMBEDDING_MODEL = old = str(save_tiny_model(tmp_path / "old"))
    add("apples")
    add("pears")
    embed()
    settings.PALACE_EMBEDDING_MODEL = str(save_tiny_model(tmp_path / "new", width=32, seed=1))
    vectors.embed_next(embedders.configured())

    settings.PALACE_EMBEDDING_MODEL = old
    embed()
    embed()  # the first only ends the move
    assert list(Statement.objects.values_list("space__model", flat=True)) == ["old", "old"]


@pytest.mark.django_db
@pytest.mark.parametrize("by", ["job", "command"])
def test_the_old_model_goes_on_while_the_new_one_is_missing(settings, tmp_path, empty_cache, by):
    settings.PALACE_EMBEDDING_MODEL = str(save_tiny_model(tmp_path / "old"))
    add("apples")
    embed()

    settings.PALACE_EMBEDDING_MODEL = str(tmp_path / "missing")
    add("plums")
    if by == "job":
        work(vectors.EMBED_JOB)
    else:
        with pytest.raises(ModelMissing):
            embed()
    assert found("plumz")[0] == "plums"
    assert Job.objects.open().get(kind=vectors.EMBED_JOB).state == Job.State.AWAITING_CONFIGURATION


def test_the_classifiers_model_is_recognised_in_a_folder_of_any_name(
    real_model, tmp_path, monkeypatch
):
    fingerprint = model_cache.read_card(real_model).fingerprint
    monkeypatch.setattr(convert, "fingerprint", lambda folder: fingerprint)
    convert.convert(save_tiny_model(tmp_path / "my-copy"), tmp_path / "converted", "my-copy")
    assert is_fitted_for(model_cache.read_card(tmp_path / "converted").name)
