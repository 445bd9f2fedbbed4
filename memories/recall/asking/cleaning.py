"""Finding the question in a long prompt.

An embedding is a mean, so a question is lost among a few sentences of anything else. Each sentence
is judged by how much it reads like a request, and how little like a standing instruction.
"""

import re
from dataclasses import dataclass

from memories.chunking.spans import size
from memories.indexing.terms import terms_of

# A query up to this size is taken as it is. No reading is longer: embedding time grows with it.
READING_BYTES = 280
CLOSE_RIVAL = 1.0
THIN_TERMS = 2

_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"')”’]{0,3}(?=\s)|[。！？]+[”’」）]*|$)", re.MULTILINE)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_TAG = re.compile(r"</?[a-z][\w-]*>", re.IGNORECASE)
_LABEL = re.compile(
    r"[#*\s]*(?:user(?:'s)?(?: \w+)?|human|question|query|q|用户\w{0,2}|问题|提问)"
    r"[*\s]*[:：][*\s]*",
    re.IGNORECASE,
)
_EVIDENCE = [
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
        (
            r"\byou(?:'re| are| must| should| will| may| have access)\b|\byour (?:task|role|job"
            r"|answer|response|goal)|\b(?:the user|yourself|assistant|instructions?)\b"
            r"|^\W*(?:always|never|do not|don't|avoid|be|keep|use|follow|respond|reply|answer"
            r"|make sure|ensure|prefer)\b"
            r"|你是|你应|你需要|你必须|你的(?:任务|职责|回答)|用户|助手|必须|始终|不要|不得|禁止|请勿|务必",
            -2.5,
        ),
    )
]
_PLEASANTRY = re.compile(
    r"\W|\b(?:hi|hello|hey|ok|okay|yes|yeah|no|sure|please|go|on|ahead|continue|great|good"
    r"|thanks?|you|so|very|much|a lot|for|your|the|all|any|help|in advance|appreciated?|i|it"
    r"|really|cheers)\b"
    r"|你好|您好|好的?|嗯|是的|继续|谢谢|感谢|多谢|非常|你的?|您的?|帮助|辛苦|麻烦|了|啦",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Sentence:
    text: str
    paragraph: int
    worth: float


def is_pleasantry(text: str) -> bool:
    """Whether it only greets, thanks or agrees, and so asks for no memory."""
    return len(text) < 80 and not _PLEASANTRY.sub("", text)


def readings(query: str) -> list[str]:
    """The likeliest question in the query, and its rival if the two are hard to tell apart."""
    if size(query) <= READING_BYTES:
        return [query.strip()]
    sentences = _sentences(_TAG.sub("\n", _CODE.sub("\n\n", query)))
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
        for number, paragraph in enumerate(re.split(r"\n\s*\n", text))
        for within in [_SENTENCE.findall(paragraph)]
        for sentence in within
        if not is_pleasantry(sentence)
    ]
    sentences = []
    for index, (sentence, paragraph, alone) in enumerate(found):
        label = _LABEL.match(sentence)
        said = sentence[label.end() :] if label else sentence
        worth = sum(weight for pattern, weight in _EVIDENCE if pattern.search(said))
        # People put their question before or after what they paste, and set it apart.
        worth += 1.5 * (index in (0, len(found) - 1)) + 0.5 * alone + bool(label)
        if said:
            sentences.append(_Sentence(said.strip(), paragraph, worth))
    return sentences


def _in_context(sentences: list[_Sentence], index: int) -> str:
    """A thin question, such as "How do I fix it?", gets the sentence that it is about."""
    chosen = sentences[index]
    if len(terms_of(chosen.text)) < THIN_TERMS:
        for other in (index - 1, index + 1):
            near = sentences[other] if 0 <= other < len(sentences) else None
            if near and near.paragraph == chosen.paragraph and near.worth >= 0:
                return _clipped(f"{chosen.text} {near.text}")
    return _clipped(chosen.text)


def _clipped(text: str) -> str:
    """A question at the end of a run-on sentence keeps its end; anything else keeps its start."""
    data = text.encode(errors="replace")
    kept = data[-READING_BYTES:] if text.endswith(("?", "？")) else data[:READING_BYTES]
    return kept.decode(errors="ignore")
