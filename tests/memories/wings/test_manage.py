import re

import pytest

from memories.callers import COMMAND_LINE
from memories.corrections.merge_wings import merge_wings
from memories.errors import Conflict, InvalidInput
from memories.mining.report import Outcome
from memories.models import Drawer, Embedding, Wing
from memories.wings.manage import update_wing
from memories.wings.projects import wing_of_folder
from palace import tokens
from tests.support.helpers import (
    active,
    add,
    call,
    converse,
    embed,
    found,
    git,
    log_line,
    mine,
    texts,
    write,
)

pytestmark = pytest.mark.django_db


def repository(folder, text="Prune in March."):
    git(write(folder, {"docs/a.md": text}), "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    return folder


def test_worktrees_and_subfolders_share_the_repositorys_wing_and_drawers(tmp_path):
    main = repository(tmp_path / "shop")
    git(main, "worktree", "add", tmp_path / "fix-cart")

    folders = [tmp_path / "fix-cart/docs", tmp_path / "fix-cart", main / "docs", main]
    for folder in folders:
        mine(folder)
    assert {wing_of_folder(folder).name for folder in folders} == {"shop"}
    assert texts() == ["Prune in March.", "first"]


def test_unrelated_folders_of_the_same_name_get_separate_wings(tmp_path):
    folders = [repository(tmp_path / parent / "app") for parent in ("work", "home", "old/home")]
    for _ in range(2):
        assert [wing_of_folder(folder).name for folder in folders] == ["app", "home-app", "app-2"]


def test_repositories_inside_a_mined_folder_keep_their_own_wings(tmp_path):
    repository(tmp_path / "code/shop")
    mine(write(tmp_path / "code", {"todo/list.md": "Tidy up."}))

    places = {(d.wing.name, d.room.name) for d in active()}
    assert places == {("code", "todo"), ("shop", "docs"), ("shop", "commits")}
    assert wing_of_folder(tmp_path / "code/todo").name == "code"


def test_a_wing_that_no_folder_has_is_adopted_unless_it_is_shared(tmp_path):
    chats = write(tmp_path / "chats", {"a.txt": "User: hi\nAssistant: hello"})
    mine(chats, wing="shop")

    assert wing_of_folder(tmp_path / "shop") == active().first().wing
    assert wing_of_folder(tmp_path / "preferences").sharing == Wing.Sharing.NORMAL


def test_a_project_keeps_the_wing_that_was_chosen_for_it(tmp_path):
    mine(repository(tmp_path / "shop"), wing="Store")
    assert mine(tmp_path / "shop").files == {Outcome.UNCHANGED: 1}
    assert wing_of_folder(tmp_path / "shop/docs").name == "Store"


def test_a_moved_project_keeps_its_wing_and_drawers(tmp_path):
    mine(repository(tmp_path / "old/shop"))
    (tmp_path / "old").rename(tmp_path / "new")

    assert mine(tmp_path / "new/shop").files == {Outcome.UNCHANGED: 1}
    drawer = Drawer.objects.get(room__name="docs")
    assert (drawer.wing.name, drawer.source.path) == ("shop", str(tmp_path / "new/shop/docs/a.md"))


def test_a_cloned_palace_yaml_cannot_claim_the_shared_wing(tmp_path):
    with pytest.raises(InvalidInput, match="names the shared wing"):
        wing_of_folder(write(tmp_path, {"palace.yaml": "wing: preferences"}))


def test_a_former_name_still_leads_to_a_renamed_wing(tmp_path):
    mine(write(tmp_path, {"palace.yaml": "wing: shop", "a.md": "Prune."}))
    update_wing(caller=COMMAND_LINE, wing="shop", name="store")
    add("Graft.", wing="SHOP")

    assert mine(tmp_path).files == {Outcome.UNCHANGED: 1}
    assert texts(wing__name="store") == ["Prune.", "Graft."]
    assert found("prune", wing="shop") == ["Prune."]
    assert update_wing(caller=COMMAND_LINE, wing="store", name="Shop").name == "Shop"
    with pytest.raises(Conflict, match="Merge the two"):
        update_wing(caller=COMMAND_LINE, wing="shop", name="Preferences")


def test_a_merge_moves_everything_and_keeps_one_of_each_copy(tmp_path, real_model):
    folder = write(tmp_path, {"docs/a.md": "Prune in March."})
    mine(folder, wing="old")
    mine(folder, wing="new")
    converse("Ana: Graft the pears.", wing="new")
    converse("Ana: Graft the pears.", "Bo: On quince.", wing="old")
    embed()

    merged = merge_wings(caller=COMMAND_LINE, wing="old", into="new")

    assert sorted(texts(wing=merged)) == ["Graft the pears.", "On quince.", "Prune in March."]
    assert found("quince", wing="new")[0] == found("榅桲 quince", wing="old")[0] == "On quince."
    assert {row.wing for row in [*Drawer.history.all(), *Embedding.objects.all()]} == {merged}
    assert sorted(room.name for room in merged.rooms.all()) == ["docs", "general"]
    assert mine(folder).files == {Outcome.UNCHANGED: 1}
    assert converse("Ana: Graft the pears.", "Bo: On quince.", wing="old").added == 0


def test_a_merge_gives_nobody_access_to_more_drawers():
    add("A secret.", wing="journal")
    update_wing(caller=COMMAND_LINE, wing="journal", sharing="private")
    limited = tokens.create_token(caller=COMMAND_LINE, name="a", role="agent", wings=["work"])

    assert merge_wings(caller=COMMAND_LINE, wing="work", into="journal").sharing == "private"
    assert tokens.find_caller(limited.token).wing_ids == frozenset()
    with pytest.raises(InvalidInput, match="is private"):
        merge_wings(caller=COMMAND_LINE, wing="journal", into="preferences")


def test_a_renamed_project_keeps_its_wing_and_so_do_its_old_chats(tmp_path):
    mine(write(tmp_path / "notes", {"a.md": "Prune."}))
    (tmp_path / "notes").rename(tmp_path / "garden")

    assert mine(tmp_path / "garden").files == {Outcome.UNCHANGED: 1}
    assert wing_of_folder(tmp_path / "notes/drafts").name == "notes"


def test_sessions_of_a_removed_worktree_stay_in_the_repositorys_wing(tmp_path):
    main, worktree = repository(tmp_path / "shop"), tmp_path / "fix"
    git(main, "worktree", "add", worktree)
    mine(write(tmp_path / "logs", {"a.jsonl": log_line("1", "user", "One.", cwd=str(worktree))}))
    git(main, "worktree", "remove", worktree)
    later = log_line("2", "user", "Two.", cwd=str(worktree / "docs"), sessionId="later")
    mine(write(tmp_path / "logs", {"b.jsonl": later}))

    assert [(d.wing.name, d.text) for d in active()] == [("shop", "One."), ("shop", "Two.")]


def test_a_folder_does_not_adopt_a_private_wing(tmp_path):
    update_wing(
        caller=COMMAND_LINE, wing=add("A secret.", wing="journal").wing.name, sharing="private"
    )
    assert wing_of_folder(tmp_path / "journal").sharing == Wing.Sharing.NORMAL


def test_a_wing_that_is_left_with_an_old_copy_is_named(tmp_path):
    mine(write(tmp_path / "shop", {"a.md": "Prune."}))
    report = mine(write(tmp_path / "shop", {"palace.yaml": "wing: store"}))
    assert (list(report.wings), report.other_wings) == (["store"], ["shop"])


def test_an_absorbed_wings_name_does_not_erase_the_wing_that_it_leads_to():
    add("Of the old.", "old")
    add("Of the new.", "new")
    call("merge_wings", wing="old", into="new")
    for operation in ("preview_wing_erasure", "erase_wing"):
        with pytest.raises(Conflict, match="merged into 'new'"):
            call(operation, wing="old")
    assert call("erase_wing", wing="NEW")["drawers"] == 2


def test_a_console_page_that_was_opened_earlier_does_not_undo_a_change_of_sharing(console):
    page = f"/admin/memories/wing/{add('A secret.').wing_id}/change/"
    hidden = re.findall(
        r'<input type="hidden" name="([^"]+)" value="([^"]*)"', console.get(page).text
    )
    call("update_wing", wing="notes", sharing="private")
    shown = {"name": "notes", "kind": "project", "sharing": "normal"}
    console.post(page, dict(hidden) | shown | {"description": "Mine"})
    wing = Wing.objects.get(name="notes")
    assert (wing.description, wing.sharing) == ("Mine", "private")
