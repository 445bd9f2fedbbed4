"""The console's own pages, which are not a model's list or form."""

import gettext
import io
import json
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from contacts.models import Delivery, Task
from diary.models import Volume
from knowledge.models import Family, Verdict
from knowledge.proposals import pairs
from memories.models import Drawer
from memories.text.diffs import differences
from palace.console.login import new_link
from palace.console.urls import PAGES
from palace.context.briefing import RECENT_SESSIONS
from tests.support import CHECKOUT
from tests.support.console import hidden_in, jargon_in
from tests.support.helpers import (
    AGENT,
    add,
    apply,
    call,
    converse,
    found,
    infer,
    revise,
    saying,
    work,
)
from tests.support.running import program

pytestmark = pytest.mark.django_db

MARKUP = '"><script>alert(1)</script>'


def fill(number):
    """Add one more of everything that a page lists, with HTML markup in every text."""
    words, here = f"{MARKUP} pears {number}", {"wing": MARKUP}
    converse(
        f"Ana: {words} said", f"Wren: {words} heard", key=words, time="2026-03-09T10:00Z", **here
    )
    said, note = saying(f"{words} said"), add(words, room=words, **here)
    infer(f"{words} inferred", saying(f"{MARKUP} pears 0 said"), said, **here)
    revise("correct", said, text=f"{words} said again", reason=words)
    revise("correct", add(f"{words} wrong", **here), AGENT, text=f"{words} right", reason=words)
    call("set_predicate", predicate=words, single_valued=True)
    for value in (words, "other"):
        call("add_fact", subject=MARKUP, predicate=words, object=value, **here)
    add("x", wing=words, room=words)
    call(
        "create_tunnel",
        label=words,
        from_wing=MARKUP,
        from_room=words,
        to_wing=words,
        to_room=words,
    )
    family = Family.objects.create(wing=note.wing, name=words, titled_size=1)
    family.memberships.create(drawer=note)
    call("create_volume", title=words, entries=[family.uid, said.uid], **here)
    for verdict in Verdict.values[:2]:
        pairs.propose(note, add(f"{words} {verdict}", **here), verdict, words)
    if not number:
        call("create_contact_policy", name=MARKUP, enabled=True)
    for confirmed in (False, True):
        call(
            "create_contact_task",
            text=words,
            reason=words,
            due_at="2026-03-09",
            confirmed=confirmed,
            policy=MARKUP,
            drawer=note.uid,
            **here,
        )
    task = Task.objects.latest("pk")
    Delivery.objects.create(
        task=task,
        policy=task.policy,
        due_at=task.due_at,
        state="uncertain",
        body=json.dumps({"text": words}),
    ).attempts.create(detail=words)
    call("write_diary", agent="wren", text=words, topic=words, occurred_at="2026-03-09")
    about = here | {"text": words, "evidence": [note.uid]}
    call("add_rule", text=f"Never eat {words}", **here)
    call("record_agreement", **about)
    claim = call("record_hypothesis", context=words, agent_version=MARKUP, **about)
    case = call(
        "predict", hypothesis=claim["id"], case=words, probability=1, generic_probability=0.5
    )
    call(
        "assess_prediction",
        id=case["id"],
        outcome=False,
        note=words,
        evidence=[add(f"{words} seen", **here).uid],
    )


def addresses():
    ids = {"topic": Family.objects.earliest("pk").uid, "volume": Volume.objects.earliest("pk").uid}
    first = saying(f"{MARKUP} pears 0 said").pk
    ids["session"] = Drawer.objects.get(pk=first).source.uid
    asked = {"query": f"{MARKUP} pears", "day": "2026-03-09"}
    return [
        *(reverse(f"console:{name}", args=[ids[name]] if name in ids else []) for name in PAGES),
        *(reverse(f"console:{name}", query=asked) for name in ("memories", "lab", "calendar")),
        reverse("console:memories", query={"wing": MARKUP}),
        reverse("console:graph", query={"of": "rooms", "start": MARKUP}),
        reverse("console:pick", query={"query": "pears", "wing": MARKUP, "volume": ""}),
        reverse("admin:memories_drawer_change", args=[first]),
        reverse("admin:memories_drawer_compare", args=[first]),
    ]


