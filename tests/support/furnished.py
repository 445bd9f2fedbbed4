"""A small fictional palace that has a row of every model."""

import json
import shutil
from datetime import date, timedelta

from django.apps import apps
from django.conf import settings
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from contacts import deliveries, notices
from contacts.models import Notice, Outcome, Policy, Task
from diary.models import Form, Narrative, Writing
from knowledge.models import Family, Progress, Visit
from knowledge.proposals import pairs
from memories.models import (
    Bookmark,
    Capture,
    Drawer,
    Folder,
    Job,
    Medium,
    Source,
    Usage,
    Watch,
    Wing,
)
from palace.console.login import new_link
from palace.context.identity import identity_file
from palace.database import readiness, tables
from palace.models import ContextWindow, HandedDrawer, ShownDrawer
from palace.operations.invoke import invoke
from tests.support.helpers import AGENT, add, call, converse, embed, infer, revise, saying

GUIDE = b"# Pruning\n\nPrune the pear trees in February.\n"
AWKWARD = "Tabs\tand \\N, \\. and\r\nlines\u2028 <b>梨</b> 🍐 ``` stay"
QUESTIONS = ["When do the pears ripen?", "妈妈喜欢什么", "prune", "Where does Ana live?"]


def own_models():
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label in readiness.OWN_APPS and not model._meta.proxy
    ]


def furnish():
    call("set_identity", text="You are Wren.")
    for part in (_add_memories, _add_knowledge, _add_contacts, _add_diary, _add_settings):
        part()
    embed()
    _add_working_state()


def rows_by_table():
    with connection.cursor() as cursor:
        found = {}
        for table in tables.list_backed_up():
            cursor.execute(f'SELECT row::text FROM "{table}" row ORDER BY 1')
            found[table] = [row for (row,) in cursor.fetchall()]
    return found


def answers():
    """Return the ids and scores that some searches give, to compare before and after a change."""
    return {
        question: [(hit["id"], hit["score"]) for hit in call("search", query=question)["results"]]
        for question in QUESTIONS
    }


def _add_memories():
    chat = {"wing": "orchard", "time": "2026-03-09T10:00Z"}
    converse("Ana: The pears ripen in August.", "Bo: Then we pick early.", "Bo: Forget me.", **chat)
    converse("Ana: 妈妈最喜欢桂花糕。", wing="家", key="two", time="2026-03-10T10:00Z")
    call("upload_document", file=SimpleUploadedFile("pruning.md", GUIDE), wing="orchard")
    call("add_rule", wing="orchard", text="Never shake the trees.")
    infer("Book pickers for July.", saying("ripen"), wing="orchard")
    revise("correct", saying("ripen"), text="The pears ripen in September.")
    shed = add("The ladder is in the shed.", "orchard")
    revise("supersede", shed, by=add("It is in the barn.", "orchard").uid)
    add(AWKWARD, "preferences")
    add("Invoices are due in 30 days.", "store", room="money")
    call("update_wing", wing="store", name="shop")
    call("erase_drawer", id=saying("Forget me").uid)


def _add_knowledge():
    call("set_predicate", predicate="lives_in", single_valued=True)
    home = {"wing": "orchard", "subject": "Ana", "predicate": "lives_in"}
    call("add_fact", **home, object="Lyon", valid_from="2020")
    call("add_fact", AGENT, **home, object="Valence")
    ends = {"from_wing": "orchard", "from_room": "general", "to_wing": "shop", "to_room": "money"}
    call("create_tunnel", label="yield sets prices", **ends)
    barn = saying("barn")
    family = Family.objects.create(wing=barn.wing, name="Tools", centre=b"\x00\xff\\", weight=1)
    family.memberships.create(drawer=barn)
    Family.objects.filter(pk=family.pk).update(
        merged_into=Family.objects.create(wing=barn.wing, name="Things")
    )
    Visit.objects.create(drawer=barn, step="group", revision=1, substance="x")
    pairs.propose(barn, add("It is in the barn", "orchard"), "duplicate", "The same words")


