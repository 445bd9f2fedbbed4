"""Making the turns of an agent's session, so that a reader only has to say what happened."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from memories.models import Origin
from memories.paths import folder_named
from memories.readers.chats.dialogs import Calls
from memories.readers.chats.records import Record, time_of
from memories.readers.chats.tool_names import as_claude_code
from memories.readers.chats.tool_traces import trace
from memories.readers.chats.turns import (
    SUMMARY,
    Conversation,
    Turn,
    has_ended,
    locator_of_branch,
    message_key,
)
from memories.text.storable import derived_name, digest


@dataclass
class Session:
    """A reader keeps `time`, `line`, `folder` and `branch` up to date as it goes.

    Each method takes the turn's id. Without one, a turn is known by its words and by how often
    the session has had them before.
    """

    format: str
    id: str
    assistant: str  # the agent's name as a speaker
    parent: str = ""  # for a subagent, the id of the session that started it
    folder: str = ""
    branch: str = ""
    remote: str = ""
    time: datetime | None = None
    line: int = 0
    _calls: Calls = field(default_factory=Calls)
    _seen: Counter[str] = field(default_factory=Counter)

    @property
    def key(self) -> str:
        return derived_name(f"{self.format}:{self.id}", self.format)

    def conversation(self, turns: Iterable[Turn], title: str = "") -> Conversation:
        return Conversation(
            key=self.key,
            format=self.format,
            turns=self._to_the_end(turns),
            title=title,
            folder=folder_named(self.folder),
            remote=self.remote,
            branch=self.branch,
            wing=self.format,
            parent_key=self.parent and derived_name(f"{self.format}:{self.parent}", self.format),
        )

    def advance(self, time: Any, line: int = 0) -> None:
        self.time, self.line = time_of(time) or self.time, line

    def prompt(self, text: str, id: str = "") -> Turn:
        if self.parent:  # a subagent's prompts come from the agent that started it
            return self.reply(text, id)
        turn = self._turn(Origin.USER, "User", text, id)
        return replace(turn, locator=turn.locator | locator_of_branch(self.branch))

    def automatic_prompt(self, text: str, id: str = "") -> Turn:
        return replace(self._turn(Origin.TOOL, "", text, id), is_automatic=True)

    def reply(self, text: str, id: str = "") -> Turn:
        return self._turn(Origin.ASSISTANT, self.assistant, text, id)

    def summary(self, text: str, id: str = "") -> Turn:
        turn = self.reply(text, id)
        return replace(turn, locator=turn.locator | {SUMMARY: True})

    def call(self, call_id: str, name: str, given: Any, id: str = "") -> None:
        """Note a tool call whose result is further on in the log."""
        tool, arguments = as_claude_code(name, given)
        label = trace(tool, arguments, "").partition("\n")[0]
        self._calls.add(call_id, tool, arguments, self.reply(label, id))

    def result(
        self, call_id: str, output: str, failed: bool | None, details: Record | None = None
    ) -> list[Turn]:
        user = self._turn(Origin.USER, "User", "", "answer")
        return self._calls.finish_call(call_id, output, failed=failed, user=user, details=details)

    def tool_use(
        self,
        name: str,
        given: Any,
        output: str = "",
        failed: bool | None = None,
        *,
        id: str = "",
        details: Record | None = None,
    ) -> list[Turn]:
        """Return the turns of a call that is logged together with its result."""
        self.call("", name, given, id)
        return self.result("", output, failed, details)

    def _turn(self, origin: Origin, speaker: str, text: str, id: str) -> Turn:
        if not id:
            self._seen[words := digest(origin, "".join(text.split()))] += 1
            id = f"{words}/{self._seen[words]}"
        return Turn(
            origin=origin,
            speaker=speaker,
            text=text,
            time=self.time,
            key=message_key(self.key, id),
            locator={"lines": [self.line, self.line]} if self.line else {},
            folders=(self.folder,),
        )

    def _to_the_end(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        yield from (turn for turn in turns if turn.text.strip())
        if has_ended(self.time):
            yield from self._calls.flush()


def lasting_id(*facts: object) -> str:
    """Return an id for a turn that a fork copies under a new id, from what the copy keeps.

    It has the form of a UUID, which `message_key` takes to hold across conversations.
    """
    return str(uuid5(NAMESPACE_OID, digest(*map(str, facts))))
