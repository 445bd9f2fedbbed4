import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.utils import timezone
from watchfiles import Change

from memories import limits
from memories.exclusions import Exclusions
from memories.mining.listener import _ChangeFilter
from memories.mining.skips import Reason
from memories.mining.watches import start_due_syncs
from memories.models import Drawer, Source, Statement
from tests.support.helpers import active, call, found, git, mine, revise, work, write
from tests.support.sessions import edit, hold_session, run

pytestmark = pytest.mark.django_db

PLANT = "Plant the first rows"
WATER = "Water at dawn\n\nAt noon half of it evaporates before it reaches the roots."


def commit(folder, message, files, *options, days_ago=None):
    git(write(folder, files), "add", "-A")
    if days_ago is not None:
        options += (f"--date={timezone.now() - timedelta(days_ago):%Y-%m-%dT%H:%M:%S%z}",)
    return git(folder, "commit", "--allow-empty", "-m", message, *options)


def commits(**filters):
    stored = active().filter(source__format=Source.HISTORY, **filters).order_by("position")
    return {each.text: each.locator["files"] for each in stored}


def told(query, operation="search"):
    return call(operation, query=query, wing="orchard", budget=1500)["text"]


@pytest.fixture
def orchard(tmp_path):
    git(tmp_path, "init", "-b", "main", "orchard")
    folder = tmp_path / "orchard"
    commit(folder, PLANT, {"rows.py": "ROWS = 4", "pump/timer.py": "HOUR = 12"}, days_ago=400)
    commit(folder, WATER, {"pump/timer.py": "HOUR = 5"}, days_ago=1)
    return folder


def test_a_commit_has_its_message_author_date_and_files(orchard):
    options = ("--author=Ana Ruiz <ana@example.org>", "--date=2024-03-05T10:00:00+02:00")
    commit(orchard, "Net the cherries", {"nets.py": "MESH = 2"}, *options)
    id = git(orchard, "rev-parse", "HEAD").strip()

    assert mine(orchard).commits == 3
    drawer = active().get(text="Net the cherries")
    assert (drawer.speaker, drawer.origin, drawer.room.name) == ("Ana Ruiz", "document", "commits")
    assert drawer.occurred_at == datetime(2024, 3, 5, 8, tzinfo=UTC)
    assert drawer.locator == {"commit": id, "files": ["nets.py"]}
    assert found(id[:7]) == found("Ruiz") == [drawer.text]


def test_people_in_a_commit_are_stored_without_their_addresses(orchard):
    message = "Mail alerts to <pump@example.org>\n\nCo-authored-by: Bo Chen"
    commit(orchard, f"{message} <bo@example.org>", {})
    mine(orchard)
    assert list(commits())[-1] == message


def test_a_commit_that_is_listed_whole_is_not_shown_again(orchard):
    mine(orchard)
    assert told("Why does timer.py water at dawn?").count("evaporates") == 1


def test_a_commit_states_no_rule(orchard):
    commit(orchard, "Never use pip in this project. Always use uv.", {})
    assert mine(orchard).commits == 3
    assert not Statement.objects.exists()


def test_mining_again_adds_only_new_commits(orchard):
    mine(orchard)
    assert mine(orchard).drawers_added == mine(orchard, force=True).drawers_added == 0

    commit(orchard, "Prune", {})
    assert mine(orchard).commits == 1
    assert list(commits()) == [PLANT, WATER, "Prune"]


def test_a_watched_folder_gains_its_commits(orchard):
    call("watch_folder", path=str(orchard))
    start_due_syncs()
    work("sync")

    assert list(commits()) == [PLANT, WATER]
    notices = _ChangeFilter((orchard,))
    assert notices(Change.modified, f"{orchard}/.git/logs/HEAD")
    assert not notices(Change.modified, f"{orchard}/.git/index")


def test_a_rebased_commit_keeps_its_drawer(orchard):
    git(orchard, "switch", "-c", "nets", "HEAD~")
    commit(orchard, "Net the cherries", {"nets.py": "MESH = 2"})
    mine(orchard)
    before = active().get(text="Net the cherries")
    git(orchard, "rebase", "main")

    assert mine(orchard).commits == 0
    after = active().get(text="Net the cherries")
    assert after.uid == before.uid
    assert before.locator["commit"] != after.locator["commit"]
    assert after.locator["commit"] == git(orchard, "rev-parse", "HEAD").strip()


