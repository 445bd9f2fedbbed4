"""DeepSeek's export: a ZIP with a file for each chat in `chat_sessions/`.

Before version 3 of the format, it had one `conversations.json`, laid out much like ChatGPT's.
"""

import re
from collections.abc import Iterator

from memories.models import Origin
from memories.readers.chats import turns
from memories.readers.chats.records import Record, record_in, records_in, text_in, time_of
from memories.readers.chats.turns import Conversation, Log, Turn
from memories.text.storable import derived_name, digest

FORMAT = "deepseek"
WING = "deepseek-export"

_SPEAKERS = {
    "REQUEST": (Origin.USER, "User"),
    "RESPONSE": (Origin.ASSISTANT, "DeepSeek"),
    "TEMPLATE_RESPONSE": (Origin.ASSISTANT, "DeepSeek"),
}
_CITATION = re.compile(r" ?\[(?:citation|reference):\d+\]")


def recognises(record: Record) -> bool:
    first = turns.unwrap_conversations(record)[0]
    has_fragments = any("fragments" in message for _, _, message in _nodes(first))
    return has_fragments or {"mapping", "inserted_at"} <= first.keys()


def read(log: Log) -> Iterator[Conversation]:
    for record in (each for _, top in log.records() for each in turns.unwrap_conversations(top)):
        title = text_in(record, "title")
        id = text_in(record, "id") or digest(str(record.get("inserted_at")), title)
        key = derived_name(f"{FORMAT}:{id}", FORMAT)
        yield Conversation(
            key=key, format=FORMAT, title=title, wing=WING, turns=_turns(record, key)
        )


def _nodes(conversation: Record) -> Iterator[tuple[str, str, Record]]:
    """Yield each message after its id and its parent's, which are the same in both layouts."""
    for id in (mapping := record_in(conversation, "mapping")):
        node = record_in(mapping, id)
        yield id, text_in(node, "parent"), record_in(node, "message")
    for message in records_in(conversation, "messages"):
        yield str(message.get("id")), str(message.get("parent_id")), message


def _turns(conversation: Record, key: str) -> Iterator[Turn]:
    """Yield the branch that the user last saw or, if the export does not say, the newest."""
    messages = {id: message for id, _, message in _nodes(conversation)}
    parents = {id: parent for id, parent, _ in _nodes(conversation)}
    times = {id: time_of(message.get("inserted_at")) for id, message in messages.items()}
    time = time_of(conversation.get("inserted_at"))
    current = str(conversation.get("current_message_id"))
    for id in turns.visible_path(current, parents, lambda id: times[id] or turns.NEVER):
        time = times[id] or time
        fragments = records_in(messages[id], "fragments")
        for kind, (origin, speaker) in _SPEAKERS.items():
            said = (text_in(each, "content") for each in fragments if each.get("type") == kind)
            if text := "\n\n".join(filter(None, said)):
                text = text if origin == Origin.USER else _CITATION.sub("", text)
                yield Turn(
                    origin=origin, speaker=speaker, text=text, time=time, key=f"{key}/{id}/{kind}"
                )
