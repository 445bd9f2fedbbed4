"""Finding the question in a long prompt.

An embedding is a mean, so a question is lost among a few sentences of anything else. Each sentence
is judged by how much it reads like a request, and how little like a standing instruction.
"""

import re
from collections import Counter
from dataclasses import dataclass

from memories.chunking.spans import size
from memories.indexing.postings import is_asking
from memories.sentences.pairs import rarest_shared
from memories.text.terms import terms_of

SHORT_BYTES = 280  # a query up to this size is taken as it is
READING_BYTES = 450  # about as much as the model reads at once
MESSAGE_BYTES = 700  # a longer paragraph is more likely pasted than typed
CLOSE_RIVAL = 1.0
POINTS_WITHIN = 14  # characters
NAMES_SOMETHING = 0.4  # the rarity of a term

_SENTENCE = re.compile(
    r"\S.*?(?:[.!?][\"')”’]{0,3}(?=\s)|[!?](?=[^\x00-\x7f])|[。！？]+[”’」）]*|$)", re.MULTILINE
)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_TAG = re.compile(r"</?[a-z][\w-]*>", re.IGNORECASE)
_LABEL = re.compile(
    r"[#* ]{0,8}(?:user(?:'s)?(?: \w+)?|human|question|query|q|用户\w{0,2}|问题|提问)"
    r"[* ]{0,4}[:：][*\s]*",
    re.IGNORECASE,
)
_REQUEST = [
    (re.compile(pattern, re.IGNORECASE), weight)
    for pattern, weight in (
        (r"[?？]\W{0,3}$", 2),
        (
            r"^\W*(?:what|which|who|whose|why|how|where|when(?! (?:you|the|a|asked|in)\b)|did|does"
            r"|is|are|was|were|can|could|remind|recall|find|look up|search|tell me|show me)\b"
            r"|什么|哪|谁|怎么|如何|多少|多久|几[点号月个]|[吗呢]\W{0,3}$|来着|记得|查一下|找一下|告诉我",
            1,
        ),
        (r"\b(?:i|my|me|we|our)\b|我", 1),
    )
]
_INSTRUCTION = re.compile(
    r"\byou(?:'re| are| must| should| will| may| have access)\b|\byour (?:task|role|job"
    r"|answer|response|goal)|\b(?:the user|yourself|assistant|instructions?)\b"
    r"|^\W*(?:always|never|do not|don't|avoid|be|keep|use|follow|respond|reply|answer"
    r"|make sure|ensure|prefer)\b"
    r"|你是|你应|你需要|你必须|你的(?:任务|职责|回答)|用户|助手|必须|始终|不要|不得|禁止|请勿|务必",
    re.IGNORECASE,
)
_REPLY = re.compile(r"[#*\s]*(?:assistant|ai|a|answer|助手|回答|答)[*\s]*[:：]", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"\b(?:it|this|that|these|those|them|they)\b|它|这个|那个|怎么", re.IGNORECASE
)
# A user's label opens a paragraph of its own.
_PARAGRAPH = re.compile(rf"\n\s*\n|\n(?={_LABEL.pattern})", re.IGNORECASE)
_PLEASANTRY = re.compile(
    r"\W|\b(?:hi|hello|hey|ok|okay|yes|yeah|no|sure|please|go|on|ahead|continue|great|good"
    r"|thanks?|you|so|very|much|a lot|for|your|the|all|any|help|in advance|appreciated?|i|it"
    r"|really|cheers)\b"
    r"|你好|您好|好的?|嗯|是的|继续|谢谢|感谢|多谢|非常|你的?|您的?|帮助|辛苦|麻烦|了|啦",
    re.IGNORECASE,
)
_ASKS_OF_THE_PAST = re.compile(
    r"\b(?:did|have|had|was|were) (?:i|we|you|my|our)\b|\b(?:i|we)(?:'ve| have| had) \w+(?:ed|en)\b"
    r"|\b(?:i|we|you) (?:\w+[^e]ed|said|told|brought|made|chose|went|gave|wrote)\b"
    r"|上次|上回|之前|以前|曾经|当时|记得|来着|[说提聊讲问]过",
    re.IGNORECASE,
)
WHY = re.compile(
    r"\b(?:why|how come|reasons? (?:for|behind)|rationale)\b|[为為][什啥何]|干嘛|原因|理由",
    re.IGNORECASE,
)
_POINTS = re.compile(r"\b(?:this|these|it|here)\b|这", re.IGNORECASE)


@dataclass(frozen=True)
class _Sentence:
    text: str
    paragraph: int
    worth: float
    instructs: bool


