import pytest

from memories.mining import chat_files
from memories.models import Source, Statement
from tests.support.chat_samples import slack_export, slack_message
from tests.support.helpers import active, call, mine, texts, write

RULE = "From now on, never push to main in any of my projects."
pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("files", "is_to_an_agent"),
    [
        ({"a.txt": f"User: {RULE}\nAssistant: Understood.\n"}, True),
        ({"a.txt": f"23/03/2026, 09:00 - Ana: {RULE}\n"}, False),
        (slack_export({"2026-03-09": [slack_message(RULE)]}), False),
    ],
    ids=["transcript", "whatsapp", "slack"],
)
def test_only_talk_with_an_agent_makes_rules_and_sessions(tmp_path, files, is_to_an_agent):
    mine(write(tmp_path, files), me=["Ana"], wing="orchard")
    assert Statement.objects.filter(kind="rule").exists() == is_to_an_agent
    assert Statement.objects.filter(everywhere=True).exists() == is_to_an_agent
    assert ("push to main" in str(call("list_sessions", wing="orchard"))) == is_to_an_agent


def whatsapp(*said):
    """Each message begins with its minute, as in "05 Bo: Thanks"."""
    return "".join(f"31/12/2025, 23:{each[:2]} -{each[2:]}\n" for each in said)


def mine_chat(folder, name, *said):
    file = f"WhatsApp Chat with {name}.txt"
    mine(write(folder, {file: whatsapp(*said)}) / file)


def chats():
    return {
        source.title: [each.text for each in source.drawers.order_by("position")]
        for source in Source.objects.all()
    }


WISH, PARTY = "10 Ana: Happy new year", "10 Ana: Party at mine"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([WISH, "11 Bo: Thanks"], [WISH, "12 Cy: You too"]),
        (["01 Bo: Hello", WISH], [WISH, "12 Cy: You too"]),
        ([WISH], [WISH]),
        ([WISH, PARTY, "11 Bo: Thanks"], [WISH, PARTY, "12 Cy: You too"]),
        (
            ["01 Bo: Hello", "02 Bo: Anyone?", WISH, "10 Di: Cheers", "30 Bo: Bye"],
            ["01 Cy: Hi", "02 Cy: Well?", WISH, "10 Di: Cheers", "30 Cy: Night"],
        ),
    ],
)
def test_a_message_sent_to_two_chats_is_stored_once_in_each(tmp_path, first, second):
    for folder in ("once", "again"):
        mine_chat(tmp_path / folder, "Bo", *first)
        mine_chat(tmp_path / folder, "Cy", *second)
    words = [[each.partition(": ")[2] for each in said] for said in (first, second)]
    assert chats() == {"Bo": words[0], "Cy": words[1]}


def test_a_renamed_export_goes_on_with_its_chat_and_brings_back_nothing_erased(tmp_path):
    said = [WISH, "12 Cy: You too", "13 Ana: Lunch?", "14 Cy: Yes", "15 Cy: At one"]
    mine_chat(tmp_path, "Bo", WISH, "11 Bo: Thanks")
    mine_chat(tmp_path, "Cy", *said[:2])
    mine_chat(tmp_path, "Cyril", *said[:4])
    call("erase_drawer", id=Source.objects.get(title="Cy").drawers.get(text__contains="year").uid)
    mine_chat(tmp_path, "the latest", *said[2:])
    mine_chat(tmp_path, "all", *said)
    assert sorted(chats().values()) == [
        ["Happy new year", "Thanks"],
        ["You too", "Lunch?", "Yes", "At one"],
    ]


def test_a_whole_export_adds_nothing_to_its_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(chat_files, "TURNS_AT_ONCE", 3)
    said = [f"0{n} {'Ana' if n % 2 else 'Bo'}: Pear {n}" for n in range(7)]
    for name, part in {"early": said[:3], "late": said[3:], "whole": said}.items():
        mine_chat(tmp_path, name, *part)
    assert len(texts()) == 7


def test_an_export_fills_the_gap_between_two_earlier_ones(tmp_path):
    said = [f"{n:02} {'Ana' if n % 2 else 'Bo'}: Pear {n}" for n in range(24)]
    mine_chat(tmp_path, "Bo", *said[:5], *said[-5:])
    mine_chat(tmp_path, "whole", *said)
    assert {title: len(words) for title, words in chats().items()} == {"Bo": 24}


WECHAT_TEXT = "2026-03-08 02:30:00 '李波'\n三月剪枝\n"  # New York's clocks skipped this time
WECHAT_ROWS = (
    "IsSender,CreateTime,StrContent,StrTime,Remark\n0,{},三月剪枝,2026-03-08 02:30:00,李波\n"
)
TELEGRAM_JSON = '{"type": "personal_chat", "id": 2, "messages": [{"id": 2, "text": "Prune", %s}]}'
TELEGRAM_PAGE = """<div class="page_wrap"><div class="history">
<div class="message default" id="message2"><div class="body">
<div class="date" title="08.03.2026 02:30:00"></div><div class="text">Prune</div>"""
UNIX_TIME, CLOCK = 1772908200, '"date": "2026-03-08T02:30:00"'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", WECHAT_TEXT),
        ("a.csv", WECHAT_ROWS.format("")),
        ("a.json", TELEGRAM_JSON % CLOCK),
        ("a.html", TELEGRAM_PAGE),
        ("a.eml", "From: bo@example.com\nDate: 8 Mar 2026 02:30\nSubject: Pears\n\nPrune"),
    ],
)
def test_a_change_of_time_zone_stores_nothing_twice(tmp_path, settings, name, content):
    for settings.TIME_ZONE in ("America/New_York", "Asia/Shanghai"):
        mine(write(tmp_path, {name: content}), force=True)
    assert [each.kind for each in active()] == ["turn"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": WECHAT_TEXT, "a.csv": WECHAT_ROWS.format(UNIX_TIME)},
        {"a.html": TELEGRAM_PAGE, "a.json": TELEGRAM_JSON % f'"date_unixtime": {UNIX_TIME}'},
    ],
)
def test_exports_with_and_without_a_zone_hold_the_same_messages(tmp_path, settings, files, step):
    settings.TIME_ZONE = "Asia/Shanghai"
    for name in list(files)[::step]:
        mine(write(tmp_path, files) / name)
    assert [each.kind for each in active()] == ["turn"]
