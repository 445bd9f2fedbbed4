"""Role agreements, hypotheses, and the predictions that test them."""

from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone

from diary.models import Hypothesis, Prediction
from memories.callers import COMMAND_LINE
from memories.errors import Conflict, Forbidden, InvalidInput, PalaceError
from memories.models import Drawer
from palace.mcp import native
from palace.mcp.tools import Session
from tests.support.dumps import places_holding
from tests.support.helpers import AGENT, HOST, add, apply, call, embed, found, revise

pytestmark = pytest.mark.django_db

_numbers = count()


def drawer(made):
    return Drawer.objects.get(uid=made["id"])


def suppose(text="I apologise too much.", context="When corrected", agent_version="v1", **more):
    claim = {"wing": "notes", "evidence": [add("Stop saying sorry.").uid]} | more
    return call(
        "record_hypothesis", AGENT, text=text, context=context, agent_version=agent_version, **claim
    )


def predict(hypothesis, probability=0.8, **more):
    asked = {"hypothesis": hypothesis["id"], "case": f"Case {next(_numbers)}"} | more
    return call("predict", AGENT, probability=probability, **asked)


def assess(prediction, outcome, evidence=None, **more):
    ids = [(evidence or add("You did it again.")).uid]
    return call(
        "assess_prediction", AGENT, id=prediction["id"], outcome=outcome, evidence=ids, **more
    )


def read(agent_version="v1", **asked):
    return call("read_self_knowledge", AGENT, agent_version=agent_version, **asked)


def agree(text, *evidence, wing="preferences", **more):
    return call(
        "record_agreement",
        AGENT,
        wing=wing,
        text=text,
        evidence=[each.uid for each in evidence],
        **more,
    )


def test_an_agreement_needs_the_users_words_and_is_part_of_l0():
    call("set_identity", text="I am Wren.")
    call("write_checkpoint", wing="orchard", pick_up="Row two.")
    said = add("Be my sparring partner.")
    for evidence in (
        [],
        [add("So I am.", origin="assistant")],
        [said, add("x", origin="document")],
    ):
        with pytest.raises(InvalidInput, match=r"^evidence"):
            agree("I push back.", *evidence)
    agreement = agree("I push back.", said)

    text = call("wake_up", wing="orchard")["text"]
    call("set_identity", text="")
    assert text.index("I am Wren.") < text.index("reviewed] I push back.") < text.index("Row two.")
    assert "push back" not in call("story", wing="orchard")["text"]
    with pytest.raises(Forbidden, match="supersedes"):
        revise("correct", drawer(agreement), AGENT, text="I obey nobody.")
    revise("retract", said)
    assert "push back" not in call("wake_up", wing="orchard")["text"]


def test_the_owner_can_reject_an_agents_new_agreement_and_have_the_old_one_back():
    said = add("Be brief.")
    old = agree("I am brief.", said)
    revise("accept", drawer(old))
    new = agree("I say nothing.", said, supersedes=old["id"])
    assert [each["text"] for each in read()["agreements"]] == ["I say nothing."]
    revise("reject", drawer(new))
    assert [each["text"] for each in read()["agreements"]] == ["I am brief."]


def test_a_hypothesis_stays_an_inference_and_out_of_ordinary_recall():
    hypothesis = suppose()
    assess(predict(hypothesis, 1, case="I apologise today."), True, note="I apologised.")
    assert revise("confirm", drawer(hypothesis))["origin"] == "inference"
    with pytest.raises(Forbidden):
        revise("correct", drawer(hypothesis), AGENT, text="I apologise to all.")

    asked = {"query": f"apologise {hypothesis['id']}", "mode": "deep", "origin": "inference"}
    assert found(**asked) == found(**asked, known_at=timezone.now().isoformat()) == []
    start = {"id": "1", "event": "start", "host": "codex", "session": "s", "wing": "notes"}
    replies = [call(name, wing="notes") for name in ("wake_up", "overview", "list_drawers")]
    assert "apologi" not in str([*replies, call("host_event", HOST, **start)])
    assert "apologise too much" in read()["text"]