def is_pleasantry(text: str) -> bool:
    """Return whether a prompt only greets, thanks or agrees, and so needs no memory."""
    return len(text) < 80 and not _PLEASANTRY.sub("", text)


def asks_of_the_past(text: str) -> bool:
    """Return whether a question asks what was said or done before, which only memory can tell."""
    return is_asking(text) and bool(_ASKS_OF_THE_PAST.search(text))


def asks_for_a_reason(text: str) -> bool:
    """Return whether a text asks why about something that it names.

    "Why is this slow?" and "Why does the test fail?" are about what the agent has in view.
    """
    if not (why := WHY.search(text)) or _POINTS.search(text[why.end() :][:POINTS_WITHIN]):
        return False
    terms = set(terms_of(WHY.sub(" ", text)))
    return rarest_shared(terms, terms) >= NAMES_SOMETHING


def readings(query: str) -> list[str]:
    """Return the likeliest question in the query, and a second if it is nearly as likely."""
    if size(query) <= SHORT_BYTES:
        return [query.strip()]
    sentences = _sentences(_TAG.sub("\n\n", _CODE.sub("\n\n", query)))
    if not sentences:
        return [_clipped(query.strip())]
    order = sorted(range(len(sentences)), key=lambda n: (sentences[n].worth, n), reverse=True)
    best = _in_context(sentences, order[0])
    rivals = (n for n in order if sentences[n].text not in best and n != order[0])
    rival = next(rivals, None)
    if rival is None or sentences[rival].worth < sentences[order[0]].worth - CLOSE_RIVAL:
        return [best]
    return [best, _in_context(sentences, rival)]


def _sentences(text: str) -> list[_Sentence]:
    found = [
        (sentence, number, len(within) == 1)
        for number, paragraph in enumerate(_PARAGRAPH.split(text))
        for within in [[c for whole in _SENTENCE.findall(paragraph) for c in _clauses(whole)]]
        for sentence in within
        if not is_pleasantry(sentence)
    ]
    # What an assistant's label follows is an example, or a question that has had its answer.
    answered = {paragraph for sentence, paragraph, _ in found if _REPLY.match(sentence)}
    rules = Counter(paragraph for sentence, paragraph, _ in found if _INSTRUCTION.search(sentence))
    sentences = []
    for index, (sentence, paragraph, alone) in enumerate(found):
        label = _LABEL.match(sentence)
        said = sentence[label.end() :] if label else sentence
        instructs = bool(_INSTRUCTION.search(said) or _REPLY.match(said))
        worth = (
            sum(weight for pattern, weight in _REQUEST if pattern.search(said)) - 2.5 * instructs
        )
        # People put their question before or after what they paste, and set it apart.
        if index in (0, len(found) - 1):
            worth += 1.5
        elif rules[paragraph] > 1:  # a question in the midst of rules is rhetorical
            worth -= 1.5
        worth += 0.5 * alone
        if label:
            worth += -3 if paragraph in answered else 1
        if said:
            sentences.append(_Sentence(said.strip(), paragraph, worth, instructs))
    return sentences


def _clauses(sentence: str) -> list[str]:
    return (
        re.split(r"(?<=[,;]) +|(?<=[，；])", sentence)
        if size(sentence) > READING_BYTES
        else [sentence]
    )


def _in_context(sentences: list[_Sentence], index: int) -> str:
    """Return the question with the text that it is about.

    That is the whole message if the user typed it. Otherwise a question that cannot stand alone,
    such as "How do I fix it?", gets the sentence beside it.
    """
    chosen = sentences[index]
    beside = [n for n, each in enumerate(sentences) if each.paragraph == chosen.paragraph]
    whole_bytes = sum(size(sentences[n].text) for n in beside)
    if whole_bytes > MESSAGE_BYTES or any(sentences[n].instructs for n in beside):
        leans = len(terms_of(chosen.text)) < 2 or _REFERS_BACK.search(chosen.text)
        near = (n for n in (index - 1, index + 1) if n in beside and not sentences[n].instructs)
        beside = list(near)[:1] if leans else []

    kept, room = {index}, READING_BYTES - size(chosen.text)
    for n in beside:  # from its start, where people say what is the matter
        if n != index and (cost := size(sentences[n].text) + 1) <= room:
            kept.add(n)
            room -= cost
    return _clipped(" ".join(sentences[n].text for n in sorted(kept)))


def _clipped(text: str) -> str:
    """Shorten a text. A run-on question keeps its end, and anything else keeps its start."""
    data = text.encode(errors="replace")
    kept = data[-READING_BYTES:] if text.endswith(("?", "？")) else data[:READING_BYTES]
    return kept.decode(errors="ignore")
