"""The audit trail: every write leaves one entry, in the same transaction."""

import pytest

from memories.models import AuditEntry, Drawer, Job
from palace.models import Token
from tests.support.helpers import (
    add,
    call,
    infer,
    mine,
    texts,
    write,
)

pytestmark = pytest.mark.django_db


def test_an_entry_says_who_did_what_through_which_token(client_as):
    agent, said = client_as("agent"), add("One.")
    derived = infer("Two.", said)
    agent.post(f"/api/v1/drawers/{said.uid}/retract", {"reason": "Wrong"}, format="json")

    (entry,) = call("audit_trail", drawer=derived.uid)["results"]
    expected = {"actor": "token:agent", "token": Token.objects.get().pk, "action": "retract"}
    expected |= {"role": "agent", "reason": "Wrong", "counts": {"drawer": 2}}
    assert entry.items() >= expected.items()
    assert Drawer.history.filter(history_change=entry["id"]).count() == 2


def test_a_refused_or_replayed_write_leaves_no_entry(owner):
    for text in ("Once.", "Once.", "Other."):
        body = {"wing": "w", "text": text}
        owner.post("/api/v1/drawers", body, format="json", headers={"Idempotency-Key": "k"})
    owner.post("/api/v1/drawers/none/retract", {"reason": "x"}, format="json")
    assert [entry.action for entry in AuditEntry.objects.all()] == ["add_drawer"]


def test_a_write_is_rolled_back_if_its_entry_cannot_be_saved(monkeypatch):
    monkeypatch.setattr(AuditEntry, "save", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call("add_drawer", wing="w", text="Lost.")
    assert texts() == []


def test_mining_has_an_entry_for_each_file_that_changed(tmp_path):
    write(tmp_path, {"a.md": "One.", "b.md": "Two."})
    mine(tmp_path, dry_run=True)
    mine(tmp_path)
    mine(tmp_path)
    (tmp_path / "b.md").unlink()
    mine(tmp_path)
    assert [entry.counts for entry in AuditEntry.objects.all()] == [{"source": 1, "drawer": 1}] * 3


def test_the_consoles_own_forms_have_entries(console):
    room, job = add("One.").room, Job.objects.create(kind="embed", state="failed")
    console.post(f"/admin/memories/room/{room.pk}/change/", {"description": "x"})
    console.post(
        "/admin/memories/job/", {"action": "retry", "_selected_action": job.pk, "apply": ""}
    )
    entries = AuditEntry.objects.order_by("pk").values_list("actor", "action")
    assert list(entries) == [("console:owner", "update_room"), ("console:owner", "retry_jobs")]


def test_an_erasure_is_not_mistaken_for_a_dry_run(owner):
    url = f"/api/v1/drawers/{add('One.').uid}"
    assert owner.delete(f"{url}?dry_run=true").status_code == 400
    assert owner.get(f"{url}/erasure").json()["drawers"] == 1
    assert owner.delete(url).status_code == 200
    assert owner.get(url).status_code == 404
    assert owner.get("/api/v1/wings/notes/erasure").json()["drawers"] == 0
