"""Both sets of MCP tools, called as the /mcp endpoint calls them."""

import json
from dataclasses import replace

import pytest

from memories.errors import Forbidden, InvalidInput, NotFound
from memories.models import Folder, Wing
from memories.text.tokens import count_tokens
from palace.mcp import core, native
from palace.mcp.budgets import MOST_TOKENS, fit_json
from palace.mcp.tools import Session, find_tool
from tests.support.dumps import places_holding
from tests.support.helpers import AGENT, add, converse, fresh, mine, saying, texts, write
from tests.support.tools import SESSION, TOOLS, use, use_mempalace

pytestmark = pytest.mark.django_db


def test_the_native_set_is_small_and_annotated():
    listings = [tool.listing for tool in native.TOOLS]
    assert len(listings) <= 25
    assert len(json.dumps(listings)) <= 16_000
    read_only = {each["name"] for each in listings if each["annotations"]["readOnlyHint"]}
    reading = "search read read_file wake_up history facts rooms diary_read"
    assert read_only == {*reading.split(), "list_contact_tasks", "read_self_knowledge"}


@pytest.mark.parametrize(
    "slips",
    [
        {"limit": "1"},
        {"limit": 1.0},
        {"top_k": 1, "wing": ""},
        {"limit": 1, "origin": "User"},
        {"limit": 1, "origin": '["user"]', "shared": "false", "since": 2020},
    ],
)
def test_common_slips_are_understood(slips):
    add("Pears ripen.", wing="orchard")
    add("Pears fall.", wing="orchard")
    assert len(use("search", query="pears", **slips)["results"]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "query: This argument is required"),
        ({"query": "x", "limit": "many"}, "limit: 'many'"),
        ({"query": "x", "wnig": "a"}, "Did you mean 'wing'"),
        ({"query": {"a": 1}}, "as text"),
    ],
)
def test_other_mistakes_say_what_to_do(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        use("search", **arguments)


def test_an_agent_remembers_reads_corrects_and_retracts():
    converse("Ana: We prune in May.", "Bo: Noted, May.", wing="orchard")
    made = use("remember", content="Ana prunes in May.", evidence=saying("We prune").uid)
    assert (made["wing"], made["origin"]) == ("orchard", "inference")
    assert use("remember", text="Twice.") == use("remember", text="Twice.")

    fixed = use("correct", id=saying("We prune").uid, text="We prune in March.", reason="Said so")
    assert (fixed["staled"], fixed["awaits_the_users_review"]) == (1, True)
    assert [each["text"] for each in use("read", id=fixed["id"])["results"]] == [
        "We prune in March.",
        "Noted, May.",
    ]
    assert use("history", id=made["id"])["evidence"][0]["holds"] is False
    assert use("retract", id=saying("Twice").uid, reason="No")["status"] == "retracted"
    assert "March" in TOOLS["wake_up"].call(SESSION, {}).text


def test_facts_rooms_and_files(tmp_path):
    triple = {"subject": "Ana", "predicate": "works at", "object": "Acme"}
    use("add_fact", wing="life", valid_from=2020, **triple)
    assert use("end_fact", new_object="Birch", at="2024", **triple)["wing"] == "life"
    assert [each["object"] for each in use("facts", entity="ana", timeline="true")["facts"]] == [
        "Acme",
        "Birch",
    ]

    mine(write(tmp_path, {"MEMORY.md": "One.\nTwo."}), wing="agent")
    assert use("read_file", path="MEMORY.md", first="2")["text"] == "Two."
    use("link_rooms", from_wing="life", from_room="general", to_wing="agent", to_room="general")
    assert (len(use("rooms", tunnels=True)["explicit"]), len(use("rooms")["wings"])) == (1, 2)


def test_each_agent_has_a_diary_whose_entries_come_back_whole():
    for agent, text in (("Mia", "First."), ("Leo", "Grafted."), ("mia", "Long. " * 900)):
        use("diary_write", agent=agent, text=text, topic="pears")
    assert [each["text"] for each in use("diary_read", agent="MIA")["entries"]] == [
        "Long. " * 900,
        "First.",
    ]
    assert Wing.objects.get(name="diary-mia").kind == "diary"
    assert (
        "diary of the assistant leo] Grafted."
        in TOOLS["search"].call(SESSION, {"query": "grafted", "wing": "*"}).text
    )


def test_a_write_goes_to_the_wing_of_the_sessions_folder_or_token(tmp_path):
    (tmp_path / "shop").mkdir()
    assert use("remember", Session(AGENT, folder=tmp_path / "shop"), text="a")["wing"] == "shop"
    assert use("remember", Session(AGENT), text="b")["wing"] == "notes"
    limited = replace(AGENT, wing_ids=frozenset([saying("a").wing_id]))
    assert use("remember", Session(limited), text="c")["wing"] == "shop"


def test_a_search_keeps_to_a_project_but_not_to_a_folder_that_is_none(tmp_path):
    add("A quokka lives here.", wing="zoo")
    write(tmp_path, {"plain/list.txt": "Milk.", "shop/palace.yaml": "wing: shop"})

    def count(folder):
        session = Session(AGENT, folder=tmp_path / folder)
        return len(use("search", session, query="quokka")["results"])

    assert (count("plain"), count("shop")) == (1, 0)
    use("remember", Session(AGENT, folder=tmp_path / "plain"), text="This folder now has a wing.")
    assert count("plain") == 0


class TestMemPalace:
    def test_drawers(self):
        said = {
            "wing": "shop",
            "room": "auth",
            "content": "Tokens last an hour.",
            "source_file": "/a/b.md",
        }
        made = use_mempalace("add_drawer", **said)
        id = made["drawer_id"]
        assert made == {
            "success": True,
            "drawer_id": id,
            "wing": "shop",
            "room": "auth",
            "chunks": 1,
        }
        assert use_mempalace("add_drawer", **said)["reason"] == "already_exists"
        (hit,) = use_mempalace(
            "search", query="tokens", limit="3", source_file="b.md", context="x"
        )["results"]
        assert (hit["drawer_id"], hit["source_path"], hit["similarity"] + hit["distance"]) == (
            id,
            "/a/b.md",
            pytest.approx(1),
        )
        assert use_mempalace("check_duplicate", content="tokens last an hour")["is_duplicate"]
        assert not use_mempalace("check_duplicate", content="Tokens are blue.")["is_duplicate"]

        use_mempalace("update_drawer", drawer_id=id, content="Tokens last a day.", wing="blog")
        assert use_mempalace("get_drawer", drawer_id=id)["content"] == "Tokens last a day."
        assert use_mempalace("get_taxonomy") == {"taxonomy": {"blog": {"auth": 1}}}
        assert (
            use_mempalace("status").items() >= {"wings": {"blog": 1}, "rooms": {"auth": 1}}.items()
        )
        assert use_mempalace("list_drawers", offset=1).items() >= {"total": 1, "count": 0}.items()

    def test_an_update_of_the_users_words_keeps_them_and_a_delete_only_retracts(self):
        said = add("Prune in May.")
        new = use_mempalace("update_drawer", drawer_id=said.uid, content="Prune in March.")[
            "drawer_id"
        ]
        assert use_mempalace("delete_drawer", drawer_id=said.uid)["deleted_ids"] == [new]
        assert (texts(), fresh(said).text, saying("March").status) == (
            [],
            "Prune in May.",
            "retracted",
        )
        with pytest.raises(NotFound):
            use_mempalace("get_drawer", drawer_id=new)

    def test_facts(self):
        about = {"subject": "Ana Silva", "predicate": "works_at"}
        use_mempalace("kg_add", object="Acme", valid_from="2020-01-01", **about)
        use_mempalace(
            "kg_supersede", old_object="Acme", new_object="Birch", at="2024-03-01", **about
        )
        reply = use_mempalace("kg_query", entity="Ana")
        assert (reply["resolved_from"], reply["count"], reply["active_facts"][0]["object"]) == (
            "Ana",
            2,
            "Birch",
        )
        assert (
            reply["historical_facts"][0].items()
            >= {"direction": "outgoing", "valid_to": "2024-03-01", "current": False}.items()
        )
        assert (
            use_mempalace("kg_query", entity="acme", as_of="2021-01-01", direction="incoming")[
                "count"
            ]
            == 1
        )

        assert use_mempalace("kg_invalidate", object="Birch", **about)["success"]
        assert use_mempalace("kg_timeline", offset=1)["timeline"][0]["object"] == "Birch"
        assert use_mempalace("kg_stats").items() >= {"triples": 2, "expired_facts": 2}.items()

    def test_rooms_tunnels_and_diary(self):
        shown = add("a", wing="shop", room="auth")
        add("b", wing="blog", room="auth")
        add("c", wing="blog", room="themes")
        ends = {
            "source_wing": "shop",
            "source_room": "auth",
            "target_wing": "blog",
            "target_room": "themes",
        }
        tunnel = use_mempalace("create_tunnel", source_drawer_id=shown.uid, **ends)
        (step,) = use_mempalace("follow_tunnels", wing="blog", room="themes")
        assert (step["direction"], step["drawer_id"]) == ("incoming", shown.uid)
        assert use_mempalace("list_tunnels") == [tunnel]
        assert [each["room"] for each in use_mempalace("traverse", start_room="auth")] == [
            "auth",
            "themes",
        ]
        assert use_mempalace("find_tunnels", wing_a="shop", wing_b="blog")[0]["count"] == 2
        assert use_mempalace("graph_stats")["total_connections"] == 2
        assert use_mempalace("delete_tunnel", tunnel_id=tunnel["id"]) == {"deleted": tunnel["id"]}

        use_mempalace("diary_write", agent_name="Mia", content="Done.")
        assert (
            use_mempalace("diary_read", agent_name="mia", last_n="1")["entries"][0]["content"]
            == "Done."
        )


@pytest.mark.parametrize("budget", [150, 170, 190])
def test_the_lines_after_a_page_count_towards_its_budget(budget):
    converse(*(f"Ana: Prune tree {n} in March." for n in range(30)), wing="orchard")
    for number in range(30):
        add(f"Row {number} has pears.", wing="orchard")
    reading = {"id": saying("Prune tree 0 ").uid, "span": "source"}
    for name, arguments in {"read": reading, "wake_up": {}, "search": {"query": "pears"}}.items():
        text = TOOLS[name].call(SESSION, arguments | {"budget": budget}).text
        assert budget / 3 < count_tokens(text) <= budget


def test_an_agent_cannot_store_a_private_part():
    use("remember", text="Pay <private>Ana 500</private> monthly.")
    assert texts() == ["Pay [private] monthly."]


def test_the_core_set_names_every_tool_and_keeps_each_ones_rules():
    listed = json.dumps([tool.listing for tool in core.TOOLS])
    assert [tool.name for tool in native.TOOLS if tool.name not in listed] == []

    use_tool = find_tool(core.TOOLS, "use_tool").call
    note = {"name": "remember", "arguments": '{"text": "Pay <private>Ana</private> monthly."}'}
    kept_out = replace(SESSION, is_kept_out=True)
    with pytest.raises(Forbidden):
        use_tool(kept_out, note)
    use_tool(SESSION, note)
    assert texts() == ["Pay [private] monthly."]
    assert "monthly" in use_tool(kept_out, {"name": "search", "arguments": {"q": "pay"}}).text
    with pytest.raises(InvalidInput, match="arguments: Give it as a JSON object"):
        use_tool(SESSION, {"name": "facts", "arguments": "Ana"})


@pytest.mark.parametrize(
    ("name", "config"), [("quagga", "{}"), ("work", "wing: quagga"), ("quagga/shop", "{}")]
)
def test_a_kept_out_session_reads_as_a_new_project_and_leaves_no_trace(
    tmp_path, own_folders, name, config
):
    mine(write(tmp_path / "shop", {"prices.md": "The price of pears is 3."}))
    add("Always give a price in euros.", wing="preferences")
    folder = write(tmp_path / name, {"palace.yaml": config})
    session = Session(AGENT, folder=folder, is_kept_out=True)

    for tool, arguments in (("wake_up", {}), ("search", {"query": "price"})):
        text = TOOLS[tool].call(session, arguments).text
        assert ("euros" in text, "pears" in text) == (True, False)
    assert (places_holding("quagga"), Folder.objects.count()) == (set(), 1)


def test_a_long_list_is_cut_and_says_how_much_is_missing():
    text = fit_json({"rooms": [{"name": f"room {n}"} for n in range(5000)]})
    *rooms, rest = json.loads(text)["rooms"]
    assert count_tokens(text) <= MOST_TOKENS
    assert rest == f"… and {5000 - len(rooms)} more"