def test_a_commit_leaves_recall_with_its_branch_and_returns_with_it(orchard):
    mine(orchard)
    git(orchard, "reset", "--hard", "HEAD~")
    mine(orchard)
    assert list(commits()) == [PLANT]

    git(orchard, "reset", "--hard", "ORIG_HEAD")
    mine(orchard)
    assert list(commits()) == [PLANT, WATER]
    assert Drawer.objects.filter(text=WATER).count() == 1


def test_worktrees_share_one_history(orchard, tmp_path):
    git(orchard, "worktree", "add", "-b", "nets", tmp_path / "nets")
    commit(tmp_path / "nets", "Net the cherries", {"nets.py": "MESH = 2"})

    assert (mine(tmp_path / "nets").commits, mine(orchard).commits) == (3, 0)
    assert len(commits()) == 3


def test_only_the_newest_commits_are_read_and_older_ones_stay(orchard, monkeypatch):
    monkeypatch.setattr(limits, "COMMITS", 1)
    mine(orchard)
    assert list(commits()) == [WATER]

    commit(orchard, "Prune", {})
    mine(orchard)
    assert list(commits()) == [WATER, "Prune"]


def test_the_oldest_commit_of_a_shallow_clone_claims_no_files(orchard, tmp_path):
    git(tmp_path, "clone", "--depth=1", f"file://{orchard}", "clone")
    mine(tmp_path / "clone")
    assert commits() == {WATER: []}

    git(tmp_path / "clone", "fetch", "--unshallow")
    mine(tmp_path / "clone")
    assert commits() == {WATER: ["pump/timer.py"], PLANT: ["pump/timer.py", "rows.py"]}


def test_a_subfolder_brings_only_its_own_commits(orchard):
    commit(orchard, "Write the guide", {"docs/guide.md": "Water early."})
    mine(orchard / "pump")
    assert commits() == {PLANT: ["pump/timer.py"], WATER: ["pump/timer.py"]}

    mine(orchard)
    whole = commits()
    assert (len(whole), whole[PLANT]) == (3, ["pump/timer.py", "rows.py"])
    mine(orchard / "docs")
    assert commits() == whole


def test_a_subproject_with_its_own_wing_keeps_its_commits_there(orchard):
    mine(write(orchard, {"pump/palace.yaml": "wing: pump"}))
    assert commits(wing__name="orchard") == {PLANT: ["rows.py"]}
    assert commits(wing__name="pump") == {PLANT: ["pump/timer.py"], WATER: ["pump/timer.py"]}


@pytest.mark.parametrize("way", ["exclude_patterns", "palace exclude"])
def test_an_excluded_folder_has_no_commits(orchard, own_folders, way):
    mine(orchard)
    if way == "exclude_patterns":
        write(orchard, {"palace.yaml": "exclude_patterns: [pump/]"})
    else:
        file = Exclusions(settings.PALACE_SHARED_FOLDER).file
        write(file.parent, {file.name: f"{orchard}/pump"})
    mine(orchard)
    assert commits() == {PLANT: ["rows.py"]}


def test_the_history_can_be_excluded(orchard):
    mine(orchard)
    mine(write(orchard, {"palace.yaml": "exclude_patterns: [.git]"}))
    assert (commits(), active().count()) == ({}, 2)


def test_an_erased_commit_stays_out_even_when_it_is_amended(orchard):
    mine(orchard)
    call("erase_drawer", id=active().get(text=WATER).uid)
    git(orchard, "commit", "--amend", "-m", f"{WATER}\n\nThe neighbours agree with this.")
    mine(orchard)

    assert Drawer.history.filter(text__contains="neighbours").exists()
    assert not Drawer.history.filter(text__contains="evaporates").exists()


def test_an_erased_history_stays_out_until_it_is_asked_for(orchard):
    mine(orchard)
    call("erase_source", id=Source.objects.get(format=Source.HISTORY).uid)
    assert [skip.reason for skip in mine(orchard).skips] == [Reason.ERASED]
    assert commits() == {}

    assert mine(orchard, even_erased=True).commits == 2


