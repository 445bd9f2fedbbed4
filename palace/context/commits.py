"""Answering from a repository's history: "what changed last week?", "why is app.py like this?"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from django.utils import timezone

from memories.models import Drawer
from memories.recall.commits import commits_within, episodes_that_made
from memories.recall.readings import WHY
from memories.recall.search import Search
from memories.scope import Scope
from memories.sentences.classifier import SentenceKind
from memories.text.locators import COMMIT, describe
from memories.text.periods import when_in
from memories.text.terms import terms_of
from memories.text.tokens import clipped
from palace.context.budget import Quote, Section
from palace.context.episodes import LINE_TOKENS, REQUEST_TOKENS, describe_briefly
from palace.context.recap import SURE, files_in

# A page has one commit for so many tokens of its budget, which leaves room for other memories.
TOKENS_PER_SUBJECT, TOKENS_PER_MESSAGE = 100, 350
WITH_EPISODES = 2
MOST_KEYWORDS = 4
DEEPEST_PATH = 12

_CHANGES = re.compile(
    r"\b(?:chang\w+|commit\w*|modified|touched|wrote|added|landed|merged|shipped|history)\b"
    r"|修?改[动变]?|变[更化动]|提交|合并|历史|更新",
    re.IGNORECASE,
)
# "Can you change cart.py?" has the form of a question, but asks for work.
_ASKS_FOR_WORK = re.compile(
    r"(?:\w+,? )?(?:can|could|would|will|shall|should) (?:you|we|i) "
    r"(?!.*\b(?:what|which|who|why|when|list|show|tell|see|summari[sz]e|explain)\b)"
    r"|你?(?:能不能|能|可以|请|帮我)+把(?!.*(?:列|总结))",
    re.IGNORECASE,
)
_LATELY = re.compile(r"\b(?:recent(?:ly)?|lately|latest|newest|last)\b|最[近新]", re.IGNORECASE)
# These words of such a question do not say what the commits should be about.
_GENERAL = re.compile(
    r"\b(?:work\w*|done|made|got|get|happened|new|show|list|tell|like|look|way|since|git|code\w*"
    r"|files?|repo\w*|project)\b|做|干|这样|写|代码|项目|仓库|文件|记录|内容",
    re.IGNORECASE,
)


def commits_for(
    run: Search, scope: Scope, budget: int, *, is_prompt: bool = False
) -> list[Section]:
    """Return the commits that the query asks for by their time or their file, if it does."""
    question, recaps = run.questions[0], run.label.chance(SentenceKind.RECAP)
    is_asked = recaps + run.label.chance(SentenceKind.QUESTION) >= SURE
    is_lookup = not is_prompt and len(question.split()) <= MOST_KEYWORDS
    files = files_in(question)
    wants_changes = recaps >= SURE or _CHANGES.search(question) or (files and WHY.search(question))
    if scope.known_at or not (wants_changes and (is_asked or is_lookup)):
        return []
    if _ASKS_FOR_WORK.match(question):
        return []
    when = when_in(question, timezone.localtime(scope.at))
    scope = replace(scope, during=when.periods or scope.during)
    terms = _subject_of(question, [when.words, *files])
    if files:
        most = max(budget // TOKENS_PER_MESSAGE // len(files[:2]), 1)
        return [each for file in files[:2] for each in _about_file(scope, file, terms, most)]
    if when.periods or (_LATELY.search(question) and _CHANGES.search(question)):
        return _newest(scope, terms, max(budget // TOKENS_PER_SUBJECT, 1))
    return []


def work_behind(scope: Scope, drawers: Sequence[Drawer]) -> list[Section]:
    """Tell what was asked and replied when the first commits among these drawers were made."""
    commits = [each for each in drawers if COMMIT in each.locator]
    made = list(episodes_that_made(scope, commits).items()) if commits else []
    return [
        Section(f"The work behind {describe(commit.locator)}", list(describe_briefly(episode)))
        for commit, episode in made[:WITH_EPISODES]
    ]


def _subject_of(question: str, known: list[str]) -> list[str]:
    for words in filter(None, known):
        question = question.replace(words, " ")
    for pattern in (_CHANGES, WHY, _LATELY, _GENERAL):
        question = pattern.sub(" ", question)
    return [term for term in terms_of(question) if len(term) > 1]


def _newest(scope: Scope, terms: list[str], most: int) -> list[Section]:
    commits = commits_within(scope, terms=terms)
    if not (found := _distinct(list(commits[: 2 * most]))[:most]):
        return []
    total = commits.order_by().values(f"locator__{COMMIT}").distinct().count()
    heading = "Commits, newest first" + f", of {total:,} in all" * (total > len(found))
    subjects = [Quote(each, clipped(each.text.partition("\n")[0], LINE_TOKENS)) for each in found]
    return [Section(heading, subjects, share=0.3)]


def _about_file(scope: Scope, file: str, terms: list[str], most: int) -> Iterator[Section]:
    """Give the commits on the question's subject, then the newest, and the first of all."""
    file = _as_committed(scope, file)
    commits = commits_within(scope, file=file)
    telling = commits_within(scope, file=file, terms=terms)[:most] if terms else []
    found = _distinct([*telling, *commits[: 2 * most]])[:most]
    if found:
        found = _distinct([*found, *commits.order_by("occurred_at", "position")[:1]])
        quotes = [Quote(each, clipped(each.text, REQUEST_TOKENS)) for each in found]
        yield Section(f"Commits that changed {file}", quotes, share=0.3, is_by_date=True)
        yield from work_behind(scope, found[:most])[: most // 2]


def _as_committed(scope: Scope, file: str) -> str:
    """Commits name files from the top of the repository, so drop the folders above that."""
    if not file.startswith(("/", "./", "../")):
        return file
    parts = PurePosixPath(file.lstrip("/")).parts[-DEEPEST_PATH:]
    ends = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((each for each in ends if commits_within(scope, file=each).exists()), file)


def _distinct(pieces: list[Drawer]) -> list[Drawer]:
    """A long message is several drawers. Keep the first of each commit."""
    firsts: dict[str, Drawer] = {}
    for piece in pieces:
        firsts.setdefault(piece.locator[COMMIT], piece)
    return list(firsts.values())
