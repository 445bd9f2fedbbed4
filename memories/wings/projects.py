"""Finding the project that a folder belongs to, and that project's wing."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat, Substr

from memories.callers import COMMAND_LINE
from memories.db import tombstones
from memories.db.locks import lock_until_commit
from memories.errors import InvalidInput
from memories.exclusions import Exclusions
from memories.models import Folder, Source, Wing
from memories.paths import comparable, is_windows_home, spellings_of
from memories.text.storable import derived_name, digest, path_text
from memories.wings import config, git, worktrees
from memories.wings.config import Config
from memories.wings.manage import wing_for_writing

# A package installed in one of these folders is not part of the project around it.
DEPENDENCY_FOLDERS = {"site-packages", "dist-packages", "node_modules"}


@dataclass(frozen=True)
class Project:
    root: Path
    checkout: git.Checkout | None = None
    config: Config | None = None
    established: bool = False  # it is a repository, has a palace.yaml or was mined before
    logged_remote: str = ""  # for a folder that is gone, the git remote that a session's log names

    @property
    def main(self) -> Path:
        """The project's folder or, for a worktree, the repository's main folder."""
        return self.checkout.main if self.checkout else self.root

    @property
    def base(self) -> Path:
        """The folder that the project's rooms and exclude_patterns are relative to."""
        return self.config.path.parent if self.config else self.root

    def key_of(self, path: Path) -> str:
        """Return a file's source key, which is the same in every worktree."""
        return path_text(self.main / path.relative_to(self.root))


def wing_of_folder(folder: Path) -> Wing:
    return wing_of(project_of(folder))


def project_of(folder: Path, *, with_config: bool = True) -> Project:
    """Return the folder's project.

    That is its repository or, outside one, the nearest folder that has a palace.yaml or was mined
    whole. The folder need not exist, since a chat log may come from another machine.
    """
    folder = Path(os.path.realpath(folder))
    if not os.path.exists(folder):
        folder = worktrees.repository_around(folder) or folder
    above = list(_folder_and_parents(folder))
    checkout = next((c for c in map(git.checkout_at, above) if c and not c.is_submodule), None)
    if checkout:
        marked: Path | None = checkout.root
    else:
        recorded = _records_of(*above)
        known = {comparable(x.path) for x in recorded if x.mined or not os.path.exists(x.path)}
        marked = next(
            (f for f in above if config.config_path(f) or comparable(path_text(f)) in known), None
        )

    root = marked or folder
    path = next(filter(None, map(config.config_path, above[: above.index(root) + 1])), None)
    loaded = config.load(path) if path and with_config else None
    return Project(root, checkout, loaded, established=bool(marked))


def is_excluded(folder: Path) -> bool:
    """Return whether a folder is excluded. Worktrees are excluded with their repository."""
    exclusions = Exclusions(settings.PALACE_SHARED_FOLDER)
    if not exclusions.folders():
        return False
    main = project_of(folder, with_config=False).main
    return exclusions.has_folder(folder) or exclusions.has_folder(main)


def known_wing(project: Project) -> Wing | None:
    """Return the project's wing if it has one, without creating it."""
    if project.config and project.config.wing:
        return Wing.objects.named(project.config.wing)
    folder = _record_of(project.main)
    return folder.wing if folder else None


def name_for_new_wing(project: Project) -> str:
    """Return the name that the wing of a project without one would get. This stores nothing."""
    if project.config and project.config.wing:
        return project.config.wing
    # A folder that is gone may have been a worktree, so its remote is the better name.
    return next(filter(_is_free, _names_for(Path(project.logged_remote or project.main))))


@transaction.atomic
def wing_of(project: Project, *, chosen: str = "", mined: bool = False) -> Wing:
    """Return the chosen wing, else the one in palace.yaml, else the earlier one, else a new one.

    A project keeps the first wing that it gets, so `--wing` is needed only once.
    """
    path = path_text(project.main)
    folder = _record_of(project.main)
    if not folder:
        lock_until_commit("folders")
        folder = _record_of(project.main) or _follow_move(project)

    if chosen:
        wing = wing_for_writing(COMMAND_LINE, chosen)
    elif project.config and project.config.wing:
        wing = _configured_wing(project.config, folder)
    else:
        wing = folder.wing if folder else wing_for_writing(COMMAND_LINE, name_for_new_wing(project))

    named_by_a_subfolder = project.base != project.root and project.config and project.config.wing
    if not folder and not named_by_a_subfolder:
        Folder.objects.create(wing=wing, path=path, fingerprint=_fingerprint(project), mined=mined)
    elif folder:
        renamed_in_its_file = not chosen and not named_by_a_subfolder
        now = {"mined": mined or folder.mined, "wing": wing if renamed_in_its_file else folder.wing}
        # The project may have gained a remote or its first commit.
        now["fingerprint"] = _fingerprint(project) or folder.fingerprint
        Folder.objects.filter(pk=folder.pk).exclude(**now).update(**now)
    if project.root != project.main and not chosen and not named_by_a_subfolder:
        # Chat logs still name a worktree after it has been removed.
        Folder.objects.get_or_create(path=path_text(project.root), defaults={"wing": wing})
    return wing


