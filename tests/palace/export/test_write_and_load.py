"""Writing an export as JSON Lines or Markdown, and importing it into an empty palace."""

import io
import re
from collections import Counter
from urllib.parse import unquote

import pytest
from django.conf import settings
from markdown_it import MarkdownIt

from contacts.models import Policy
from knowledge.models import Entity
from memories.errors import Conflict, PalaceError
from memories.models import Drawer, ModelRole, Source, Wing
from palace.backups.contents import what_is_stored
from palace.context.identity import identity_text
from palace.export import format
from palace.export.load import import_export
from palace.export.markdown import write_markdown
from palace.export.write import records
from tests.support import CHECKOUT
from tests.support.furnished import AWKWARD, GUIDE, answers, as_export, empty_the_palace, own_models
from tests.support.helpers import add, call, converse, embed, found, infer, saying

pytestmark = pytest.mark.usefixtures("own_folders")

NOT_EXPORTED = {
    *("Posting", "PendingEmbedding", "Statement", "Tally", "Progress"),  # rebuilt
    *("Token", "Token_wings", "LoginLink", "Channel", "CalendarFeed"),  # credentials
    *("Job", "Writing", "Bookmark", "Receipt", "ContextWindow", "ShownDrawer"),  # work under way
    "HandedDrawer",  # kept for a month, with its context window
    "Notice",  # what this palace's sessions have been shown
}


def import_records(data, **options):
    return import_export(
        io.BytesIO(data if isinstance(data, bytes) else as_export(data)), **options
    )


def read_stored_rows():
    """Return every row of every exported model, read through the ORM rather than the export."""

    def named(row, field):
        value = getattr(row, field.name, None)
        if field.is_relation:
            value = value if hasattr(value, "uid") else getattr(value, "drawer", value)
            return getattr(value, "uid", None) or str(value)
        return bytes(value) if isinstance(value, memoryview) else str(value)

    skipped = {
        "id",
        "history_id",
        "history_user",
        "secret",
        "paused",
        "token",
        "drawers_per_second",
    }
    return {
        model.__name__: [
            {f.name: named(row, f) for f in model._meta.concrete_fields if f.name not in skipped}
            for row in model.objects.order_by("pk")
        ]
        for model in own_models()
        if model.__name__ not in NOT_EXPORTED
    }


@pytest.fixture
def small_export(db):
    infer("Pick in October.", add("The pears ripen in September."))
    exported = list(records())
    empty_the_palace()
    return exported


def first(exported, type):
    return next(record for record in exported if record["type"] == type)


def test_every_model_is_exported_or_left_out_on_purpose():
    assert {
        model.__name__ for model in own_models() if model not in format.BY_MODEL
    } == NOT_EXPORTED


def test_the_manual_names_every_record_and_field():
    page = (CHECKOUT / "docs" / "reference" / "formats.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", page, re.MULTILINE))
    for table in format.TABLES:
        if not table.history_of:
            assert set(re.findall(r"`(\w+)`", rows[table.type])) >= set(table.fields), table.type


def test_a_round_trip_gives_the_same_rows_revisions_and_answers(furnished):
    rows, exported = read_stored_rows(), list(records())
    embed()
    before = answers()
    secret = Policy.objects.get().secret
    empty_the_palace()

    imported = import_records(exported)

    after = read_stored_rows()
    assert after["AuditEntry"].pop()["action"] == "import_palace"
    for name in rows:
        assert after[name] == rows[name], name
    # One drawer had no vector yet, and those of statements are not exported.
    assert 1 <= embed() <= 1 + Drawer.objects.exclude(statements=None).count()
    assert answers() == before
    assert not +imported.known
    assert not +imported.left_out
    assert Source.objects.get(kind="document").original.read() == GUIDE
    assert identity_text() == "You are Wren."
    assert Policy.objects.get().paused
    assert secret.encode() not in as_export(exported)

    again = import_records(exported)
    assert not +again.added
    assert Drawer.history.count() == len(rows["HistoricalDrawer"])


def test_a_drawers_line_has_the_fields_of_the_api(db):
    converse("Ana: The pears ripen.", time="2026-03-09T10:00:00+00:00")
    shown, line = call("get_drawer", id=saying("pears").uid), first(records(), "drawer")
    names = "id revision text wing room kind origin speaker status source source_id locator"
    assert [line[name] for name in names.split()] == [shown[name] for name in names.split()]
    assert line["occurred_at"] == "2026-03-09T10:00:00+00:00"


def test_one_wing_joins_a_palace_that_has_its_own(furnished):
    exported = list(records("orchard", with_originals=False))
    assert not re.search("桂花糕|Invoices|You are Wren", str(exported))
    count = Drawer.objects.filter(wing__name="orchard").count()
    empty_the_palace()
    call("add_fact", wing="Orchard", subject="Ana", predicate="grows", object="quinces")
    call("create_contact_policy", name="Phone", enabled=True)

    imported = import_records(exported)

    assert Drawer.objects.filter(wing__name="Orchard").count() == count + 1
    assert Entity.objects.filter(name="Ana").count() == 1
    assert +imported.left_out == Counter(tunnel=1)
    assert imported.sources_without_original == 1
    assert Policy.objects.get().paused
    assert "The pears ripen in September." in found("pears ripen")
    assert len(call("list_facts", entity="Ana")["results"]) >= 2


