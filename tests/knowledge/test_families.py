"""Grouping drawers into topic families, their titles, and the owner's edits."""

import random

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from knowledge.families import clustering, grouping
from knowledge.models import Family
from knowledge.organise import schedule
from memories import jobs
from memories.errors import Conflict, InvalidInput
from memories.models import Job
from tests.knowledge.conftest import TOPICS
from tests.support.dumps import places_holding
from tests.support.helpers import add, apply, call, converse, revise, saying, work

pytestmark = pytest.mark.django_db

MORE_BREAD = "Bake the sourdough bread in a covered pot in the oven."
MORE_DATABASE = "Add an index to the Postgres database table."


def ids(drawers):
    return [each.uid for each in drawers]


@pytest.mark.parametrize("seed", range(3))
def test_clustering_agrees_with_scikit_learn(seed):
    points = np.random.default_rng(seed).normal(size=(120, 6)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    none = np.zeros(120, bool)
    ours = clustering.agglomerate(points, np.ones(120, int), none, none, 0.4)
    labels = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=0.6
    ).fit_predict(points)
    assert set(map(frozenset, ours)) == {
        frozenset(np.flatnonzero(labels == each)) for each in labels
    }


def test_drawers_are_grouped_by_topic_under_their_distinctive_words(notes, organise):
    add("Renew the passport.")
    families = organise()
    assert {name: each["members"] for name, each in families.items()} == {
        name: ids(own) for name, own in notes.items()
    }
    assert "Postgres" in families["database"]["title"]
    assert families["钢琴"]["title"].startswith("钢琴、")


def test_a_small_wing_on_plain_subjects_comes_out_whole_in_any_order(organise):
    subjects = [
        ["A wetter dough gives a more open crumb.", "Score the top, or the crust will burst."],
        ["EXPLAIN ANALYZE shows why a query is slow.", "Raise work_mem when sorts spill to disk."],
        ["用节拍器从慢速开始练。", "老师说我的左手太慢。"],
    ]
    groups = [[*texts, *more] for texts, more in zip(TOPICS.values(), subjects, strict=True)]
    for seed in range(2):
        texts = [text for group in groups for text in group]
        random.Random(seed).shuffle(texts)
        text_of = {add(text, wing=f"wing{seed}").uid: text for text in texts}
        families = organise(f"wing{seed}").values()
        found = {frozenset(map(text_of.get, each["members"])) for each in families}
        assert found == set(map(frozenset, groups))


def test_a_family_stays_itself_as_members_come_and_go(notes, organise):
    before = organise()
    revise("retract", notes["bread"][0])
    revise("correct", notes["bread"][1], text=MORE_DATABASE)
    new = add(MORE_BREAD)
    after = organise()

    by_id = {each["id"]: each["members"] for each in after.values()}
    assert by_id.keys() == {each["id"] for each in before.values()}
    assert by_id[before["bread"]["id"]] == ids([*notes["bread"][2:], new])
    assert notes["bread"][1].uid in by_id[before["database"]["id"]]


def test_a_family_is_counted_again_when_it_gains_or_loses_a_member(notes, organise):
    families = organise()
    revise("retract", notes["bread"][0])
    add(MORE_DATABASE)
    add("Vacuum the Postgres database table and rebuild its index.")
    organise()

    sizes = dict(Family.objects.values_list("uid", "titled_size"))
    assert sizes[families["bread"]["id"]] == len(notes["bread"]) - 1
    assert sizes[families["database"]["id"]] == len(notes["database"]) + 2


def test_a_title_loses_the_words_of_drawers_that_were_corrected_away(notes, organise):
    family = Family.objects.filter(uid=organise()["bread"]["id"])
    family.update(words=["zyxwalrus"])
    revise("correct", notes["bread"][1], text=MORE_DATABASE)
    add(MORE_BREAD)
    organise()
    assert family.get().words
    assert not places_holding("zyxwalrus")


def test_a_topic_forms_across_slices_and_batches(notes, organise, monkeypatch):
    monkeypatch.setattr(grouping, "BATCH_SIZE", 5)
    monkeypatch.setattr(jobs, "SLICE_SECONDS", 0)
    assert {name: len(each["members"]) for name, each in organise().items()} == dict.fromkeys(
        notes, 4
    )