@pytest.mark.parametrize("caller", [AGENT, COMMAND_LINE])
def test_a_prediction_cannot_be_changed(caller):
    prediction = drawer(predict(suppose()))
    verbs = {
        "correct": {"text": "x"},
        "retract": {},
        "archive": {},
        "refute": {},
        "move": {"wing": "w"},
    }
    for verb, more in verbs.items():
        with pytest.raises(Conflict, match="cannot be changed"):
            revise(verb, prediction, caller, **more)
    with pytest.raises(Conflict):
        revise("retract", add("x"), caller, also=[prediction.uid])


def test_an_agent_cannot_rid_itself_of_a_counterexample():
    hypothesis = suppose()
    missed = assess(predict(hypothesis, 0.9, case="I will say sorry."), False, note="I did not.")
    assess(predict(hypothesis, 0.1), False)
    assessment = Drawer.objects.get(uid=missed["assessment"])
    with pytest.raises(Forbidden):
        revise("retract", assessment, AGENT)
    with pytest.raises(Conflict, match=r"^outcome"):
        assess(missed, True)
    assert [each["id"] for each in read()["hypotheses"][0]["counterexamples"]] == [missed["id"]]
    assert "predicted 90%, false): I will say sorry. → I did not." in read()["text"]

    revise("retract", drawer(hypothesis), AGENT)
    assert (read()["hypotheses"], read()["score"]["brier"]) == ([], pytest.approx(0.41))
    revise("retract", assessment)
    assert assess(missed, True)["state"] == "true"


def test_undecided_is_settled_later_and_corrected_evidence_takes_a_case_out():
    prediction = predict(suppose(), generic_probability=0.5)
    assert (assess(prediction, None)["state"], read()["score"]["assessed"]) == ("undecided", 0)
    assess(prediction, True, proof := add("ok", origin="tool"))
    score = read()["score"]
    assert (score["assessed"], score["brier"], score["generic_brier"]) == (
        1,
        pytest.approx(0.04),
        0.25,
    )

    revise("correct", proof, text="failed")
    assert (read()["score"]["assessed"], call("get_prediction", id=prediction["id"])["state"]) == (
        0,
        "void",
    )
    assess(prediction, False, proof)
    revise("roll_back", proof, to_revision=1)
    assert read()["score"]["assessed"] == 0


def test_scores_are_per_version_and_hypothesis_whatever_the_budget():
    first, second, old = (
        suppose(),
        suppose("I guess file names.", "In code"),
        suppose(agent_version="v0"),
    )
    for hypothesis, outcomes in ((first, [True] * 20), (second, [False] * 5), (old, [True])):
        for outcome in outcomes:
            assess(predict(hypothesis), outcome)

    whole = read()
    assert (whole["score"]["assessed"], whole["score"]["too_few"]) == (25, False)
    assert [
        (each["score"]["assessed"], each["counterexample_count"]) for each in whole["hypotheses"]
    ] == [(5, 5), (20, 0)]
    for budget in (1, 100, 220):
        part = read(budget=budget)
        assert (part["score"], part["tokens"] <= budget) == (whole["score"], True)
        assert len(part["hypotheses"]) + part["omitted"] == 2 > len(part["hypotheses"])
    assert len(call("get_hypothesis", id=second["id"])["counterexamples"]) == 5
    assert "v0" in whole["notes"][0]
    assert [
        (each["agent_version"], each["score"]["assessed"])
        for each in read(older_versions=True)["other_versions"]
    ] == [("v0", 1)]


def test_a_question_picks_what_bears_on_it(real_model):
    suppose("I apologise too much.", "When the user corrects me")
    suppose("I invent file names.", "Refactoring large repositories")
    suppose("我回答得太长。", "闲聊的时候")
    embed()

    def picked(question):
        return [each["text"] for each in read(question=question)["hypotheses"]]

    assert picked("can you be trusted with a refactor?") == ["I invent file names."]
    assert picked("why do you keep saying sorry?")[0] == "I apologise too much."
    assert picked("你的回答为什么这么长")[0] == "我回答得太长。"
    assert picked("weather forecast in Lisbon") == []