def _records_of(*folders: Path) -> QuerySet[Folder]:
    paths = [path_text(each) for each in folders]
    alike = Q(path__in=paths)
    for pattern in filter(None, map(spellings_of, paths)):
        alike |= Q(path__iregex=pattern)
    return Folder.objects.filter(alike).select_related("wing").order_by("pk")


def _record_of(folder: Path) -> Folder | None:
    return min(_records_of(folder), key=lambda each: each.path != path_text(folder), default=None)


def _folder_and_parents(folder: Path) -> Iterator[Path]:
    """Yield the folder and its parents, stopping before any that holds unrelated projects."""
    crowded = {Path("/"), Path.home().resolve(), Path(tempfile.gettempdir()).resolve()}
    yield folder
    if folder not in crowded:
        for parent in folder.parents:
            if parent in crowded or is_windows_home(parent) or parent.name in DEPENDENCY_FOLDERS:
                return
            yield parent


def _configured_wing(loaded: Config, folder: Folder | None) -> Wing:
    wing = wing_for_writing(COMMAND_LINE, loaded.wing)
    # The file may have come with a clone, so it must not claim a shared or private wing.
    if wing.sharing != Wing.Sharing.NORMAL and not (folder and folder.wing_id == wing.pk):
        raise InvalidInput(
            f"{loaded.path} names the {wing.sharing} wing {wing.name!r}. "
            "If you mean that, mine the folder once with --wing."
        )
    return wing


def _is_free(name: str) -> bool:
    """A project may take over an existing normal wing, if no folder has it."""
    wing = Wing.objects.named(name)
    return not wing or (wing.sharing == Wing.Sharing.NORMAL and not _is_claimed(wing))


def _is_claimed(wing: Wing) -> bool:
    """A worktree only keeps a wing until its repository turns up."""
    paths = (Path(folder.path) for folder in wing.folders.all())
    return any(os.path.exists(p) or not worktrees.folder_named_after_repository(p) for p in paths)


def _names_for(main: Path) -> Iterator[str]:
    name = derived_name(main.name.removesuffix(".git"), "root")[:60]
    yield name
    yield f"{derived_name(main.parent.name, 'root')[:60]}-{name}"
    yield from (f"{name}-{number}" for number in count(2))


def _fingerprint(project: Project) -> str:
    """Identify a project across moves, by its git remote, its git log or its folder's inode."""
    checkout = project.checkout
    if remote := checkout.remote if checkout else project.logged_remote:
        return git.fingerprint_of(remote)
    if checkout and (entry := checkout.first_log_entry):
        return f"log {digest(path_text(entry))}"
    return _inode_of(project.main)


def _inode_of(folder: Path) -> str:
    try:
        status = folder.stat()
    except OSError:
        return ""
    return f"inode {status.st_dev} {status.st_ino}"


def _follow_move(project: Project) -> Folder | None:
    """If the project has moved here from a path that is gone, update its sources' paths.

    The old path keeps its record, since old chat logs still name it.
    """
    fingerprints = {_fingerprint(project), _inode_of(project.main)} - {""}
    alike = Folder.objects.filter(fingerprint__in=fingerprints)
    before = next((each for each in alike if _has_moved(each, project.main)), None)
    if not before:
        return None
    old, new = before.path, path_text(project.main)
    sources = Source.objects.filter(wing=before.wing_id)
    if not sources.filter(key__startswith=f"{new}/").exists():
        keys = sources.filter(key__startswith=f"{old}/").values_list("key", flat=True)
        tombstones.copy_marks({key: new + key.removeprefix(old) for key in keys})
        for field in ("key", "path", "mined_from"):
            inside = sources.filter(**{f"{field}__startswith": f"{old}/"})
            inside |= sources.filter(**{field: old})
            inside.update(**{field: Concat(Value(new), Substr(field, len(old) + 1))})
    Folder.objects.filter(pk=before.pk).update(fingerprint="")
    return Folder.objects.create(
        wing=before.wing, path=new, fingerprint=before.fingerprint, mined=before.mined
    )


def _has_moved(folder: Folder, to: Path) -> bool:
    if os.path.exists(folder.path):
        return False
    if not folder.fingerprint.startswith("inode") or Path(folder.path).name == to.name:
        return True
    # A freed inode is soon reused, so under a new name most of the files must be there too.
    files = folder.wing.sources.filter(key__startswith=f"{folder.path}/", archived_at=None)
    paths = [to / source.key[len(folder.path) + 1 :] for source in files[:20]]
    return 2 * sum(map(os.path.exists, paths)) > len(paths) > 0
