"""Documents as sources: mined or uploaded, in versions, and with their originals."""

import asyncio
import os
import signal
import threading
from dataclasses import replace
from functools import partial

import docx
import psutil
import pytest
from django.core.files.storage import default_storage

from benchmarks.support.sample_files import write_pdf, write_workbook
from memories import limits
from memories.documents.parser import WORKER, Parser
from memories.errors import Conflict, Erased, Unreadable
from memories.models import Source
from palace.api.middleware import limit_body
from tests.support.dumps import places_holding
from tests.support.helpers import (
    HOST,
    active,
    call,
    git,
    infer,
    mine,
    saying,
    statuses,
    texts,
    upload,
    write,
)
from tests.support.media_samples import write_picture
from tests.support.running import wait_for

pytestmark = pytest.mark.django_db

KEY = "ghp_" + "a1B2" * 9


def original(client, id, **options):
    reply = client.get(f"/api/v1/originals/{id}", options.pop("data", None), headers=options)
    return reply, reply.getvalue()


def test_a_hit_says_where_it_is_and_leads_to_the_original(tmp_path, client_as):
    path = write_pdf(tmp_path / "plan.pdf", ["Nothing yet.", "The pears ripen in September."])
    mine(tmp_path, wing="orchard")
    reply = call("search", query="pears", limit=1, budget=200)
    (hit,) = reply["results"]
    assert (hit["locator"], hit["has_original"]) == ({"page": 2}, True)
    assert "plan.pdf, page 2] The pears" in reply["text"]

    agent = client_as("agent")
    download, content = original(agent, hit["id"], Accept="application/pdf")
    assert (content, download["Content-Disposition"]) == (
        path.read_bytes(),
        'attachment; filename="plan.pdf"',
    )
    preview, part = original(agent, hit["source_id"], data={"preview": True}, Range="bytes=1-3")
    assert (preview.status_code, preview["Content-Type"], part) == (206, "application/pdf", b"PDF")
    assert original(client_as("agent", "kitchen"), hit["id"])[0].status_code == 404