def test_revisions_show_earlier_wordings_and_what_was_replaced():
    first = suppose("Wording one.")
    revise("correct", drawer(first), AGENT, text="Wording two.")
    suppose("Wording three.", supersedes=first["id"])
    assert "two" not in read()["text"]
    text = read(revisions=True)["text"]
    assert (
        text.index("three")
        < text.index("superseded] Wording two.")
        < text.index("Revision 1 said: Wording one.")
    )


def test_bad_input_names_its_field_and_stores_nothing():
    hypothesis, now = suppose(), timezone.now()
    stored_early = add("x", occurred_at=now + timedelta(minutes=1))
    prediction = predict(hypothesis, case="Sorry  today")
    unfit = [
        stored_early,
        add("x", occurred_at=now),
        add("x", occurred_at=now + timedelta(days=1)),
        add("x", origin="assistant"),
        *(add("x", **{place: "other"}) for place in ("wing", "world", "persona")),
    ]
    sibling = suppose("Another.")
    attempts = [
        *(
            ("probability", lambda p=p: predict(hypothesis, p))
            for p in (-0.1, 1.1, "NaN", True, None)
        ),
        ("generic_probability", lambda: predict(hypothesis, generic_probability=2)),
        *(("case", lambda h=h: predict(h, case="sorry today")) for h in (hypothesis, sibling)),
        ("hypothesis", lambda: predict({"id": stored_early.uid})),
        ("outcome", lambda: assess(prediction, "perhaps", unfit[0])),
        *(("evidence", lambda each=each: assess(prediction, True, each)) for each in unfit),
        ("agent_version", lambda: read(None)),
    ]
    before = Drawer.history.count()
    for field, attempt in attempts:
        with pytest.raises(PalaceError, match=f"^{field}: "):
            attempt()
    assert Drawer.history.count() == before


def test_a_diary_wing_may_draw_on_any_wing_that_is_not_private():
    call("write_diary", agent="wren", text="Hello.")
    secret = add("x", wing="journal")
    call("update_wing", wing="journal", sharing="private")
    assert suppose(wing="diary-wren")["wing"] == "diary-wren"
    with pytest.raises(InvalidInput, match="outside the scope"):
        suppose(wing="diary-wren", evidence=[secret.uid])


def test_erasing_the_evidence_erases_the_hypothesis_and_its_cases():
    said = add("Something.")
    hypothesis = suppose("Zanzibar.", "Zanzibar", basis="Zanzibar", evidence=[said.uid])
    assess(predict(hypothesis, case="Zanzibar", information="Zanzibar"), True, note="Zanzibar")
    assert {"diary_hypothesis", "diary_prediction"} <= places_holding("zanzibar")
    call("erase_drawer", id=said.uid)
    assert places_holding("zanzibar") == set()


def test_an_agent_does_it_all_through_its_tools():
    tools = {tool.name: tool for tool in native.TOOLS}

    def use(name, **arguments):
        return tools[name].call(Session(AGENT, "notes"), arguments).data

    said = add("Be blunt.").uid
    use("record_self_claim", type="agreement", text="I am blunt.", evidence=said)
    claim = {"text": "I hedge.", "context": "Reviews", "agent_version": "v1", "evidence": [said]}
    hypothesis = use("record_self_claim", type="Hypothesis", **claim)
    made = use("predict", hypothesis=hypothesis["id"], case="Next review", probability="0.75")
    assert made["id"] in use("read_self_knowledge", agent_version="v1")["text"]
    assert use("assess_prediction", id=made["id"], outcome=False, evidence=add("Good.").uid)[
        "is_counterexample"
    ]
    assert use("read_self_knowledge", agent_version="v1")["score"]["brier"] == 0.5625

    promise = use("remember", text="I will review it.", kind="commitment")
    assert (
        use("close_commitment", id=promise["id"], outcome="kept", evidence=said)["commitment_state"]
        == "kept"
    )
    use("checkpoint", goals="Review, then merge")
    assert call("list_checkpoints")["results"][0]["sections"]["goals"] == ["Review, then merge"]


