"""Proposals about duplicates and conflicts: the rules, the model, and the owner's decision."""

import json

import pytest

from knowledge.models import Proposal
from knowledge.proposals import rules
from memories.errors import Conflict, Forbidden
from palace.mcp import native
from palace.mcp.tools import Session
from tests.support.dumps import places_holding
from tests.support.helpers import (
    AGENT,
    add,
    apply,
    call,
    converse,
    embed,
    found,
    git,
    log_line,
    mine,
    revise,
    saying,
    statuses,
    texts,
    work,
    write,
)
from tests.support.model_server import said

pytestmark = pytest.mark.django_db


@pytest.fixture
def proposed(db, settings):
    settings.PALACE_EMBEDDING_MODEL = "none"

    def proposed(wing="notes"):
        call("organise", wing=wing)
        work("organise")
        return call("list_proposals", wing=wing)["results"]

    return proposed


def verdicts(*given):
    names = ("verdict", "holds", "reason")
    return said(
        json.dumps(
            {
                "verdicts": [
                    {"other": n, **dict(zip(names, each, strict=True))}
                    for n, each in enumerate(given, 1)
                ]
            }
        )
    )


@pytest.mark.parametrize(
    ("one", "other", "values"),
    [
        ("We release on Tuesdays.", "We release on Thursdays.", ("Tuesdays", "Thursdays")),
        ("The API listens on port 8000.", "The API listens on port 8080", ("8000", "8080")),
        ("Ana lives in Paris.", "Ana lives in New York.", ("Paris", "New York")),
        ("My editor is vim.", "My editor is emacs.", ("vim", "emacs")),
        ("I eat meat.", "I don't eat meat.", ("yes", "no")),
        ("Ana drinks coffee.", "Ana does not drink coffee.", ("yes", "no")),
        ("小王住在上海。", "小王住在北京。", ("上海", "北京")),
        ("例会定在周二下午。", "例会定在周四下午。", ("二", "四")),
        ("我喜欢吃辣。", "我不喜欢吃辣。", ("yes", "no")),
        ("I like tea.", "I like coffee.", None),
        ("Ana is tall.", "Ana is kind.", None),
        ("Ticket 41 is closed.", "Ticket 42 is closed.", None),
        ("The rent for 2024 is 900.", "The rent for 2025 is 950.", None),
        ("Ana lives in Paris.", "Bo lives in Paris.", None),
        ("我喜欢猫。", "我喜欢狗。", None),
    ],
)
def test_statements_differ_in_a_value_only_where_one_excludes_the_other(one, other, values):
    assert rules.difference(one, other) == values
    assert not values or rules.opening_of(one) == rules.opening_of(other)


def test_a_likely_conflict_changes_nothing_until_it_is_accepted(proposed):
    old, new = add("The rent is 900.", occurred_at="2026-01-01T00:00Z"), add("The rent is 950.")
    (proposal,) = proposed()
    assert (
        proposal["verdict"],
        proposal["first"]["id"],
        "“900” and “950”" in proposal["reason"],
    ) == ("supersede", old.uid, True)
    assert statuses(old, new) == ["active", "active"]
    with pytest.raises(Forbidden):
        call("accept_proposal", AGENT, id=proposal["id"])

    call("accept_proposal", id=proposal["id"])
    assert (found("rent"), found("rent", as_of="2026-02")) == ([new.text], [old.text])
    with pytest.raises(Conflict, match="decided"):
        call("reject_proposal", id=proposal["id"])


def test_another_wing_persona_world_time_or_speaker_is_no_conflict(proposed):
    add("The rent is 900.", valid_from="2026-01-01T00:00Z")
    for place in (
        {"wing": "flat"},
        {"persona": "mia"},
        {"world": "oz"},
        {"valid_to": "2026-01-01T00:00Z"},
    ):
        add("The rent is 950.", **place)
    converse(
        "Ana: I live in Oslo.",
        "Bo: I live in Rome.",
        "Ana: Fix test 3.",
        "Ana: Fix test 4.",
        wing="notes",
    )
    converse("Ana: My run today is 5 km.", "Ana: My run today is 8 km.", wing="notes", key="runs")
    assert proposed() == []


def test_statements_that_a_merge_brings_together_are_compared(proposed):
    add("The rent is 900.", wing="flat"), add("The rent is 950.")
    assert proposed("flat") == proposed() == []
    call("merge_wings", wing="flat", into="notes")
    assert len(proposed()) == 1


def test_a_rejected_pair_does_not_return_even_when_it_is_said_again(proposed):
    converse("Ana: I live in Oslo.", "Ana: I live in Rome.", wing="notes")
    call("reject_proposal", id=proposed()[0]["id"])
    converse("Ana: I live in Oslo.", "Ana: I live in Rome.", wing="notes", key="again")
    assert proposed() == []


def test_of_duplicates_the_users_is_kept_and_a_correction_answers_a_proposal(proposed, console):
    guess, own = add("Ana is allergic to nuts", origin="assistant"), add("Ana is allergic to nuts.")
    first, _ = add("Water on Mondays, always."), add("water on Mondays, always")
    assert [each["verdict"] for each in proposed()] == ["duplicate"] * 2
    revise("correct", first, text="Weed the beds.")

    apply(console, "/admin/knowledge/proposal/", "accept", Proposal.objects.open().get())
    assert statuses(guess, own) == ["superseded", "active"]


