"""Reading the commits of a git repository.

Dulwich reads them, as git itself may run commands that a repository's configuration names.
"""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dulwich import objects
from dulwich.diff_tree import tree_changes
from dulwich.errors import FileFormatException, MissingCommitError, NotGitRepository
from dulwich.refs import HEADREF, Ref
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from memories.errors import Unreadable
from memories.readers import decoding
from memories.text.storable import storable

LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

# As in "Signed-off-by: Ana <ana@example.org>". People are stored by name alone, like the author.
_ADDRESS_IN_A_TRAILER = re.compile(
    r"^((?:[\w-]+-by|cc):[^<\n]*?) ?<[^<>\s]+@[^<>\s]+>", re.I | re.M
)


@dataclass(frozen=True)
class Commit:
    id: str
    message: str
    author: str
    written_at: datetime  # unlike the id and the time of committing, this outlasts a rebase
    committed_at: datetime
    is_merge: bool


class Repository:
    """A checkout's local branches and its HEAD, which are the same in all of its worktrees."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._shallow = repo.get_shallow()
        tips = set(repo.refs.as_dict(Ref(b"refs/heads")).values())
        with suppress(KeyError):  # a branch with no commits yet
            tips.add(repo.refs[HEADREF])
        self.tips = sorted(tip for tip in tips if tip in repo.object_store)

    @property
    def state(self) -> str:
        """Changes whenever the commits do."""
        return repr((self.tips, sorted(self._shallow)))

    @property
    def is_shallow(self) -> bool:
        return bool(self._shallow)

    def newest(self, count: int) -> list[Commit]:
        walker = self._repo.get_walker(include=self.tips, max_entries=count)
        return [_read(entry.commit) for entry in walker]

    def files_of(self, commit: Commit, folders: Sequence[Path]) -> Iterator[Path]:
        """Yield the files that a commit changed in these folders, all relative to the checkout.

        There are none if the clone is too shallow or too partial to tell.
        """
        within = None if Path() in folders else list(map(os.fsencode, folders))
        with suppress(KeyError):
            own = self._commit(commit.id.encode())
            before = self._commit(own.parents[0]).tree if own.parents else None
            for change in tree_changes(self._repo.object_store, before, own.tree, paths=within):
                if entry := change.new or change.old:
                    yield Path(os.fsdecode(entry.path))

    def _commit(self, id: bytes) -> objects.Commit:
        found = self._repo[objects.ObjectID(id)]
        assert isinstance(found, objects.Commit)  # noqa: S101
        return found


@contextmanager
def open_repository(root: Path) -> Iterator[Repository]:
    try:
        with _open(root) as repo:
            yield Repository(repo)
    except (UnsupportedExtension, UnsupportedVersion) as error:
        raise Unreadable(f"Its commits are in a format that Palace cannot read: {error}.") from None
    except (FileFormatException, MissingCommitError, NotGitRepository, zlib.error):
        raise Unreadable("Its commits are damaged. `git fsck` shows where.") from None


def _open(root: Path) -> Repo:
    try:
        return Repo(root)
    except ValueError as error:  # its configuration does not parse
        raise NotGitRepository(root) from error


def _read(commit: objects.Commit) -> Commit:
    encoding = (commit.encoding or b"utf-8").decode(errors="replace")
    return Commit(
        id=commit.id.decode(),
        message=_ADDRESS_IN_A_TRAILER.sub(r"\1", _text(commit.message or b"", encoding)),
        author=_text(commit.author.partition(b"<")[0], encoding),
        written_at=_moment(min(commit.author_time, commit.commit_time)),  # a clock may be wrong
        committed_at=_moment(commit.commit_time),
        is_merge=len(commit.parents) > 1,
    )


def _text(data: bytes, encoding: str) -> str:
    """Decode as the commit says. Old clients wrote their own encoding, and did not say so."""
    with suppress(LookupError, ValueError):
        return re.sub(r"\r\n?", "\n", storable(data.decode(encoding))).strip()
    with suppress(decoding.Binary):
        return decoding.decode(data).text.strip()
    return storable(data.decode(errors="replace")).strip()


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(min(max(seconds, 0), LAST_SECOND), UTC)