def test_each_page_needs_a_login_has_a_policy_and_shows_text_as_text(console):
    fill(0)
    call("set_identity", text=MARKUP)
    for address in addresses():
        reply = console.get(address)
        assert reply.status_code == 200, address
        assert "<script>alert" not in reply.text, address
        assert not jargon_in(reply), address
        assert "script-src 'self' 'unsafe-eval';" in reply["Content-Security-Policy"]
        assert Client().get(address).url.startswith("/admin/login/")
    assert Client().get(reverse("console:export")).url.startswith("/admin/login/")


def test_each_page_takes_the_same_queries_for_more_rows(console):
    def queries(address):
        console.get(address)  # warms the caches
        with CaptureQueriesContext(connection) as asked:
            console.get(address)
        return len(asked)

    for number in range(RECENT_SESSIONS):  # a briefing reads each of so many sessions by itself
        converse(
            f"Ana: Prune row {number}.", key=f"row {number}", wing=MARKUP, time="2026-03-08T10:00Z"
        )
    counts = []
    for numbers in (range(2), range(2, 6)):
        for number in numbers:
            fill(number)
        counts.append({address: queries(address) for address in addresses()})
    assert counts[0] == counts[1]


def test_an_empty_palace_has_every_page_and_says_how_to_connect(console):
    for route, _view in PAGES.values():
        if "<" not in route:
            assert console.get(f"/admin/{route}").status_code == 200, route
    assert "palace setup" in console.get("/admin/").text


@pytest.mark.parametrize("value", ["\0", "-1", "9" * 30, "0001-01-01", "9999-12-31", "nan"])
def test_a_parameter_that_makes_no_sense_breaks_no_page(console, value):
    add("Pears.")
    names = (
        "query wing room since until day cursor page skip start entity budget version "
        "world persona as_of"
    )
    for route in "browse timeline calendar graph lab entries self-knowledge sessions".split():
        form = console.get(f"/admin/{route}/").context.get("form")
        for name in {"page", "version", *(form.fields if form else ())} & set(names.split()):
            assert console.get(f"/admin/{route}/", {"query": "a", name: value}).status_code == 200


def test_a_change_needs_a_csrf_token():
    client = Client(enforce_csrf_checks=True)
    client.get(new_link())
    for address in ("settings/", "maintenance/reindex/", "memories/drawer/", "palace/token/add/"):
        assert client.post(f"/admin/{address}").status_code == 403
    assert client.get("/admin/maintenance/reindex/").status_code == 405


def test_no_step_has_a_field_that_its_page_also_uses():
    steps = {step for each in admin.site._registry.values() for step in getattr(each, "steps", ())}
    used = set(re.findall('name="(\\w+)"', (CHECKOUT / "templates/admin/step.html").read_text()))
    assert "return_to" in used
    assert not [step for step in steps if used & set(step.base_fields)]


def test_markdown_is_rendered_but_runs_and_fetches_nothing(console):
    text = "**Bold** [a](javascript:alert(1)) ![b](http://a.example/b.png) <img src=x>"
    call("write_diary", agent="wren", text=text)
    page = console.get(reverse("console:diary")).text
    assert "<strong>Bold</strong>" in page
    assert not re.search('href="javascript|<img src="?(x|http)', page)


def test_memories_are_filtered_by_origin_kind_status_and_day(console):
    def listed(**filters):
        page = console.get(reverse("console:memories"), filters)
        return [drawer.text for drawer in page.context["drawers"]]

    said = add("Pears.", occurred_at="2026-03-09T23:30Z")
    infer("Cider.", said, kind="commitment")
    add("Exit 0", origin="tool")
    revise("archive", add("Old pears."))
    assert listed() == ["Cider.", "Pears."]
    assert listed(origin="tool") == ["Exit 0"]
    assert listed(kind="commitment") == ["Cider."]
    assert listed(status="archived", query="pears") == ["Old pears."]
    assert listed(since="2026-03-09", until="2026-03-09") == ["Pears."]


