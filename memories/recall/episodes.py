"""Reading a conversation as episodes: a request, the tool calls that followed, and the replies.

Episodes are worked out from the turns whenever they are needed, so corrections and erasure reach
them, and they exist for everything that was ever stored.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memories.chunking.spans import size
from memories.models import Drawer, Origin
from memories.paths import posix_path
from memories.readers.chats.tool_traces import EDIT_TOOLS, FAILED, PLAN_TOOLS, Trace, parse_trace
from memories.readers.chats.turns import BRANCH, SUMMARY
from memories.sentences.classifier import Label, SentenceKind, classify
from memories.sentences.split import split_sentences
from memories.text.errors import error_lines
from memories.text.terms import terms_of
from memories.text.wrappers import PASTED

SHELL = "Bash"
LONGEST_NUDGE = 80  # bytes, as a Chinese character says more than a letter

_COMMIT = re.compile(r"^\[\S+ (?:\(\S+\) )?([0-9a-f]{7,})\] (.+)", re.MULTILINE)
# These prepare or look around, and do not tell whether the work is right.
_CHORES = {"", *"cd git ls cat grep rg rm cp mv mkdir echo tail head export source sleep".split()}
_PROGRAM_WORD = re.compile(r"(?<!\S)[a-z][\w:-]*(?!\S)")


@dataclass(frozen=True)
class Call:
    """One use of a tool."""

    drawer: Drawer
    trace: Trace

    @cached_property
    def failed(self) -> bool:
        """Older logs do not say, so there the output decides."""
        if (known := self.drawer.locator.get(FAILED)) is not None:
            return bool(known)
        return self.trace.tool == SHELL and bool(error_lines(self.trace.output))

    @property
    def program(self) -> tuple[str, ...]:
        """The command without flags and paths, which is the same when a test is run again."""
        chain = [each.partition("|")[0].strip() for each in re.split("&&|;", self.trace.argument)]
        command = next((each for each in reversed(chain) if not _is_a_chore(each)), chain[-1])
        return tuple(_PROGRAM_WORD.findall(command)[:3] or command.split()[:1])


@dataclass
class Episode:
    turns: list[Drawer] = field(default_factory=list)

    @property
    def request(self) -> Drawer | None:
        return next((turn for turn in self.turns if turn.origin == Origin.USER), None)

    @cached_property
    def labels(self) -> list[Label]:
        """What kind of sentence each of the request's sentences is."""
        words = self.request.words if self.request else ""
        sentences = [each.of(words) for each in split_sentences(words)] or [words]
        return list(map(classify, sentences))

    @property
    def replies(self) -> list[Drawer]:
        said = (turn for turn in self.turns if turn.origin == Origin.ASSISTANT)
        return [turn for turn in said if SUMMARY not in turn.locator]

    @cached_property
    def calls(self) -> list[Call]:
        tools = (turn for turn in self.turns if turn.origin == Origin.TOOL and not turn.part)
        return [Call(turn, parse_trace(turn.text)) for turn in tools]

    @property
    def closing_reply(self) -> Drawer | None:
        """The reply that reports on the work. What follows a "commit it" or "thanks" does not."""
        work = [call for call in self.calls if not call.trace.argument.startswith("git ")]
        after = work[-1].drawer.position if work else -1
        later = (reply for reply in self.replies if reply.position > after)
        return next(later, None) or next(reversed(self.replies), None)

    @property
    def branch(self) -> str:
        named = (turn.locator.get(BRANCH) for turn in reversed(self.turns))
        return next(filter(None, named), "")

    @property
    def commands(self) -> list[Call]:
        return [call for call in self.calls if call.trace.tool == SHELL]

    @property
    def edited(self) -> dict[str, Drawer]:
        """Each edited file's path, with its last edit."""
        edits = (call for call in self.calls if call.trace.tool in EDIT_TOOLS and not call.failed)
        return {
            posix_path(path): call.drawer
            for call in edits
            for path in call.trace.argument.split(", ")
        }

    @property
    def commits(self) -> dict[str, Drawer]:
        """Each commit as its hash and subject, with the call that made it."""
        return {
            " ".join(commit): call.drawer
            for call in self.commands
            if "commit" in call.trace.argument
            for commit in commits_in(call.trace.output)
        }

    @property
    def still_failing(self) -> list[Call]:
        """The commands whose last run failed, unless a later one for the same job succeeded."""
        failing: dict[tuple[str, ...], Call] = {}
        for call in self.commands:
            failing.pop(call.program, None)
            if call.failed:
                failing[call.program] = call
            elif self._follows_an_edit(call):
                failing.clear()
            elif commits_in(call.trace.output):  # so a merge's conflict has been dealt with
                failing = {name: x for name, x in failing.items() if name[:1] != ("git",)}
        return list(failing.values())

    @property
    def open_steps(self) -> dict[str, Drawer]:
        """What the agent's last to-do list had not ticked off."""
        plans = [call for call in self.calls if call.trace.tool in PLAN_TOOLS]
        lines = plans[-1].trace.output.splitlines() if plans else []
        return {line[4:]: plans[-1].drawer for line in lines if line.startswith("[ ] ")}

    def _follows_an_edit(self, call: Call) -> bool:
        """A command that passes straight after an edit is the check of that edit."""
        index = self.calls.index(call)
        is_check = not _is_a_chore(" ".join(call.program))
        return is_check and index > 0 and self.calls[index - 1].trace.tool in EDIT_TOOLS


def _is_a_chore(command: str) -> bool:
    return command.partition(" ")[0] in _CHORES


def commits_in(output: str) -> list[tuple[str, str]]:
    """Return the hash and subject of each commit that git reports having made."""
    return _COMMIT.findall(output)


def split_into_episodes(turns: Iterable[Drawer]) -> Iterator[Episode]:
    """Split one conversation's turns, which are in order. "Go on" starts no episode."""
    episode, is_answered = Episode(), False
    for turn in turns:
        is_prompt = turn.origin == Origin.USER or PASTED in turn.locator
        if is_prompt and is_answered and not (is_nudge(turn.text) or _corrects(turn, episode)):
            yield episode
            episode, is_answered = Episode(), False
        episode.turns.append(turn)
        is_answered |= not is_prompt
    if episode.turns:
        yield episode


def _corrects(prompt: Drawer, episode: Episode) -> bool:
    """A rule that interrupts a tool call, such as "never use pip", is part of the same work."""
    interrupts = episode.turns[-1].origin == Origin.TOOL
    return interrupts and classify(prompt.text).kind == SentenceKind.RULE


def is_nudge(prompt: str, label: Label | None = None) -> bool:
    """Return whether a prompt only agrees, thanks or keeps the agent going.

    "Fix the login" looks much like "fix it", so a prompt that names something must be surer.
    """
    if size(prompt) > LONGEST_NUDGE:
        return False
    label = label or classify(prompt)
    chatter, routine = map(label.chance, (SentenceKind.CHATTER, SentenceKind.ROUTINE))
    names_something = routine > chatter and len(terms_of(prompt)) > 1 and prompt.isascii()
    return chatter + routine >= (0.75 if names_something else 0.5)
