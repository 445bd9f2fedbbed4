import os
import threading
from types import SimpleNamespace
from uuid import uuid4

import numpy as np
import pytest
from django.db import connections

from memories import tasks
from memories.indexing import vectors
from memories.indexing.centre import centred
from memories.indexing.code import text_to_embed
from memories.indexing.gist import gist_of
from memories.models import Drawer, Embedding, Kind, Origin, Source, Statement, VectorSpace
from memories.providers import embedders
from memories.providers.local import convert, model_cache
from tests.support.helpers import add, converse, embed, log_line, mine, saying, tell, write
from tests.support.tiny_model import save_tiny_model

LISTING = "\n".join(f"tree_{n}.py" for n in range(80))


@pytest.fixture
def embedder(tmp_path, monkeypatch):
    convert.convert(save_tiny_model(tmp_path / "tiny"), tmp_path / "converted", "tiny")
    monkeypatch.setattr(model_cache, "obtain", lambda model: tmp_path / "converted")
    embed()
    return embedders.configured()


def gist(drawer):
    return gist_of(drawer, text_to_embed(drawer))


def write_sessions(folder):
    """Write two sessions. The older has the name that sorts first."""
    for month, name in zip((3, 4), sorted(str(uuid4()) for _ in range(2)), strict=True):
        call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"ls {month}"}}
        said = [("user", f"ask {month}"), ("assistant", [call]), ("assistant", f"reply {month}")]
        at = f"2026-0{month}-09T10:00:00Z"
        lines = (log_line(f"{month}-{n}", *each, at) for n, each in enumerate(said))
        write(folder, {f"{name}.jsonl": "".join(lines)})
        os.utime(folder / f"{name}.jsonl", (month, month))
    return folder


@pytest.mark.django_db
def test_the_newest_session_is_stored_first(tmp_path):
    mine(write_sessions(tmp_path))
    assert Source.objects.order_by("pk").first() == saying("ask 4").source


@pytest.mark.django_db
def test_the_users_words_are_embedded_before_replies_and_tools(embedder, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH_DRAWERS", 1)
    add("just said")
    mine(write_sessions(tmp_path / "logs"))
    order = []
    while vectors.embed_next(embedder):
        order += set(Embedding.objects.values_list("drawer__text", flat=True)) - set(order)
    assert order == [
        *("just said", "ask 4", "ask 3", "reply 4", "reply 3"),
        *("[Bash] ls 4", "[Bash] ls 3"),
    ]


@pytest.mark.django_db
def test_a_batch_in_parts_gives_each_drawer_its_own_vector_once(embedder, monkeypatch):
    monkeypatch.setattr(vectors, "PART_CHARACTERS", 4)
    converse("Bo: plums", "Bo: quinces", "Bo: figs", "Bo: plums")
    asked, real = [], embedder.embed_passages
    monkeypatch.setattr(embedder, "embed_passages", lambda x: asked.extend(x) or real(x))

    assert vectors.embed_next(embedder) == 4
    assert sorted(asked) == ["figs", "plums", "quinces"]
    for drawer in Drawer.objects.all():
        own = centred(embedder.embed_query(drawer.text), VectorSpace.objects.get().centre)
        assert np.array(drawer.embeddings.get().vector) @ own > 0.99


@pytest.mark.django_db
def test_a_drawer_that_changes_while_the_model_runs_stays_queued(embedder, monkeypatch):
    monkeypatch.setattr(vectors, "BUSY_SECONDS", 0)
    add("plums")
    real = embedder.embed_passages
    monkeypatch.setattr(
        embedder, "embed_passages", lambda x: Drawer.objects.update(text="figs") and real(x)
    )
    vectors.embed_next(embedder)
    assert (Embedding.objects.count(), vectors.backlog()) == (0, 1)


@pytest.mark.django_db
def test_a_statement_that_is_found_while_the_model_runs_gets_its_vector(embedder, monkeypatch):
    tell("prompt", "Have a look at the press.\nNever use jargon.")
    Statement.objects.all().delete()  # as if only the reply showed that it is a rule
    replies, real = ["Understood, I will do that from now on."], embedder.embed_passages

    def embed_during_the_reply(texts):
        if replies:
            tell("reply", replies.pop())
        return real(texts)

    monkeypatch.setattr(embedder, "embed_passages", embed_during_the_reply)
    embed()
    assert {each.vector is None for each in Statement.objects.filter(is_reply=False)} == {False}


@pytest.mark.django_db
def test_drawers_are_embedded_while_more_are_stored(embedder, monkeypatch):
    # The thread borrows this connection, as its own would not see the test's transaction.
    shared = connections["default"]
    monkeypatch.setattr(connections, "_connections", SimpleNamespace(default=shared))
    monkeypatch.setattr(shared, "_thread_sharing_count", 1)
    monkeypatch.setattr(shared, "close", lambda: None)
    monkeypatch.setattr(tasks, "LOOK_AGAIN_SECONDS", 0.01)
    mined, _ = add("plums"), add("figs", wing="other")
    looks = threading.Semaphore(0)
    with tasks.embedding_meanwhile(lambda: looks.release() or [mined.wing_id]):
        assert all(looks.acquire(timeout=60) for _ in range(2))
    assert Embedding.objects.get().drawer == mined


def test_a_long_output_is_embedded_by_its_command_opening_and_errors():
    text = f"[Bash] make\n{LISTING}\nValueError: no saw\ndone"
    shortened = gist(Drawer(kind=Kind.TURN, origin=Origin.TOOL, text=text))
    assert shortened == f"{text[:200]}\nValueError: no saw"


@pytest.mark.parametrize(
    ("origin", "call"), [("tool", "[WebFetch] url"), ("tool", "Found:"), ("user", "[Bash] make")]
)
def test_what_may_be_prose_is_embedded_whole(origin, call):
    text = f"{call}\n{LISTING}"
    assert gist(Drawer(kind=Kind.TURN, origin=origin, text=text)) == text


def test_code_is_embedded_with_few_repeats_and_generated_code_by_its_opening():
    place = {"file": "saw.py", "lines": [1, 2]}
    code = Drawer(kind=Kind.PASSAGE, locator=place, text="self.blade = blade\nself.blade.cut()")
    assert gist(code) == "saw: self blade blade self cut"
    generated = Drawer(kind=Kind.PASSAGE, locator=place | {"role": "generated"}, text=LISTING)
    assert len(gist(generated)) == 200