def test_times_are_in_the_owners_zone(console, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    drawer = add("Pears.", occurred_at=datetime(2026, 3, 9, 23, 30, tzinfo=UTC))
    assert "2026-03-10 07:30" in console.get(f"/admin/memories/drawer/{drawer.pk}/change/").text
    weeks = console.get(reverse("console:calendar"), {"day": "2026-03-01"}).context["weeks"]
    assert [cell["day"].day for week in weeks for cell in week if cell["count"]] == [10]


def test_the_graph_keeps_to_a_date_and_a_large_one_to_a_neighbourhood(console):
    def graph(**asked):
        return console.get(reverse("console:graph"), asked).context["graph"]

    home = {"wing": "notes", "subject": "Ana", "predicate": "lives_in"}
    call("add_fact", object="Lyon", valid_from="2020-01-01", valid_to="2024-01-01", **home)
    call("add_fact", object="Vienne", valid_from="2024-01-01", **home)
    assert [edge.end for edge in graph(day="2022-01-01").edges] == ["Lyon"]
    for number in range(81):
        call(
            "add_fact",
            wing="notes",
            subject=f"tree {number}",
            predicate="bears",
            object=f"pear {number}",
        )
    assert (graph().is_partial, len(graph().edges)) == (True, 20)
    assert [edge.end for edge in graph(start="ana").edges] == ["Vienne"]


def test_the_timeline_and_the_graph_show_a_worlds_facts_and_keep_to_a_day(console):
    def bars(**asked):
        page = console.get(reverse("console:timeline"), asked)
        return [bar["drawer"].text for bar in page.context["bars"]]

    for year in ("2010", "2020"):
        call(
            "add_fact",
            wing="a",
            subject="Smaug",
            predicate="woke_in",
            object=year,
            valid_from=year,
            world="tale",
        )
    assert (bars(), bars(world="tale", until="2013-01-01")) == ([], ["Smaug woke in 2010"])
    assert len(console.get(reverse("console:graph"), {"world": "tale"}).context["graph"].edges) == 2


def test_a_facts_page_offers_the_steps_that_keep_it_a_fact(console):
    call("add_fact", wing="a", subject="Bo", predicate="drives", object="the tractor")
    page = console.get(f"/admin/memories/drawer/{saying('tractor').pk}/change/").text
    assert 'action="/admin/knowledge/fact/"' in page
    assert 'value="correct"' not in page


def test_a_stale_correction_is_refused_once_and_keeps_its_words(console):
    page, drawer = "/admin/memories/drawer/", add("Six.")
    form = console.post(page, {"action": "correct", "_selected_action": drawer.pk})
    revise("correct", drawer, text="Seven.")
    refused = apply(console, page, "correct", drawer, text="Eight.", **hidden_in(form))
    assert (saying("Seven."), "Eight." in refused.text) == (drawer, True)
    apply(console, page, "correct", drawer, text="Eight.", **hidden_in(refused))
    assert saying("Eight.") == drawer


def test_what_is_gone_says_so_within_the_console(console):
    back = {"return_to": reverse("console:review")}
    page = apply(console, "/admin/memories/review/", "accept", add("Fine."), **back)
    assert "settled or erased already" in page.text
    assert page.request["PATH_INFO"] == back["return_to"]
    page = console.get("/admin/memories/drawer/0/change/")
    assert (page.status_code, "may have been erased" in page.text) == (404, True)


def test_the_lab_shows_the_text_that_an_agent_gets(console):
    add("The pears are ripe.")
    call("set_identity", text="You are Wren.")
    page = console.get(reverse("console:lab"), {"query": "pears", "budget": 200}).context
    assert page["search"]["text"] == call("search", query="pears", budget=200)["text"]
    assert "pears are ripe" in page["search"]["text"]
    assert "You are Wren." in page["waking"]["text"]


def test_all_the_labs_panels_keep_to_its_date(console):
    call(
        "add_fact",
        wing="a",
        subject="Bo",
        predicate="drives",
        object="the tractor",
        valid_from="2020",
        valid_to="2022",
    )
    Drawer.objects.update(pinned=True)  # so that the briefing has a place for the fact
    for as_of, is_shown in {"2021-01-01": True, "2023-01-01": False}.items():
        asked = {"query": "Bo drives the tractor", "wing": "a", "as_of": as_of}
        page = console.get(reverse("console:lab"), asked).context
        shown = ["tractor" in page[panel]["text"] for panel in ("search", "prompt", "waking")]
        assert shown == [is_shown] * 3


def test_a_search_a_timeline_and_a_graph_keep_to_what_was_asked(console):
    add("The pears are ripe.")
    add("Zed came by.")
    call("add_fact", wing="notes", subject="Zed Miller", predicate="buys", object="cider")
    assert console.get(reverse("console:memories"), {"query": "qzxv"}).context["drawers"] == []
    page = console.get(reverse("console:timeline"), {"entity": "zed"})
    assert [each.text for each in page.context["drawers"]] == ["Zed came by."]
    page = console.get(reverse("console:graph"), {"start": "mill"})
    assert [edge.start for edge in page.context["graph"].edges] == ["Zed Miller"]


def test_settings_save_the_identity_and_show_a_new_token_once(console, client):
    apply(console, reverse("console:identity"), text="You are Wren.")
    assert call("get_identity")["text"] == "You are Wren."

    page = apply(console, "/admin/palace/token/add/", token_name="script", role="agent")
    token = page.context["made"]["token"]
    assert (
        Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/status").status_code
        == 200
    )
    assert token not in console.get("/admin/palace/token/").text


def test_maintenance_rebuilds_a_lost_index(console):
    add("Pears.")
    Drawer.objects.filter(text="Pears.").update(text="Quinces.")  # without updating the index
    assert not found("quinces")
    console.post(reverse("console:reindex"))
    work("reindex")
    assert found("quinces") == ["Quinces."]


def test_chinese_is_compared_by_character():
    assert differences("我住在北京。", "我住在南京。") == [
        ("same", "我住在"),
        ("removed", "北"),
        ("added", "南"),
        ("same", "京。"),
    ]


@given(*[st.text("ab 京\n.")] * 2)
def test_a_comparison_holds_both_texts_whole(old, new):
    runs = differences(old, new)
    assert "".join(text for change, text in runs if change != "added") == old
    assert "".join(text for change, text in runs if change != "removed") == new


def test_the_console_speaks_chinese_and_the_api_does_not(console, owner):
    chinese = {"Accept-Language": "zh-CN"}
    assert "概览" in console.get("/admin/", headers=chinese).text
    assert owner.post("/api/v1/drawers", {}, "json", headers=chinese).text.isascii()


def test_every_message_has_its_chinese_and_is_compiled(tmp_path):
    msgfmt, folder = program("msgfmt"), Path("palace/locale/zh_Hans/LC_MESSAGES")
    for name in ("palace", "memories", "knowledge", "contacts", "diary", "templates"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.pyc"))
    (tmp_path / "locale").symlink_to(tmp_path / "palace/locale")
    extract = [sys.executable, "-m", "django", "makemessages", "-l", "zh_Hans"]
    subprocess.run(extract, cwd=tmp_path, env={"PATH": str(Path(msgfmt).parent)}, check=True)
    compiled = subprocess.run(
        [msgfmt, "--check-format", "--statistics", "-o", "-", tmp_path / folder / "django.po"],
        env={"LC_ALL": "C"},
        capture_output=True,
        check=True,
    )
    assert re.fullmatch(rb"\d+ translated messages.\n", compiled.stderr)
    fresh, shipped = (
        gettext.GNUTranslations(io.BytesIO(each))._catalog | {"": ""}
        for each in (compiled.stdout, (CHECKOUT / folder / "django.mo").read_bytes())
    )
    assert fresh == shipped
