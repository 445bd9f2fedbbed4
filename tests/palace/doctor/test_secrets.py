"""`palace doctor` on secrets that were stored in the clear."""

from contextlib import contextmanager

import pytest
from django.db.models.functions import MD5
from django.test import override_settings

from contacts.models import Task
from contacts.models.tasks import drawer_digest
from knowledge.models import Proposal
from knowledge.proposals import pairs
from memories.callers import COMMAND_LINE
from memories.models import AuditEntry, Drawer, Embedding, Evidence, Source, Statement, Status
from memories.text.secrets import mask
from palace.doctor import checks, secrets
from palace.operations.invoke import invoke
from tests.support.dumps import places_holding
from tests.support.furnished import furnish
from tests.support.helpers import (
    add,
    call,
    converse,
    embed,
    found,
    fresh,
    infer,
    log_line,
    mine,
    revise,
    saying,
    tell,
    texts,
    write,
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("own_folders")]

PASSWORD = "Copper-" + "Qwzxheron-" + "Meadow7"
SAID = f"The router's password is {PASSWORD} since May."
MASKED = SAID.replace(PASSWORD, "[masked password]")


@contextmanager
def unmasked():
    with override_settings(PALACE_MASK_SECRETS=False):
        yield


@pytest.fixture(autouse=True)
def only_checks_of_stored_rows(monkeypatch):
    wanted = ("secrets", "originals", "evidence", "indexes")
    monkeypatch.setattr(checks, "CHECKS", {name: checks.CHECKS[name] for name in wanted})


def fix():
    first, *others = checks.run_checks(COMMAND_LINE)
    assert (len(first.fixed), first.findings) == (1, [])
    assert [(each.findings, each.fixed) for each in others if each.check != "originals"] == [
        ([], [])
    ] * 2


def test_the_doctor_names_the_drawer_and_changes_nothing_until_it_is_told_to():
    with unmasked():
        note = add(SAID)
        assert list(secrets.check_secrets()) == []
    (finding,) = secrets.check_secrets()
    assert finding.problem == f"Keys or passwords are stored in the clear: {note.uid}."
    assert texts() == [SAID]


def test_a_palace_without_secrets_has_no_finding():
    furnish()
    assert list(secrets.check_secrets()) == []


def test_a_secret_is_masked_everywhere_and_nothing_goes_stale(owner):
    with unmasked():
        note = add(SAID)
        inference = infer(f"Ana logs in with {PASSWORD}.", note, quotes={note.uid: PASSWORD[3:-2]})
        revise("correct", add(SAID + "!"), text="It was changed.", reason=f"Not {PASSWORD}")
        for subject, predicate in (("router", "password"), ("Ana", "types")):
            call("add_fact", wing="notes", subject=subject, predicate=predicate, object=PASSWORD)
        call("set_entity", wing="notes", name="router", aliases=[f"box {PASSWORD}"])
        call("update_wing", wing="notes", description=SAID)
        call("set_identity", text=SAID)
        converse(f"Ana: {SAID}", title=SAID)
        body = {"wing": "other", "text": SAID}
        owner.post("/api/v1/drawers", body, format="json", headers={"Idempotency-Key": "1"})
    embed()
    standing = list(Drawer.objects.order_by("pk").values_list("status", "revision"))

    fix()

    assert places_holding("qwzxheron") == set()
    assert list(Drawer.objects.order_by("pk").values_list("status", "revision")) == standing
    assert Evidence.objects.get(drawer=inference).quote == "[masked password]"
    assert not Embedding.objects.filter(drawer=note).exists()
    assert AuditEntry.objects.erasures().exists()  # by which automatic backups expire
    assert MASKED in found("router password", wing="notes")
    call("set_identity", text="")


def test_a_reminder_and_a_proposal_still_know_their_drawer():
    with unmasked():
        note = add(SAID)
        pairs.propose(note, add("The router is new."), "duplicate", "The same words")
        call("create_contact_policy", name="phone", enabled=True, wings=["notes"])
        plan = {"reason": "Asked", "due_at": "2099-01-01", "drawer": note.uid}
        call("create_contact_task", wing="notes", text=f"Change {PASSWORD}", **plan)
    fix()
    assert (
        Task.objects.get(drawer_gist=drawer_digest("drawer__")).text == "Change [masked password]"
    )
    assert Proposal.objects.filter(first_hash=MD5("first__text"), second_hash=MD5("second__text"))


