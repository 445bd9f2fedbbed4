"""A wing with one row of every kind, and for each route a request that succeeds on those rows.

The API's fuzzer starts from these requests, and the test of authorisation sends them with every
kind of token. Django must be loaded first.
"""

from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile

from diary.models import Narrative
from knowledge.models import Family
from knowledge.proposals import pairs
from memories.callers import COMMAND_LINE, Caller, Role
from memories.mining.miner import Miner
from memories.mining.options import Options
from memories.models import Drawer, Job, Medium, ModelRole, Source
from palace.operations.invoke import invoke
from palace.operations.table import OPERATIONS

Requests = dict[str, dict[str, Any]]

AGENT = Caller("token:agent", Role.AGENT)
WORDS = "The quinces ripen in October."


class Specimens:
    """Creates the rows. No request names any path or address but `folder` and `url`."""

    def __init__(self, wing: str, folder: Path, url: str) -> None:
        self.wing, self.folder, self.url = wing, folder, url
        self.note = self._note(WORDS, room="trees")
        self._requests = (
            self._drawers()
            | self._programs()
            | self._files()
            | self._facts()
            | self._diary()
            | self._contacts()
            | self._topics()
            | self._upkeep()
        )

    def request(self, name: str) -> dict[str, Any]:
        """Return a valid request for an operation, filled in with a usual wing, id and text."""
        fields = OPERATIONS[name].input().fields
        usual = {"id": self.note, "reason": "Because", "text": "Quinces keep.", "query": "quinces"}
        given = {key: each for key, each in usual.items() if key in fields and fields[key].required}
        given |= {"wing": self.wing} if "wing" in fields else {}
        return given | self._requests.get(name, {})

    def _call(self, name: str, caller: Caller = COMMAND_LINE, /, **data: Any) -> Any:
        here = {"wing": self.wing} if "wing" in OPERATIONS[name].input().fields else {}
        return invoke(name, caller, here | data)

    def _note(self, text: str, room: str | None = None) -> str:
        return str(self._call("add_drawer", text=text, room=room)["id"])

    def _drawers(self) -> Requests:
        turn = {"id": "1", "origin": "user", "speaker": "Ana", "text": "We decided on quinces."}
        self._call("record_conversation", key="chat", turns=[turn])
        chat = Source.objects.get(wing__name=self.wing, key="chat")
        gone, wrong = self._note("Medlars rot."), self._note("Sloes are sweet.")
        self._call("retract", id=gone, reason="Wrong")
        right = self._call("correct", AGENT, id=wrong, text="Sloes are sour.", reason="Tasted")[
            "id"
        ]
        guess = self._call("add_drawer", AGENT, text="Ana likes jam.", evidence=[self.note])
        event = {"id": "e", "event": "prompt", "host": "bridge", "session": self.wing}
        return {
            "record_conversation": {
                "key": "chat",
                "turns": [turn | {"id": "2", "origin": "assistant"}],
            },
            "recall": {"query": WORDS},
            "set_rule": {"id": self._note("Never pick wet quinces."), "holds": "here"},
            "confirm": {"id": guess["id"]},
            "supersede": {"by": right},
            "restore": {"id": gone},
            "roll_back": {"id": gone, "to_revision": 1},
            "refile": {"id": chat.drawers.get().uid, "world": "oz"},
            "move": {"room": "fruit"},
            "host_event": event | {"text": WORDS},
            **_same_request_for("accept reject", id=right),
            **_same_request_for("preview_source_erasure erase_source", id=chat.uid),
        }

    def _programs(self) -> Requests:
        said = [{"role": "user", "content": "Do the quinces keep?"}]
        item = {"namespace": ["fruit"], "key": "quince"}
        self._call("add_messages", messages=said)
        self._call("put_item", **item, value={"keeps": True})
        return {
            "add_messages": {"messages": [*said, {"role": "assistant", "content": "They do."}]},
            "put_item": item | {"value": {"keeps": False}},
            **_same_request_for("withdraw_messages get_context", messages=said),
            **_same_request_for("get_item delete_item", **item),
        }

    def _files(self) -> Requests:
        (self.folder / "jam.md").write_text("# Jam\n\nBoil the quinces.\n")
        list(Miner(self.folder / "jam.md", Options(wing=self.wing)).steps())
        guide = Source.objects.get(wing__name=self.wing, path__endswith="jam.md")
        self._call("set_model_role", role="image_embedding", endpoint=self.url, model="eyes")
        eyes, shown = ModelRole.objects.get(role="image_embedding"), guide.drawers.get()
        seen = {"vector": [0.6, 0.8], "vector_fingerprint": eyes.fingerprint}
        Medium.objects.create(source=guide, drawer=shown, key="k", kind="picture", **seen)
        return {
            "upload_document": {"file": SimpleUploadedFile("jelly.md", b"Strain the quinces.\n")},
            "get_original": {"id": guide.uid},
            "read_lines": {"path": "jam.md"},
            "search_pictures": {"like": shown.uid},
        }

    def _facts(self) -> Requests:
        self._call("set_predicate", predicate="lives_in", single_valued=True)
        home = {"subject": "Ana", "predicate": "lives_in"}
        self._call("add_fact", **home, object="Lyon", valid_from="2020")
        self._call("add_fact", AGENT, **home, object="Valence")
        grows = {"subject": "Bo", "predicate": "grows", "object": "quinces"}
        self.fact = self._call("add_fact", AGENT, **grows, valid_from="2020")["id"]
        ends = {"from_wing": self.wing, "from_room": "trees", "to_wing": self.wing}
        self._note("Crates are in the barn.", room="barn")
        self.tunnel = self._call("create_tunnel", AGENT, **ends, to_room="general")["id"]
        return {
            "add_fact": grows | {"object": "pears"},
            "supersede_fact": grows | {"object": "pears", "old_object": "quinces"},
            "set_predicate": {"predicate": "born_in", "single_valued": True},
            "settle_conflict": {"id": self._first_id("list_conflicts"), "keep": "standing"},
            "set_entity": {"name": "Bo", "aliases": ["Bob"]},
            "merge_entities": {"name": "Valence", "into": "Lyon"},
            "traverse": {"room": "trees"},
            "create_tunnel": ends | {"to_room": "barn"},
            "delete_tunnel": {"id": self.tunnel},
            **_same_request_for("get_fact invalidate_fact", id=self.fact),
        }

    def _diary(self) -> Requests:
        cited = {"evidence": [self.note]}
        claim = cited | {"context": "Plans", "agent_version": "1"}
        self._call("write_diary", AGENT, agent="wren", text="We planned the harvest.")
        self._call("write_checkpoint", AGENT, work="Harvest", pick_up="Count the crates.")
        self._call("record_agreement", text="Wren is brief.", **cited)
        self.promise = self._call("add_drawer", AGENT, text="Order crates.", kind="commitment")[
            "id"
        ]
        self.hypothesis = self._call("record_hypothesis", AGENT, text="I hurry.", **claim)["id"]
        odds = {"hypothesis": self.hypothesis, "probability": 0.5}
        self.prediction = self._call("predict", AGENT, case="I hurry today.", **odds)["id"]
        self.later_note = self._note("No hurry was seen.")
        return {
            "write_checkpoint": {"work": "Harvest", "pick_up": "Stack them."},
            "close_commitment": {
                "id": self.promise,
                "outcome": "kept",
                "evidence": [self.later_note],
            },
            "record_agreement": cited,
            "record_hypothesis": claim,
            "get_hypothesis": {"id": self.hypothesis},
            "predict": odds | {"case": "I hurry tomorrow."},
            "get_prediction": {"id": self.prediction},
            "assess_prediction": {
                "id": self.prediction,
                "outcome": False,
                "evidence": [self.later_note],
            },
            "read_self_knowledge": {"agent_version": "1"},
            **_same_request_for("write_diary read_diary", agent="wren"),
        }

    def _contacts(self) -> Requests:
        terms = {"quiet_start": "00:00", "quiet_end": "00:00", "min_interval_minutes": 0}
        terms |= {"enabled": True, "wings": [self.wing]}
        self.policy = self._call("create_contact_policy", name=self.wing, **terms)["id"]
        spare = {"name": f"{self.wing} spare", "callback_url": self.url, "wings": [self.wing]}
        called = self._call("create_contact_policy", **spare)["id"]

        def plan(text: str, due_at: str, confirmed: bool = True) -> str:
            task = {"text": text, "reason": "Asked", "due_at": due_at, "confirmed": confirmed}
            return str(self._call("create_contact_task", policy=self.policy, **task)["id"])

        plan("Pick the quinces.", "2020-01-01")
        self._call("claim_deliveries", policy=self.policy)
        self.task, paused = plan("Call Bo.", "2099-01-01"), plan("Prune.", "2099-01-01")
        self._call("pause_contact_task", id=paused)
        unconfirmed = plan("Rest.", "2099-01-01", confirmed=False)
        # A second policy, since a policy with an open claim hands out no more deliveries.
        idle = self._call("create_contact_policy", name=f"{self.wing} idle", **terms)["id"]
        due = {"text": "Boil them.", "reason": "Asked", "due_at": "2020-01-01", "confirmed": True}
        self._call("create_contact_task", policy=idle, **due)
        address = self.url.replace("http", "json", 1)
        channel = self._call("add_channel", url=address, policy=called, test=False)["id"]
        return {
            "add_channel": {"url": f"{address}/new", "policy": called, "test": False},
            "resend_contact_task": {"id": self.task},
            "dismiss_contact_task": {"id": self.task},
            **_same_request_for("test_channel remove_channel", id=channel),
            "create_contact_policy": {"name": f"{self.wing} new"},
            "create_contact_task": {"due_at": "2099-01-01", "policy": self.policy, "reason": "Ask"},
            "update_contact_task": {"id": self.task, "text": "Call Bo early."},
            "snooze_contact_task": {"id": self.task, "minutes": 5},
            "resume_contact_task": {"id": paused},
            "confirm_contact_task": {"id": unconfirmed},
            "claim_deliveries": {"policy": idle},
            "acknowledge_delivery": {"id": self._first_id("list_deliveries")},
            **_same_request_for("get_contact_policy update_contact_policy", id=called),
            **_same_request_for("test_contact_policy delete_contact_policy", id=called),
            **_same_request_for(
                "get_contact_task contact_task_history pause_contact_task", id=self.task
            ),
            **_same_request_for("cancel_contact_task complete_contact_task", id=self.task),
        }

    def _topics(self) -> Requests:
        """Families, proposals and narratives normally come from jobs, so write them directly."""
        note, twin, third, story = (
            Drawer.objects.get(uid=uid)
            for uid in (
                self.note,
                self._note(WORDS[:-1]),
                self.later_note,
                self._note("A calm year."),
            )
        )
        one, other = (Family.objects.create(wing=note.wing, name=name) for name in "AB")
        for family, drawer in ((one, note), (one, twin), (other, third)):
            family.memberships.create(drawer=drawer)
        pairs.propose(note, twin, "duplicate", "The same words")
        Drawer.objects.filter(pk=story.pk).update(kind="narrative")
        Narrative.objects.create(drawer=story, form="portrait", subject="Ana", published=True)
        volume = self._call("create_volume", title="A year", entries=[self.note])["id"]
        return {
            "get_family": {"id": one.uid},
            "update_family": {"id": one.uid, "title": "Fruit"},
            "merge_families": {"id": one.uid, "into": other.uid},
            "split_family": {"id": one.uid, "members": [twin.uid]},
            "create_volume": {"title": "Autumn", "entries": [self.note]},
            "read_volume": {"id": volume},
            "update_volume": {"id": volume, "title": "That year"},
            "write_narrative": {"form": "portrait", "subject": "Ana"},
            **_same_request_for(
                "accept_proposal reject_proposal", id=self._first_id("list_proposals")
            ),
            **_same_request_for("regenerate_narrative publish_narrative", id=story.uid),
        }

    def _upkeep(self) -> Requests:
        model = {"role": "summary", "endpoint": self.url, "model": "small"}
        self._call("set_model_role", **model)
        watch = self._call("watch_folder", path=str(self.folder))["id"]
        wing = Drawer.objects.get(uid=self.note).wing
        job = Job.objects.create(kind="organise", state="failed", wing=wing)
        return {
            "set_model_role": model,
            "merge_wings": {"into": "preferences"},
            "update_wing": {"description": "Fruit"},
            "watch_folder": {"path": str(self.folder)},
            **_same_request_for("get_model_role delete_model_role test_model_role", role="summary"),
            **_same_request_for("unwatch_folder request_sync", id=watch),
            **_same_request_for("get_job retry_job", id=job.uid),
        }

    def _first_id(self, listing: str) -> str:
        return str(self._call(listing)["results"][0]["id"])


def _same_request_for(names: str, **request: Any) -> Requests:
    return dict.fromkeys(names.split(), request)