def test_worlds_and_small_talk_stay_out(notes, organise):
    add(MORE_BREAD, world="oz")
    converse("Ana: Thanks!", "Bo: Thank you!", "Ana: Thanks a lot!", wing="notes")
    assert {name: len(each["members"]) for name, each in organise().items()} == dict.fromkeys(
        notes, 4
    )


def test_evidence_draws_a_drawer_to_the_family_of_what_it_rests_on(notes, organise):
    related = call(
        "add_drawer",
        wing="notes",
        text="It should be done weekly.",
        evidence=ids(notes["database"][:3]),
    )
    assert organise()["database"]["members"] == [*ids(notes["database"]), related["id"]]


def test_later_runs_respect_a_name_a_merge_and_an_archive(notes, organise):
    families = organise()
    call("update_family", id=families["bread"]["id"], title="Home")
    call("merge_families", id=families["钢琴"]["id"], into=families["bread"]["id"])
    call("update_family", id=families["database"]["id"], state="archived")
    piano = add("我想学一首新的钢琴曲。")
    for word in ("orders", "users", "sales"):
        add(f"{MORE_DATABASE} It holds {word}.")

    (home,) = organise().values()
    assert (home["title"], len(home["members"]), home["members"][-1]) == ("Home", 9, piano.uid)
    assert call("get_family", id=families["钢琴"]["id"])["id"] == home["id"]
    assert len(organise(state="archived")["database"]["members"]) == 7


def test_what_the_owner_split_does_not_grow_together_again(notes, organise):
    bread = organise()["bread"]
    for members, error in [(bread["members"], Conflict), (ids(notes["钢琴"]), InvalidInput)]:
        with pytest.raises(error, match=r"^members"):
            call("split_family", id=bread["id"], members=members)
    new = call("split_family", id=bread["id"], members=bread["members"][:2])
    assert "sourdough" in new["title"]
    add(MORE_BREAD)
    add("Let the rye dough rise, and bake the bread.")
    organise()

    halves = [call("get_family", id=each["id"])["members"] for each in (new, bread)]
    assert [each[:2] for each in halves] == [bread["members"][:2], bread["members"][2:]]
    assert sum(map(len, halves)) == 6


def test_erasure_takes_a_word_out_of_a_title(notes, organise):
    organise()
    assert "knowledge_family" in places_holding("postgres")
    for drawer in notes["database"]:
        if "Postgres" in drawer.text:
            call("erase_drawer", id=drawer.uid)
    assert not {place for place in places_holding("postgres") if "family" in place}
    call("erase_wing", wing="notes")
    assert not Family.history.exists()


def test_a_wing_is_organised_by_itself_once_enough_has_changed(time_machine):
    def started():
        time_machine.shift(schedule.QUIET_PERIOD * 2)
        schedule.start_due_jobs()
        return Job.objects.filter(kind="organise").count()

    time_machine.move_to("2026-03-09")
    converse(*(f"Ana: Tree {number}" for number in range(schedule.ENOUGH_CHANGES - 1)))
    assert started() == 0
    add("One more.", wing="chat")
    assert (started(), started()) == (1, 1)


def test_with_no_embedding_model_grouping_waits_and_the_review_does_not(settings):
    settings.PALACE_EMBEDDING_MODEL = "none"
    add("We decided to plant quinces.")
    call("organise", wing="notes")
    assert work("organise")[0].state == "awaiting_configuration"
    review = call("review_wing", wing="notes")
    assert (len(review["decisions"]), "PALACE_EMBEDDING_MODEL" in review["notes"][0]) == (1, True)


def test_the_console_curates_families(notes, organise, console):
    organise()
    page = "/admin/knowledge/family/"
    bread, piano = (saying(words).membership.family for words in ("Knead", "调音"))
    apply(console, page, "merge", piano, into=bread.pk)
    apply(console, page, "split", bread, members=ids(notes["钢琴"]), new_title="Music")
    apply(console, page, "publish", bread)
    shown = {each["title"]: each["state"] for each in call("list_families")["results"]}
    assert (shown["Music"], sorted(shown.values())) == ("draft", ["draft", "draft", "published"])