def test_a_fact_loses_its_password_and_another_keeps_the_same_number():
    with unmasked():
        for predicate in ("password", "birthday"):
            call("add_fact", wing="w", subject="Ana", predicate=predicate, object="20010911")
    fix()
    assert sorted(texts()) == ["Ana birthday 20010911", "Ana password [masked password]"]
    objects = Drawer.objects.order_by("text").values_list("fact__object__name", flat=True)
    assert list(objects) == ["20010911", "[masked password]"]


def test_a_secret_is_found_where_a_long_turn_was_cut_before_it():
    with unmasked():
        converse("Ana: " + "".join(f"{'la ' * n}Password:\n{PASSWORD} " for n in range(90)))
    assert any(PASSWORD in mask(text) for text in texts())
    fix()
    assert places_holding("qwzxheron") == set()


@pytest.mark.parametrize(
    "content", [f"# Router, password: {PASSWORD}\n\n{SAID}\n", f"User: {SAID}\nAssistant: Noted.\n"]
)
def test_mining_again_keeps_the_masked_drawers(
    tmp_path, content, django_capture_on_commit_callbacks
):
    file = write(tmp_path, {"router.md": content}) / "router.md"
    with unmasked():
        mine(file, wing="notes")
    inference = infer("The router was set up in May.", saying("since May"))
    with django_capture_on_commit_callbacks(execute=True):
        fix()
    before = list(Drawer.objects.order_by("pk").values_list("pk", "text", "status"))
    assert places_holding("qwzxheron") == set()
    assert not Source.objects.get().original

    mine(file, wing="notes", force=True)

    assert list(Drawer.objects.order_by("pk").values_list("pk", "text", "status")) == before
    assert Drawer.objects.get(pk=inference.pk).status == Status.ACTIVE


def test_a_captured_prompt_is_still_paired_with_its_copy_in_the_log(tmp_path):
    with unmasked():
        tell("prompt", SAID)
    fix()
    mine(write(tmp_path, {"session.jsonl": log_line("1", "user", SAID)}), mode="convos")
    assert texts() == [MASKED]


def test_a_passage_that_was_erased_for_its_secret_does_not_come_back_masked(tmp_path):
    file = write(tmp_path, {"router.md": SAID}) / "router.md"
    with unmasked():
        mine(file, wing="notes")
    call("erase_drawer", id=saying("since May").uid)
    file.write_text(f"{SAID}\n\nIt stands in the hall.")
    mine(file, wing="notes")
    assert texts() == ["It stands in the hall."]


@pytest.mark.parametrize("word", ["postgres16", "non-human-readable"])
def test_a_password_that_is_an_ordinary_word_stays_in_other_notes(word):
    with unmasked():
        add(f"The password is {word}")
        add(f"The shop's export is {word}.")
    secrets.mask_stored_secrets()
    assert set(Drawer.objects.values_list("text", flat=True)) == {
        "The password is [masked password]",
        f"The shop's export is {word}.",
    }


def test_the_doctor_names_a_note_that_only_repeats_a_secret():
    with unmasked():
        add(SAID)
        add(f"I typed {PASSWORD} twice.")
    (finding,) = secrets.check_secrets()
    assert saying("I typed").uid in str(finding)


def test_a_signing_secret_that_is_kept_for_a_retry_is_no_leak():
    policy = {"name": "phone", "callback_url": "https://hooks.example.org/palace"}
    made = invoke("create_contact_policy", COMMAND_LINE, policy, idempotency_key="once")
    assert mask(made["secret"]) != made["secret"]
    assert secrets.find_leaks() == []


@pytest.mark.parametrize("holds", ["nowhere", "everywhere"])
def test_the_owners_choices_on_rules_outlast_masking(holds):
    rule = "Always log in to the router with the password {} from now on."
    with unmasked():
        tell("prompt", f"{rule.format(PASSWORD)}\n{rule.format(PASSWORD + '8')}")
        tell("prompt", rule.format(PASSWORD), session="another")
        note = add(rule.format(PASSWORD), wing="orchard")
        for row in list(Statement.objects.select_related("drawer").order_by("pk")):
            call("set_rule", id=f"{row.drawer.uid}@{row.start}", holds=holds)

    secrets.mask_stored_secrets()

    assert PASSWORD not in fresh(note).text
    assert list(Statement.objects.values_list("choice", flat=True)) == [holds] * 4