@pytest.mark.parametrize("name", ["a.html", "a.svg"])
def test_an_uploaded_page_never_runs(tmp_path, owner, name):
    write(tmp_path, {name: "<svg><text>Hi</text><script>steal()</script></svg><p>Hi"})
    source = upload(tmp_path / name)["source"]["id"]
    assert "steal" not in "".join(texts())
    preview, download = (
        original(owner, source, data={"preview": True})[0],
        original(owner, source)[0],
    )
    assert preview["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert download["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize("store", [mine, partial(upload, replace=True), partial(upload, key="k")])
def test_a_new_version_makes_stale_only_the_drawers_that_cite_changed_parts(
    tmp_path, store, django_capture_on_commit_callbacks
):
    store(path := write_pdf(tmp_path / "a.pdf", ["Pears: 10.", "Plums: 20."]), wing="notes")
    first = Source.objects.get().original.name
    kept, stale = infer("Few pears.", saying("Pears")), infer("Few plums.", saying("Plums"))
    with django_capture_on_commit_callbacks(execute=True):
        store(write_pdf(path, ["Preface.", "Pears: 10.", "Plums: 90."]), wing="notes")

    assert statuses(kept, stale, saying("Plums: 20")) == ["active", "needs_review", "superseded"]
    assert saying("Pears").locator == {"page": 2}
    assert Source.objects.get().original.read() == path.read_bytes()
    assert not default_storage.exists(first)


def test_an_original_is_stored_once_and_one_wings_erasure_leaves_anothers(tmp_path, owner):
    path = write(tmp_path, {"notes.md": "# Pears\nRipe."}) / "notes.md"
    first, second = (upload(path, wing=wing)["source"]["id"] for wing in ("one", "two"))
    assert len({source.original.name for source in Source.objects.all()}) == 1
    assert upload(path, wing="two")["outcome"] == "unchanged"

    call("erase_source", id=first)
    assert original(owner, second)[1] == path.read_bytes()
    with pytest.raises(Erased, match="even_erased"):
        upload(path, HOST, wing="one", even_erased=True)
    assert upload(path, wing="one", even_erased=True)["outcome"] == "new"


def test_a_new_version_replaces_the_upload_of_each_wing_that_was_merged(tmp_path):
    def send(wing, text):
        upload(write(tmp_path, {"a.txt": text}) / "a.txt", wing=wing, key="a.txt")

    send("one", "Pears: 1.")
    send("two", "Pears: 2.")
    derived = infer("Few pears.", saying("Pears: 1"))
    call("merge_wings", wing="one", into="two")
    send("two", "Pears: 3.")
    assert [each.text for each in active(text__startswith="Pears")] == ["Pears: 3."]
    assert statuses(derived) == ["needs_review"]


@pytest.fixture
def send_invoice(tmp_path, django_capture_on_commit_callbacks):
    def send_invoice(text, **options):
        with django_capture_on_commit_callbacks(execute=True):
            return upload(write(tmp_path, {"invoice.txt": text}) / "invoice.txt", **options)

    return send_invoice


def test_different_files_of_one_name_are_all_kept_and_the_same_file_once(send_invoice, owner):
    invoices = ["Plumber: 120.", "Dentist: 300.", "Roofer: 900."]
    replies = [send_invoice(text) for text in invoices]
    ids = [reply["source"]["id"] for reply in replies]

    assert sorted(each.text for each in active()) == sorted(invoices)
    assert [original(owner, id)[1].decode() for id in ids] == invoices
    assert "invoice (2).txt" in replies[1]["notes"][0]
    again = [send_invoice(text) for text in invoices]
    assert [(each["outcome"], each["source"]["id"]) for each in again] == [
        ("unchanged", id) for id in ids
    ]

    with pytest.raises(Conflict, match=r"invoice \(3\)\.txt"):
        send_invoice("Dentist: 350.", replace=True)
    assert send_invoice("Dentist: 350.", key="invoice (2).txt")["source"]["id"] == ids[1]
    assert active().count() == 3


def test_the_console_replaces_a_file_only_on_request(tmp_path, console):
    def send(name, text, **form):
        with (write(tmp_path, {name: text}) / name).open("rb") as file:
            form |= {"chosen": [file], "wing": "w", "apply": ""}
            console.post("/admin/memories/source/add/", form)

    send("invoice.txt", "Plumber.")
    send("invoice.txt", "Dentist.")
    send("plan.txt", "Pears.")
    send("plan.txt", "Plums.", replace="on")
    assert sorted(each.text for each in active()) == ["Dentist.", "Plumber.", "Plums."]


def test_erased_words_stay_out_of_an_edited_copy_and_spare_another_file(send_invoice):
    first = "Treatment of a zyxwalrus bite. Thank you for your visit. It costs 300."
    send_invoice(first, key="invoice.txt")
    send_invoice("Nothing was done.", key="invoice.txt")
    call("erase_drawer", id=saying("zyxwalrus").uid)

    send_invoice(f"{first} It was paid.")
    assert not active(text__contains="zyxwalrus").exists()
    other = "One haircut, short. A bottle of shampoo. Come again soon. Thank you for your visit."
    assert send_invoice(other)["source"]["has_original"]
    assert active(text=other).exists()


def test_an_upload_is_listed_by_the_name_that_its_hits_show(tmp_path):
    upload(write(tmp_path, {"plan.txt": "Plant pears."}) / "plan.txt")
    assert len(call("list_sources", location="plan.txt")["results"]) == 1
    assert not call("list_sources", location="lan.txt")["results"]


def test_an_upload_of_no_stated_length_is_told_what_it_lacks():
    async def receive():
        return {"type": "http.request", "body": bytes(limits.REQUEST_BYTES + 1)}

    async def send(message):
        sent.append(message.get("body", b""))

    sent, scope = [], {"type": "http", "path": "/api/v1/documents", "headers": []}
    asyncio.run(limit_body(None)(scope, receive, send))
    assert b"no Content-Length" in b"".join(sent)


def test_one_personas_upload_does_not_replace_anothers(tmp_path):
    for persona in ("", "mia"):
        upload(
            write(tmp_path, {"a.txt": f"For {persona}."}) / "a.txt", replace(HOST, persona=persona)
        )
    assert len(texts()) == 2


def test_the_api_takes_a_form_once_and_a_bad_version_leaves_the_old(tmp_path, client_as):
    def send(path, **headers):
        with path.open("rb") as file:
            return host.post("/api/v1/documents", {"file": file, "wing": "w"}, headers=headers)

    host, path = client_as("host"), write_workbook(tmp_path / "收成.xlsx", a=[["Pears"]])
    first, again = (send(path, **{"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.status_code, first.json()["added"], again.json()) == (201, 1, first.json())
    path.write_bytes(path.read_bytes()[:500])
    assert "收成.xlsx: It is damaged" in send(path).json()["error"]["message"]
    assert texts() == ["Pears"]
    with path.open("rb") as one, path.open("rb") as other:
        assert "one file" in host.post("/api/v1/documents", {"file": [one, other]}).text
    assert "multipart" in host.post("/api/v1/documents", {}, format="json").text


def test_the_console_uploads_several_files_and_links_to_a_page(tmp_path, console):
    paths = [
        write_pdf(tmp_path / "a.pdf", ["", "Pears."]),
        write(tmp_path, {"b.docx": "x"}) / "b.docx",
    ]
    with paths[0].open("rb") as good, paths[1].open("rb") as bad:
        form = {"chosen": [bad, good], "wing": "w", "apply": ""}
        page = console.post("/admin/memories/source/add/", form).text
    assert ("b.docx: It is damaged" in page, "a.pdf: memories added: 1" in page) == (True, True)

    link = f"/admin/memories/source/{Source.objects.get().uid}/original/"
    assert (
        f"{link}?preview#page=2"
        in console.get(f"/admin/memories/drawer/{saying('Pears').pk}/change/").text
    )
    assert console.get(link).getvalue() == paths[0].read_bytes()
    console.logout()
    assert console.get(link).status_code == 302


def test_secrets_in_a_document_are_masked_and_its_file_is_not_kept(tmp_path):
    document = docx.Document()
    document.add_heading(f"Key {KEY}", 1)
    for line in ("-----BEGIN PRIVATE KEY-----", *["Zm9v" * 16] * 40, "-----END PRIVATE KEY-----"):
        document.add_paragraph(line)
    document.save(path := tmp_path / "a.docx")
    reply = upload(path)
    assert (reply["masked"], reply["source"]["has_original"]) == (2, False)
    assert not places_holding(KEY.lower())
    assert not places_holding("zm9vzm9v")


def test_bad_files_fail_alone_with_their_cause(tmp_path, monkeypatch):
    locked = b"\xd0\xcf\x11\xe0" + bytes(99)
    write(
        tmp_path,
        {
            "a.pdf": "%PDF-1.4 torn",
            "b.xlsx": locked,
            "c.doc": locked,
            "d.png": "x",
            "e.mp3": "x",
            "~$f.docx": "x",
        },
    )
    with (tmp_path / "g.csv").open("w") as huge:
        huge.truncate(limits.DOCUMENT_BYTES + 1)
    write_pdf(tmp_path / "z.pdf", ["Pears."])

    causes = {skip.path.name: skip.detail for skip in mine(tmp_path).skips}
    expected = {
        "a.pdf": "damaged",
        "b.xlsx": "encrypted",
        "c.doc": "Save it as DOCX",
        "d.png": "damaged",
        "e.mp3": "damaged",
        "g.csv": "limit is 256 MB",
    }
    assert all(words in causes[name] for name, words in expected.items()), causes
    assert texts() == ["Pears."]


@pytest.mark.parametrize(
    ("fate", "cause"), [("hang", "no progress"), ("crash", "crashed"), ("swell", "memory")]
)
def test_a_parser_that_hangs_crashes_or_runs_out_of_memory_fails_only_one_file(
    tmp_path, monkeypatch, fate, cause
):
    def crash():
        own = psutil.Process().children
        wait_for(lambda: [each for each in own() if WORKER in each.cmdline()])[0].send_signal(
            signal.SIGSEGV
        )

    os.mkfifo(stuck := tmp_path / "stuck.csv")  # nobody writes to it, so reading never ends
    good = write(tmp_path, {"good.csv": "Pears"}) / "good.csv"
    if fate == "crash":
        threading.Thread(target=crash).start()
    with Parser() as parser:
        with monkeypatch.context() as patch, pytest.raises(Unreadable, match=cause):  # noqa: PT012
            patch.setattr(limits, "PARSER_BYTES", 1 if fate == "swell" else limits.PARSER_BYTES)
            list(
                parser.ask(
                    "items", stuck, seconds=1 if fate == "hang" else 60, format="csv", name=""
                )
            )
        assert next(parser.ask("items", good, format="csv", name=""))[1] == "Pears"


def test_in_a_code_project_html_is_code_and_pictures_are_skipped_unless_named(tmp_path):
    write(tmp_path, {"page.html": "<p>{{ name }}</p>", "art/rows.csv": "a,b\n1,2"})
    write_picture(tmp_path / "art" / "logo.png")
    git(tmp_path, "init")
    mine(tmp_path)
    assert sorted(texts()) == ["<p>{{ name }}</p>", "a | b\na: 1 | b: 2"]
    mine(tmp_path / "art")
    mine(tmp_path)
    assert active(text__contains="logo.png").exists()


def test_an_unchanged_document_is_not_parsed_again(tmp_path, monkeypatch):
    mine(path := write_pdf(tmp_path / "a.pdf", ["Pears."]))
    monkeypatch.delattr(Parser, "ask")
    path.touch()
    assert mine(path).files == {"unchanged": 1}