def _add_contacts():
    terms = {"quiet_start": "00:00", "quiet_end": "00:00", "min_interval_minutes": 0}
    call("create_contact_policy", name="phone", enabled=True, wings=["orchard"], **terms)
    for text, due_at in (("Order the crates.", "2026-03-09"), ("Call Bo.", "2099-01-01")):
        plan = {"reason": "Asked", "confirmed": True, "drawer": saying("pick early").uid}
        call("create_contact_task", wing="orchard", text=text, due_at=due_at, **plan)
    sent = deliveries.begin_attempt(
        Task.objects.earliest("pk").pk, Policy.objects.get(), claiming=True
    )
    deliveries.finish_attempt(sent.pk, deliveries.AttemptResult(Outcome.SENT, "Fine"))
    notices.post(sent.task, Notice.Kind.DUE, sent.due_at)
    call("add_channel", url="desktop", policy="phone", test=False)
    call("create_calendar_feed")


def _add_diary():
    call("write_diary", agent="wren", text="We planned the harvest.", occurred_at="2026-03-09")
    call("write_checkpoint", wing="orchard", work="Harvest", pick_up="Count the crates.")
    about = {"wing": "orchard", "evidence": [saying("pick early").uid]}
    claim = call("record_hypothesis", text="I hurry.", context="Plans", agent_version="1", **about)
    case = call("predict", hypothesis=claim["id"], case="I hurry today.", probability=0.1 + 0.2)
    seen = add("No hurry was seen.", "orchard")
    call("assess_prediction", id=case["id"], outcome=False, evidence=[seen.uid])
    call("create_volume", wing="orchard", title="A year", entries=[seen.uid])
    summary = infer("A calm spring.", seen, wing="orchard")
    Narrative.objects.create(drawer=summary, form=Form.values[0])


def _add_settings():
    call("set_model_role", role="summary", endpoint="http://127.0.0.1:9/v1", model="small")
    call("create_token", name="laptop", role="agent", wings=["orchard"])
    orchard = Wing.objects.get(name="orchard")
    Folder.objects.create(wing=orchard, path="/home/ana/orchard")
    later = timezone.now() + timedelta(days=36_500)
    Watch.objects.create(path="/home/ana/notes", mode="auto", extract="exchange", due_at=later)
    Usage.objects.create(role="summary", day=date(2026, 3, 9), requests=2)


def _add_working_state():
    chat, guide = Source.objects.get(key="one"), Source.objects.get(kind="document")
    Capture.objects.create(source=chat, event="e", words="w", turn_key="t", at=timezone.now())
    Medium.objects.create(source=guide, key="k", kind="picture", vector=[0.5, -0.25])
    Bookmark.objects.create(key="log", stamp="1", wing_ids=[chat.wing_id])
    Progress.objects.create(wing=chat.wing, step=Visit.Step.EXTRACT, history_id=0)
    Writing.objects.create(
        job=Job.objects.create(kind="narrate", state="done"), drawers=[], revisions=[]
    )
    shown = {"context": ContextWindow.objects.create(key="c"), "drawer": Drawer.objects.first()}
    ShownDrawer.objects.create(**shown)
    HandedDrawer.objects.create(at=timezone.now(), revision=1, start=0, end=0, **shown)
    new_link()
    note = {"wing": "orchard", "text": "This is not embedded yet."}
    invoke("add_drawer", AGENT, note, idempotency_key="once")


def as_export(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def empty_the_palace():
    """Reset the palace to the state of a new home, within the test's transaction."""
    tables.run_on("TRUNCATE {} CASCADE", tables.list_backed_up())
    Wing.objects.create(name="preferences", sharing="shared")
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
    identity_file().unlink(missing_ok=True)
    cache.clear()