def test_the_owner_does_it_all_in_the_console(console):
    said = add("Be blunt.")
    place = {"wing": said.wing.name, "evidence": said.uid}
    apply(console, "/admin/diary/agreement/add/", text="I am blunt.", **place)
    apply(
        console,
        "/admin/diary/hypothesis/add/",
        text="I hedge.",
        context="Reviews",
        agent_version="v1",
        **place,
    )
    apply(
        console,
        "/admin/diary/hypothesis/",
        "predict",
        Hypothesis.objects.get(),
        case="Next",
        probability=0.75,
    )
    for outcome in ("null", "false"):
        apply(
            console,
            "/admin/diary/prediction/",
            "assess_prediction",
            Prediction.objects.get(),
            outcome=outcome,
            evidence=add("Good.").uid,
        )
    assert "Brier score 0.563. Cases: 1." in console.get("/admin/diary/hypothesis/").text

    apply(console, "/admin/diary/checkpoint/add/", wing=said.wing.name, goals="One\r\nTwo")
    apply(console, "/admin/diary/entry/add/", agent="wren", text="Dear diary.")
    apply(console, "/admin/diary/commitment/add/", wing=said.wing.name, text="I will.")
    apply(
        console,
        "/admin/diary/commitment/",
        "close_commitment",
        Drawer.objects.get(kind="commitment"),
        outcome="dropped",
    )
    assert "I will." in console.get("/admin/diary/commitment/?state=dropped").text
    assert "I am blunt." in call("wake_up")["text"]
    assert "- One\n  - Two" in call("wake_up")["text"]
    assert found("diary") == ["Dear diary."]


@pytest.mark.parametrize(
    "change", [{"operation": "archive"}, {"operation": "correct", "text": "No."}]
)
def test_an_agent_cannot_turn_a_miss_into_a_hit_by_changing_its_evidence(change):
    case = predict(suppose())
    witness = add("You did not apologise.")
    assess(case, False, witness)
    changed = revise(drawer=witness, caller=AGENT, **change)
    with pytest.raises(Conflict, match="reviewed"):
        assess(case, True)
    assert read()["score"]["unsettled"] == 1

    revise("reject", drawer(changed))
    assert call("get_prediction", id=case["id"])["state"] == "false"


def test_other_punctuation_makes_no_new_case_but_another_number_does():
    hypothesis = suppose()
    predict(hypothesis, case="I say sorry within 1.5 turns.")
    with pytest.raises(Conflict, match=r"^case"):
        predict(hypothesis, case="i say “sorry”, within 1.5 turns!")
    assert predict(hypothesis, case="I say sorry within 15 turns.")["state"] == "open"


def test_an_agent_cannot_give_a_hypothesiss_score_to_other_words():
    hypothesis = suppose()
    revise("correct", drawer(hypothesis), AGENT, text="I apologise often.")
    predict(hypothesis)
    with pytest.raises(Forbidden, match="supersedes"):
        revise("correct", drawer(hypothesis), AGENT, text="I am always right.")
    with pytest.raises(InvalidInput, match="stays with its predictions"):
        revise("move", drawer(hypothesis), AGENT, wing="elsewhere")


def test_an_agent_cannot_release_itself_from_an_agreement():
    agreement = drawer(agree("I ask first.", add("Ask first.")))
    for verb, more in [("retract", {}), ("supersede", {"by": add("Never mind.").uid})]:
        with pytest.raises(Forbidden, match="Only the owner ends"):
            revise(verb, agreement, AGENT, **more)


def test_one_persona_does_not_test_a_hypothesis_that_all_share():
    mia = replace(AGENT, persona="mia")
    with pytest.raises(Forbidden, match="every persona"):
        call("predict", mia, hypothesis=suppose()["id"], case="Soon.", probability=0.5)
