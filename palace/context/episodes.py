"""Telling an agent about past work in a few lines, each a quotation or read from a tool call."""

from collections.abc import Iterable, Iterator
from itertools import islice

from memories.chunking.spans import size
from memories.models import Drawer
from memories.readers.chats.turns import SUMMARY
from memories.recall.episodes import Call, Episode, is_nudge
from memories.recall.sessions import Session
from memories.sentences.classifier import SentenceKind, classify
from memories.sentences.split import split_sentences
from memories.text.errors import error_lines
from memories.text.tokens import clipped, count_tokens
from palace.context.budget import Quote, list_files, short_day

REQUEST_TOKENS, REPLY_TOKENS, LINE_TOKENS = 70, 160, 35
MOST_ERRORS, ERROR_TOKENS = 2, 100
EPISODES_OF_AN_ASIDE = 2
_SAYS_NOTHING = (SentenceKind.CHATTER, SentenceKind.ROUTINE, SentenceKind.RECAP)
_OPENS_A_TOPIC = (
    SentenceKind.REQUEST,
    SentenceKind.QUESTION,
    SentenceKind.PROBLEM,
    SentenceKind.EMOTIONAL,
)


def describe_session(session: Session, *, episodes: int = 2) -> Iterator[Quote]:
    """Tell how a session ended: its last piece of work in full, and the ones before in brief."""
    *before, last = main_episodes(session, most=None if session.has_tools else episodes)
    if not last.calls:  # a chat is told by its subjects, since its end is usually a goodbye
        yield from _describe_chat(session, [*before, last][: episodes - 1])
    else:
        yield from _describe_work(session, last, before[::-1][: episodes - 1])
    summaries = [turn for turn in session.turns if SUMMARY in turn.locator and not turn.part]
    yield from (Quote(each, clipped(each.words, LINE_TOKENS), "Summary") for each in summaries[-1:])


def _describe_work(session: Session, last: Episode, before: list[Episode]) -> Iterator[Quote]:
    yield from _describe_episode(last, failing=session.whole.still_failing)
    if steps := session.whole.open_steps:
        yield Quote(next(iter(steps.values())), clipped("; ".join(steps), REPLY_TOKENS), "To do")
    # The very last reply is often a goodbye, and the longest has most to say.
    told_at = (last.closing_reply or last.turns[-1]).position
    later = (x for x in session.whole.replies if x.position > told_at and not is_nudge(x.words))
    if reply := max(later, key=lambda each: size(each.words), default=None):
        yield Quote(reply, both_ends(reply.words, REQUEST_TOKENS), "Last reply")
    for episode in before:
        yield from describe_briefly(episode, "Before that")


def _describe_chat(session: Session, episodes: list[Episode]) -> Iterator[Quote]:
    for episode in episodes:
        yield from describe_briefly(episode, "Said")
    telling = (each for each in reversed(session.whole.replies) if not is_nudge(each.words))
    if reply := next(telling, None):
        yield Quote(reply, both_ends(reply.words, REQUEST_TOKENS), "Last reply")


def _describe_episode(episode: Episode, failing: Iterable[Call]) -> Iterator[Quote]:
    if request := episode.request:
        yield Quote(request, gist(request, REQUEST_TOKENS), "Asked")
    for call in list(failing)[-MOST_ERRORS:]:
        yield Quote(call.drawer, command_and_error(call), "Still failing")
    if reply := episode.closing_reply:
        yield Quote(reply, both_ends(reply.words, REPLY_TOKENS), "Reply")
    if edited := episode.edited:
        yield Quote(list(edited.values())[-1], list_files(list(edited)), "Edited")
    for commit, drawer in list(episode.commits.items())[-2:]:
        yield Quote(drawer, clipped(commit, LINE_TOKENS), "Committed")


def describe_briefly(episode: Episode, lead: str = "Asked") -> Iterator[Quote]:
    if request := episode.request:
        yield Quote(request, gist(request, REQUEST_TOKENS), lead, _on_branch(episode))
    if episode.calls and (reply := episode.closing_reply):
        yield Quote(reply, clipped(" ".join(reply.words.split()), REQUEST_TOKENS), "Reply")


def summarise_session(session: Session) -> Iterator[Quote]:
    """Give a session one line: the request for its first piece of work, or its first topic."""
    for episode in filter(_has_a_topic, main_episodes(session, most=1)):
        if request := episode.request:
            yield Quote(request, gist(request, LINE_TOKENS), remarks=_on_branch(episode))


def heading_of(session: Session, title: str) -> str:
    return ", ".join(filter(None, [title, short_day(session.ended_at), *_on_branch(session.whole)]))


def is_about_something(session: Session) -> bool:
    return bool(main_episodes(session, most=1))


def is_an_aside(session: Session) -> bool:
    """Tell whether a session had only a question or two, and no work."""
    opening = list(islice(session.episodes, EPISODES_OF_AN_ASIDE + 1))
    return len(opening) <= EPISODES_OF_AN_ASIDE and not any(map(_does_much, opening))


def main_episodes(session: Session, most: int | None = None) -> list[Episode]:
    """Return the episodes with the most tool use, or in a plain chat those that say most."""
    at_work = [_does_much, _uses_tools] if session.has_tools else []
    for is_main in (*at_work, _says_something_on_a_topic, _says_something):
        found = (each for each in session.episodes if each.request and is_main(each))
        if main := list(islice(found, most)):
            return main
    return []


def gist(turn: Drawer, tokens: int) -> str:
    """Return a prompt's sentences without its greetings and asides, as far as they fit."""
    sentences = [each.of(turn.words) for each in split_sentences(turn.words)]
    telling = [each for each in sentences if classify(each).chance(*_SAYS_NOTHING) < 0.5]
    if count_tokens(" ".join(telling)) > tokens:  # a rambling message says late what it wants
        asking = [each for each in telling if classify(each).chance(*_OPENS_A_TOPIC) >= 0.5]
        telling = asking or telling
    return clipped(" ".join(" ".join(telling or [turn.words]).split()), tokens)


def both_ends(text: str, tokens: int) -> str:
    """Shorten a reply in the middle. It says what was done first, and what is left last."""
    if count_tokens(text := " ".join(text.split())) <= tokens:
        return text
    return f"{clipped(text, tokens // 2)} {clipped(text[::-1], tokens // 2)[::-1].lstrip('…')}"


def command_and_error(call: Call) -> str:
    """The first error line usually names what failed, and the last one sums up."""
    if lines := error_lines(output := call.trace.output):
        error = " ".join(clipped(x, REQUEST_TOKENS) for x in dict.fromkeys([lines[0], lines[-1]]))
    else:
        error = clipped(" ".join(output.split())[::-1], ERROR_TOKENS)[::-1]
    return f"`{clipped(call.trace.argument, LINE_TOKENS)}` {error}".strip()


def _on_branch(episode: Episode) -> tuple[str, ...]:
    return (f"on {episode.branch}",) if episode.branch and episode.calls else ()


def _does_much(episode: Episode) -> bool:
    return len(episode.calls) > 1 or bool(episode.edited or episode.still_failing)


def _uses_tools(episode: Episode) -> bool:
    return bool(episode.calls)


def _says_something_on_a_topic(episode: Episode) -> bool:
    return _has_a_topic(episode) and _says_something(episode)


def _says_something(episode: Episode) -> bool:
    return any(label.chance(*_SAYS_NOTHING) < 0.5 for label in episode.labels)


def _has_a_topic(episode: Episode) -> bool:
    return bool(episode.calls) or any(x.chance(*_OPENS_A_TOPIC) >= 0.5 for x in episode.labels)
