"""Storing the demo's story, through the same operations that users have."""

import random
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from memories import jobs
from memories.callers import COMMAND_LINE, Caller, Role
from memories.models import Drawer, Job
from palace.demo import sessions, story, work
from palace.operations.invoke import invoke

WREN = Caller("token:wren", Role.AGENT)
PREDICTIONS = 24


def fill_demo() -> None:
    _call(
        "set_identity", text="You are Wren. You help Ana run Pear Hill, an orchard with a web shop."
    )
    for days, steps in work.SESSIONS:
        sessions.play(steps, _morning() - timedelta(days=days))
    _add_chats()
    _add_facts()
    _add_corrections()
    _add_reminders()
    _add_diary_and_predictions()
    _organise_topics()


def _call(operation: str, caller: Caller = COMMAND_LINE, /, **data: Any) -> dict[str, Any]:
    return invoke(operation, caller, data)


def _morning() -> datetime:
    return timezone.localtime().replace(hour=9, minute=0, second=0, microsecond=0)


def _days_ago(days: float | None, minutes: int = 0) -> str | None:
    return None if days is None else (_morning() - timedelta(days, minutes=-minutes)).isoformat()


def _find_drawer(words: str) -> str:
    """Return the id of the first drawer that contains these words."""
    return Drawer.objects.filter(text__contains=words).earliest("pk").uid


def _add_chats() -> None:
    guide = SimpleUploadedFile("pruning.md", story.PRUNING_GUIDE.encode())
    _call("upload_document", file=guide, wing="orchard", room="trees", occurred_at=_days_ago(30))
    for wing, title, days, lines in story.CHATS:
        voices = [{"origin": "user", "speaker": "Ana"}, {"origin": "assistant", "speaker": "Wren"}]
        turns = [
            {"id": str(n), "text": text, "time": _days_ago(days, 2 * n), **voices[n % 2]}
            for n, text in enumerate(lines)
        ]
        _call("record_conversation", wing=wing, key=title, title=title, turns=turns)
    for wing in ("orchard", "shop"):
        _call(
            "add_drawer",
            wing=wing,
            room="money",
            text=f"The {wing}'s invoices are due within 30 days.",
            occurred_at=_days_ago(15),
        )
    for text in ("Ana is allergic to wasp stings.", "Ana is allergic to wasp stings"):
        _call("add_drawer", wing="preferences", text=text, occurred_at=_days_ago(12))
    _call(
        "create_tunnel",
        from_wing="orchard",
        from_room="trees",
        to_wing="shop",
        to_room="money",
        label="yield sets prices",
    )


def _add_facts() -> None:
    _call("set_predicate", predicate="lives_in", single_valued=True)
    for subject, predicate, object, began, ended in story.FACTS:
        window = {"valid_from": _days_ago(began), "valid_to": _days_ago(ended)}
        _call(
            "add_fact",
            wing="orchard",
            subject=subject,
            predicate=predicate,
            object=object,
            **window,
        )
    _call("add_fact", WREN, wing="orchard", subject="Ana", predicate="lives_in", object="Valence")


def _add_corrections() -> None:
    infer = partial(_call, "add_drawer", WREN, wing="orchard")
    infer(
        text="The pickers must be booked by 12 August.", evidence=[_find_drawer("Conference pears")]
    )
    infer(text="The harvest needs beds for six people.", evidence=[_find_drawer("Six pickers")])
    later = (
        "The Conference pears will be ready around 20 September this year, after the cold spring."
    )
    _call("correct", id=_find_drawer("Conference pears"), text=later, reason="The blossom was late")
    _call(
        "correct",
        WREN,
        id=_find_drawer("The cider mill pays"),
        text="The cider mill pays 35 cents a kilo.",
        reason="Their last invoice says 35",
    )
    infer(text="Collect three quotes for a new irrigation pump.", kind="commitment")


def _add_reminders() -> None:
    # With no channel, nothing leaves the machine.
    _call("create_contact_policy", name="phone", enabled=True, in_sessions=True)
    plan = partial(_call, "create_contact_task", wing="orchard")
    plan(
        text="Check the drip lines.",
        reason="They leak",
        due_at=_days_ago(-1),
        recurrence="weekly",
        confirmed=True,
    )
    plan(
        wing="family",
        text="明天是妈妈的生日，记得订桂花糕。",
        reason="她最喜欢桂花糕",
        due_at=_days_ago(0),
        lunar_date="08-14",
        kind="anniversary",
        confirmed=True,
    )
    _call(
        "create_contact_task",
        WREN,
        wing="orchard",
        text="The three pump quotes are in. Shall we choose one?",
        reason="I promised to follow up",
        due_at=_days_ago(-3),
        drawer=_find_drawer("three quotes?"),
    )


def _add_diary_and_predictions() -> None:
    for days, topic, text in story.DIARY:
        _call(
            "write_diary", WREN, agent="wren", topic=topic, text=text, occurred_at=_days_ago(days)
        )
    _call(
        "write_checkpoint",
        WREN,
        wing="orchard",
        work="New pump",
        pick_up="Compare the delivery times.",
        blockers=["One supplier has not answered"],
    )
    about = {"wing": "diary-wren", "evidence": [_find_drawer("short commit")]}
    _call(
        "record_agreement",
        text="Wren keeps its messages short, and asks before it spends money.",
        **about,
    )
    claim = _call(
        "record_hypothesis",
        WREN,
        text="I answer from memory too soon when a question sounds easy.",
        context="Short factual questions",
        agent_version="wren-1",
        **about,
    )
    dice = random.Random(3)  # noqa: S311
    for number in range(1, PREDICTIONS + 1):
        chance = dice.choice([0.1, 0.3, 0.7, 0.9])
        odds = {"probability": chance, "generic_probability": dice.choice([0.35, 0.5, 0.65])}
        case = _call(
            "predict",
            WREN,
            hypothesis=claim["id"],
            case=f"I answer question {number} without searching.",
            **odds,
        )
        outcome = dice.random() < chance
        log = f"Question {number}: {'no search' if outcome else 'searched first'}"
        seen = _call("add_drawer", wing="diary-wren", room="log", origin="tool", text=log)
        _call("assess_prediction", WREN, id=case["id"], outcome=outcome, evidence=[seen["id"]])
    _call("add_drawer", wing="orchard", text="Bo is away for the first week of next month.")
    _call("add_drawer", wing="family", text="下周给妈妈打电话，问问她想不想去杭州。")


def _organise_topics() -> None:
    for wing in ("orchard", "shop", "family", "preferences"):
        _call("organise", wing=wing)
    list(jobs.run_here(Job.objects.filter(kind="organise")))
    families = [each["id"] for each in _call("list_families", wing="orchard")["results"]]
    _call(
        "create_volume",
        wing="orchard",
        title="A year at Pear Hill",
        entries=[_find_drawer("cider mill."), *families],
        by_time=True,
    )