def test_a_used_palace_keeps_its_settings_and_a_prefix_avoids_a_clash(furnished):
    exported = list(records())
    empty_the_palace()
    converse("Ana: Another chat.", wing="orchard")
    call("set_identity", text="Mine")

    with pytest.raises(Conflict, match=r"--prefix.*Nothing was imported"):
        import_records(exported)
    assert Drawer.objects.count() == 1

    imported = import_records(exported, prefix="old-")
    assert found("pears ripen", wing="old-orchard")
    assert set(+imported.left_out) == {"identity", "model_role", "model_role_revision", "watch"}
    assert (identity_text(), ModelRole.objects.count()) == ("Mine", 0)


def test_a_dry_run_counts_and_stores_nothing(furnished):
    exported, count = list(records()), Drawer.objects.count()
    empty_the_palace()
    imported = import_records(exported, dry_run=True)
    assert (imported.added["drawer"], imported.added["original"]) == (count, 1)
    assert (what_is_stored(), identity_text(), Wing.objects.count()) == ("", "", 1)
    assert not [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"\n{text}".replace("\n", " \n\n").rstrip().encode(),
    ],
)
def test_an_export_is_read_in_any_unicode_encoding_and_line_ending(small_export, save):
    first(small_export, "drawer")["text"] = AWKWARD
    import_records(save(as_export(small_export).decode()))
    assert Drawer.objects.earliest("pk").text == AWKWARD


@pytest.mark.parametrize(
    ("type", "changes", "cause"),
    [
        ("export", {"format": 2}, "format 2.*Upgrade Palace"),
        ("export", {"type": "wing"}, "not what `palace export` writes"),
        ("end", {"records": 3}, "3 records were written"),
        ("evidence", {"type": "dream"}, "knows no 'dream' record"),
        ("evidence", {"cited": "nobody"}, "`cited` is not in the lines before"),
        ("evidence", {"cited": 3}, "`cited` must be a name or an id"),
        ("drawer", {"mood": "calm"}, "knows no `mood` of a drawer"),
        ("drawer", {"origin": "god"}, r"Line \d+: its `origin` must be one of user"),
        ("drawer", {"locator": []}, "`locator` must be an object"),
        ("drawer", {"tags": [1]}, "`tags` must be a string"),
        ("drawer", {"occurred_at": "soon"}, "`occurred_at` is not valid"),
        ("drawer", {"occurred_at": "2026-03-09T10:00"}, "must have an offset"),
        ("drawer", {"superseded_by": "nobody"}, "`superseded_by` is not in the export"),
        ("drawer", {"text": ""}, "cannot be stored.*drawer_has_text"),
        ("drawer", {"text": "a\0"}, "cannot be stored"),
        ("drawer", {"position": 1 << 70}, "cannot be stored"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(small_export, type, changes, cause):
    first(small_export, type).update(changes)
    with pytest.raises(PalaceError, match=cause):
        import_records(small_export)
    assert (what_is_stored(), Wing.objects.count()) == ("", 1)


def test_a_part_of_an_export_is_refused(small_export):
    whole = as_export(small_export)
    for data, cause in [
        (as_export(small_export[:-1]), "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole + whole, "ended already"),
        (whole.replace(b"pears", b"p\xe9ars"), "not UTF-8"),
        (b"", "first line"),
        (b"PK\x03\x04", "palace restore"),
    ]:
        with pytest.raises(PalaceError, match=cause):
            import_records(data)
    assert not what_is_stored()


def test_the_markdown_has_every_word_as_text_and_links_that_work(furnished, tmp_path):
    for wing in ("../up", "..\\UP", "README.md", "长" * 100):
        converse("[a](b) <i>: # Heading\n![x](y)", wing=wing, key=f"/{wing}")
    write_markdown(folder := tmp_path / "palace")

    fenced, linked = set(), {folder / "README.md"}
    pages = set(folder.rglob("*.md")) - set(folder.glob("*/original/*"))
    for page in pages:
        for token in MarkdownIt().parse(page.read_text()):
            assert token.type != "html_block"
            fenced |= {token.content.removesuffix("\n")} if token.type == "fence" else set()
            for child in token.children or ():
                assert child.type not in ("html_inline", "image")
                if child.type == "link_open":
                    linked.add((page.parent / unquote(child.attrs["href"])).resolve())
    assert fenced >= {each.text.replace("\r\n", "\n") for each in Drawer.objects.all()}
    assert linked == {*pages, original := folder / "orchard" / "original" / "pruning.md"}
    assert original.read_bytes() == GUIDE
    assert "**superseded**" in (folder / "orchard" / "note" / "general.md").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["palace"]
    with pytest.raises(Conflict, match="not an empty folder"):
        write_markdown(folder)


def test_export_and_import_commands_report_what_they_did(commands, tmp_path):
    commands.run("add", "The pears ripen.", "--wing", "w")
    exported = commands.run("export")
    assert "Wrote 4 files" in commands.run("export", "--markdown", "read")
    assert "Backed up 1 drawer" in commands.run("backup", "palace.zip")
    assert "is whole" in commands.run("restore", "--verify-only", "palace.zip")
    assert "palace restore" in commands.refusal("import", "palace", "palace.zip")
    assert "No such file" in commands.refusal("import", "palace", "absent.jsonl")
    empty_the_palace()

    assert "1 drawer," in commands.run("import", "palace", "-", stdin=exported)
    assert "Added: nothing." in commands.run("import", "palace", "-", stdin=exported)
    assert "The pears ripen." in commands.run("search", "pears")
