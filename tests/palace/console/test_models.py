"""Pictures, sound and a written summary, each from the console's forms to its pages."""

import pytest

from diary.models import Narrative
from memories.models import Source
from tests.support.console import seen_in
from tests.support.helpers import apply, converse, saying, work
from tests.support.media_samples import write_picture, write_sound
from tests.support.model_server import said

pytestmark = pytest.mark.django_db

SOURCES = "/admin/memories/source/"


@pytest.fixture
def set_model(console, model_server):
    def set_model(role):
        model = {"roles": role, "endpoint": model_server.url, "model": "stand-in"}
        assert (
            "The model is saved" in apply(console, "/admin/memories/modelrole/add/", **model).text
        )

    return set_model


def upload(console, path):
    with path.open("rb") as file:
        apply(console, f"{SOURCES}add/", chosen=file, wing="farm")
    work("read")


def page_of_best(console, query):
    [best, *_] = console.get("/admin/browse/", {"query": query}).context["drawers"]
    return console.get(f"/admin/memories/drawer/{best.pk}/change/")


def original(console):
    address = f"{SOURCES}{Source.objects.get().uid}/original/?preview"
    return address, b"".join(console.get(address).streaming_content)


def test_a_picture_is_described_found_and_shown(console, set_model, tmp_path):
    set_model("vision")
    upload(console, file := write_picture(tmp_path / "sky.png", colour="red"))
    page = page_of_best(console, "red kite in the sky")
    address, content = original(console)
    assert "Written by stand-in A red kite in the sky." in seen_in(page)
    assert (f'src="{address}"' in page.text, content) == (True, file.read_bytes())


def test_a_recording_is_transcribed_found_and_played(console, set_model, tmp_path):
    set_model("asr")
    upload(console, file := write_sound(tmp_path / "memo.wav", 3))
    page = page_of_best(console, "heard seconds")
    address, content = original(console)
    assert "I heard 3.0 seconds." in seen_in(page)
    assert (f'href="{address}#t=1' in page.text, content) == (True, file.read_bytes())


def test_a_summary_is_written_published_and_told(console, set_model, model_server):
    summary = "Ana plans to graft the old pear trees in March."
    converse("Ana: Let us graft the old pears.", "Bo: In March, then.", wing="farm")
    chat = Source.objects.get()
    assert "No model is set" in apply(console, SOURCES, "summarise", chat).text

    set_model("summary")
    model_server.answer = lambda asked: said(summary)
    assert "It is being written" in apply(console, SOURCES, "summarise", chat).text
    work("narrate")
    page = console.get(f"/admin/memories/drawer/{saying(summary).pk}/change/")
    assert "Let us graft the old pears." in seen_in(page).partition("What it rests on")[2]
    apply(console, "/admin/diary/narrative/", "publish", Narrative.objects.get())
    assert f"Summaries that you published {summary}" in seen_in(console.get("/admin/"))