def test_a_retracted_commit_is_not_brought_back(orchard):
    mine(orchard)
    revise("retract", active().get(text=WATER))
    mine(orchard, force=True)
    assert list(commits()) == [PLANT]


def test_a_moved_repository_keeps_its_commits(orchard, tmp_path):
    mine(orchard)
    assert mine(orchard.rename(tmp_path / "grove")).commits == 0
    assert len(commits()) == 2


def test_secrets_are_masked_and_other_encodings_are_read(orchard):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    commit(orchard, f"Rotate {token}", {os.fsdecode(b"caf\xe9.py"): "X = 1"})
    git(orchard, "config", "i18n.commitEncoding", "GBK")
    commit(orchard, os.fsdecode("修复水泵".encode("gbk")), {}, "--quiet")

    assert mine(orchard).secrets_masked == 1
    *_, (rotation, files), (repair, _) = commits().items()
    assert token not in rotation
    assert (files, repair) == (["caf\\xe9.py"], "修复水泵")


def test_a_damaged_history_is_reported_and_the_files_are_kept(orchard):
    first = git(orchard, "rev-parse", "HEAD~").strip()
    shutil.rmtree(orchard / ".git/objects" / first[:2])
    (orchard / ".git/config").write_text("[core")

    (skip,) = mine(orchard).skips
    assert (skip.path, skip.reason) == (orchard / ".git", Reason.UNREADABLE)
    assert "git fsck" in skip.detail
    assert active().count() == 2


@pytest.mark.parametrize(
    "question",
    ["What changed yesterday?", "Can you tell me what changed yesterday?", "昨天有哪些提交？"],
)
@pytest.mark.parametrize("operation", ["search", "recall"])
def test_a_question_about_a_time_lists_its_commits(orchard, question, operation):
    mine(orchard)
    text = told(question, operation)
    assert "## Commits, newest first" in text
    assert "Water at dawn" in text
    assert PLANT not in text


@pytest.mark.parametrize(
    "question",
    [
        "What did I eat yesterday?",
        "What does timer.py do?",
        "Can you commit the latest changes?",
        "Ok, could you change timer.py to use minutes?",
        "能把 timer.py 改成用分钟吗？",
    ],
)
def test_other_questions_list_no_commits(orchard, question):
    mine(orchard)
    assert "## Commits" not in told(question)


@pytest.mark.parametrize(
    "question",
    [
        "Why is timer.py like this?",
        "pump/timer.py 为什么这样写？",
        "Who changed ./pump/timer.py?",
        "Why is /home/ana/orchard/pump/timer.py like this?",
    ],
)
def test_a_question_about_a_file_gets_the_commits_that_changed_it(orchard, question):
    commit(orchard, "Add an egg timer", {"eggtimer.py": "MINUTES = 6"})
    mine(orchard)
    listed = told(question).partition("## Commits that changed")[2].split("\n- ")[1:3]
    assert listed[0].split()[-len(WATER.split()) :] == WATER.split()
    assert listed[1].splitlines()[0].endswith(PLANT)


@pytest.mark.parametrize("way", ["printed", "rebased", "quiet"])
def test_a_commit_is_linked_to_the_episode_that_made_it(orchard, tmp_path, way):
    id = "0123abc" if way == "rebased" else git(orchard, "rev-parse", "--short", "HEAD").strip()
    output = "" if way == "quiet" else f"[main {id}] Water at dawn"
    asked = "The soil is dry by evening, so move the watering."
    steps = [f"> {asked}", edit("pump/timer.py"), run("git commit -F message", output), "Moved."]
    hold_session(tmp_path, "> Please show me the recent commits.", run("git log"), "Two.", *steps)
    mine(orchard, wing="orchard")

    request = call("provenance", id=active().get(text=WATER).uid)["requested_in"]
    assert request["text"] == asked
    assert call("provenance", id=active().get(text=PLANT).uid)["requested_in"] is None
    assert asked in told("What evaporates at noon?").partition("## The work behind commit")[2]


def test_a_commit_is_not_dated_after_it_was_made(orchard):
    commit(orchard, "Prune", {}, "--date=2099-01-01T00:00:00Z")
    mine(orchard)
    assert active().get(text="Prune").occurred_at <= timezone.now()