def test_the_model_judges_and_the_owner_decides(proposed, give, model_server):
    facts = [
        call("add_fact", wing="notes", subject="Ana", predicate="drives", object=car)
        for car in ("a Fiat", "a van")
    ]
    add("The rent is 900."), add("The rent is 950.")
    proposed()
    give("conflict")
    model_server.will(
        verdicts(("refute", "other", "She has one car.")),
        verdicts(("coexist", None, "Two zyxflats.")),
    )
    call("judge_conflicts", wing="notes")
    assert work("judge")[0].state == "done"

    cars, rents = call("list_proposals")["results"]
    assert (rents["verdict"], rents["judged_by"], cars["first"]["id"]) == (
        "coexist",
        "stand-in",
        facts[1]["id"],
    )
    assert call("accept_proposal", id=cars["id"])["first"]["status"] == "refuted"
    call("reject_proposal", id=rents["id"])
    call("judge_conflicts", wing="notes")
    work("judge")
    assert (call("list_proposals")["results"], len(model_server.asked)) == ([], 2)
    call("erase_drawer", id=saying("950").uid)
    assert not places_holding("zyxflats")


def test_the_model_is_asked_about_notes_that_are_near_in_meaning_only(give, model_server):
    lisbon, _, porto = (
        add("I live in Lisbon."),
        add("The database is MySQL."),
        add("我住在波尔图。"),
    )
    embed()
    give("conflict")
    model_server.will(verdicts(("supersede", "statement", "She moved.")))
    call("judge_conflicts", wing="notes")
    assert work("judge")[0].state == "done"

    (proposal,) = call("list_proposals")["results"]
    assert (proposal["first"]["id"], proposal["second"]["id"]) == (lisbon.uid, porto.uid)
    assert "MySQL" not in str([each.body for each in model_server.asked])


def test_a_verdict_settles_a_conflict_of_single_valued_facts(give, model_server):
    give("conflict")
    call("set_predicate", predicate="lives_in", single_valued=True)
    for city, since in (("Oslo", "2020"), ("Rome", "2025")):
        call(
            "add_fact",
            wing="notes",
            subject="Ana",
            predicate="lives_in",
            object=city,
            valid_from=since,
        )
    model_server.will(said('{"verdicts": []}'), verdicts(("supersede", "statement", "She moved.")))
    call("judge_conflicts", wing="notes")
    (job,) = work("judge")
    assert (job.state, "lacks a verdict" in job.message) == ("failed", True)

    call("retry_job", id=job.uid)
    work("judge")
    (proposal,) = call("list_proposals")["results"]
    with pytest.raises(Conflict, match="began before"):
        call("accept_proposal", id=proposal["id"], reverse=True)
    call("accept_proposal", id=proposal["id"])
    cities = [
        call("list_facts", entity="Ana", as_of=year)["results"][0]["object"]
        for year in ("2024", "2026")
    ]
    assert (cities, call("list_conflicts")["results"]) == (["Oslo", "Rome"], [])


def test_mining_again_takes_in_no_other_project_and_no_chat_that_was_left_out(proposed, tmp_path):
    for name in ("shop", "journal"):
        git(write(tmp_path / "code" / name, {"a.txt": f"Of the {name}."}), "init")
    plain = write(tmp_path / "plain", {"b.txt": "Plain.", "c.jsonl": log_line("1", "user", "Hi")})
    mine(tmp_path / "code"), mine(plain, wing="shop", mode="project")
    write(tmp_path / "code", {"shop/new.txt": "New."})
    call("organise", wing="shop", mine=True)
    work("organise")
    assert sorted(texts(wing__name="shop")) == ["New.", "Of the shop.", "Plain."]


def test_the_tool_mines_the_project_again_and_reviews_it(proposed, tmp_path, monkeypatch):
    mine(write(tmp_path, {"a.txt": "Nothing yet."}), wing="shop")
    write(tmp_path, {"plan.md": "# Plan\nIt was warm. We decided to use Stripe."})
    converse(
        "Ana: The login page is broken.",
        "Ana: 导出报表的时候报错。",
        "Ana: The checkout keeps crashing.",
        "Bo: I fixed the login page.",
        "Ana: The limit is 5.",
        "Ana: The limit is 9.",
        wing="shop",
    )
    add("I will send the invoice.", wing="shop", kind="commitment")
    call("write_checkpoint", wing="shop", blockers=["No test card"])
    monkeypatch.setattr(native.organising.time, "sleep", lambda seconds: work("organise"))
    tool = next(each for each in native.TOOLS if each.name == "organise")
    text = tool.run(Session(AGENT, "shop")).text

    sections = dict(each.split("\n", 1) for each in text.split("## ")[1:])
    assert f"[{saying('Stripe').uid}," in sections["Decisions"]
    assert (
        "We decided to use Stripe." in sections["Decisions"],
        "warm" in text,
        "login" in text,
    ) == (True, False, False)
    assert all(words in sections["Open problems"] for words in ("报错", "checkout", "No test card"))
    assert "invoice" in sections["Open commitments"]
    assert "The limit is 9." in sections["Conflicts, for the user to settle"]
    assert all(
        words in tool.description for words in ("review this project", "整理记忆", "项目复盘")
    )
