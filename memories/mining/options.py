"""The options of mining. The command line imports this at startup, so it must not need Django."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from memories.errors import InvalidInput


class Mode(StrEnum):
    """Whether files are read by their content, as a project, as chats or as an agent's memory."""

    AUTO = "auto"
    PROJECT = "project"
    CONVOS = "convos"
    MEMORY = "memory"


class Extract(StrEnum):
    """Whether drawers are only stored, or also tagged as decisions, preferences and so on."""

    EXCHANGE = "exchange"
    GENERAL = "general"


@dataclass(frozen=True, kw_only=True)
class Options:
    wing: str = ""
    mode: str = Mode.AUTO
    extract: str = Extract.EXCHANGE
    extra_paths: Sequence[str] = ()  # further memory files and folders
    me: Sequence[str] = ()  # speakers who are the user
    persona: str = ""
    world: str = ""
    encoding: str = ""  # for files that are not Unicode; by default it is guessed
    session: str = ""  # the key of the only conversation to read, with those of its subagents
    dry_run: bool = False
    force: bool = False  # also read the files that seem unchanged
    even_erased: bool = False

    def __post_init__(self) -> None:
        try:
            # Unlike `codecs.lookup`, this also refuses codecs that are not for text, such as "hex".
            b"text".decode(self.encoding or "utf-8", errors="replace")
        except (LookupError, ValueError):
            raise InvalidInput(
                f"{self.encoding!r} is not an encoding that Palace knows. "
                "Use a name such as gbk, big5, shift-jis, euc-kr or windows-1252."
            ) from None

    @property
    def rereads_unchanged_files(self) -> bool:
        return self.force or bool(self.encoding)
