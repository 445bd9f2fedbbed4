"""The prompt for the extraction model, and the parsing of its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from memories.models import Drawer
from memories.providers.endpoints import chat
from memories.providers.endpoints.endpoint import Endpoint
from memories.text.masking import masked
from memories.text.storable import storable

INSTRUCTIONS = """\
You pick out what is worth remembering for months from one person's chats and notes. Most records \
hold nothing of the kind, and an empty list is a good answer. Leave out small talk, questions, \
guesses, jokes, examples, passing states, and the steps of the task at hand.
Answer with JSON: {"items": [...]}. Each item has:
- "type": "fact", "entity", "preference" or "commitment"
- "record": the number of the record that says it
- "quote": the words of that record that say it, copied exactly
A fact has "subject", "predicate" (such as lives_in or works_at) and "object". Call the user "user".
An entity is a named person, place, organisation or project. It has "subject", its name, and \
"object", what it is, in a word or two.
A preference is a lasting like, dislike or standing instruction, in the user's own record. \
A commitment is a promise to do something after this conversation. Each has "text": one sentence \
that makes sense alone, and says whose it is.
Where the record says when, copy those words exactly into "since" or "until" for a fact, and "due" \
for a commitment. Do not work out dates. Keep names and values as the record has them, and write \
in its language. Take nothing from `before`, which is only there to be understood by."""

REQUIRED_FIELDS = {
    "fact": ("subject", "predicate", "object"),
    "entity": ("subject", "object"),
    "preference": ("text",),
    "commitment": ("text",),
}
CONTEXT_CHARACTERS, CONTEXT_TOKENS = 500, 350
RECORDS_TOKENS = chat.tokens_left_for_data(INSTRUCTIONS) - CONTEXT_TOKENS - 20  # 20 for the JSON


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One item of the model's answer, which has not been checked against its source yet."""

    type: str
    record: str = ""
    quote: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""
    text: str = ""
    since: str = ""
    until: str = ""
    due: str = ""


def record_tokens(drawer: Drawer, text: str) -> int:
    """Count the tokens that this part of a drawer's words takes up as a record in the prompt."""
    return chat.tokens_in(chat.record_of(drawer, record=10, text=text))


def ask_for_candidates(
    endpoint: Endpoint, batch: Sequence[tuple[Drawer, str]], before: Sequence[Drawer]
) -> list[Candidate]:
    """Ask the model for items. `batch` pairs each drawer with the part of its words to read."""
    context = [chat.record_of(each, CONTEXT_CHARACTERS) for each in before]
    data = {
        "before": chat.shorten_to_fit(context, CONTEXT_TOKENS),
        "records": [
            chat.record_of(drawer, record=number, text=text)
            for number, (drawer, text) in enumerate(batch, 1)
        ],
    }
    items = chat.ask_for_object(endpoint, INSTRUCTIONS, data).get("items")
    if not (isinstance(items, list) and all(isinstance(each, dict) for each in items)):
        raise chat.malformed(endpoint, "it has no list of items")
    candidates = []
    for item in items:
        given = {each.name: _clean_text(item.get(each.name)) for each in fields(Candidate)}
        kind = given["type"] = given["type"].lower()
        if kind not in REQUIRED_FIELDS:
            raise chat.malformed(endpoint, "an item is of no known type")
        for name in REQUIRED_FIELDS[kind]:
            if not given[name]:
                raise chat.malformed(endpoint, f"a {kind} has no {name}")
        candidates.append(Candidate(**given))
    return candidates


def _clean_text(value: object) -> str:
    return masked(storable(str(value))).strip() if isinstance(value, str | int | float) else ""
