"""Handling an event once when hooks are installed both for the user and for the project.

A host runs both hooks for every event. Both take the project's options, and only the first to
arrive goes on, so nothing is lost if the host skips either of them.
"""

import json
import os
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from palace.local.home import Home
from palace.local.hook.settings import list_palace_hooks
from palace.local.hosts import HOSTS
from palace.local.project_installs import read_installs

# A host gives up on a hook long before this, so the two hooks of one event both fall within it.
CLAIM_SECONDS = 60


def find_project_flags(host_name: str, folder: str) -> dict[str, str] | None:
    """Return the options of the nearest project's hook at or above the folder, if there is one.

    Its file may have come with a clone, so it counts only if it was installed on this machine.
    """
    if not ((host := HOSTS.get(host_name)) and host.project_hooks):
        return None
    users_file = host.user_hooks_file()  # it may look like that of a project in ~
    for each in (start := Path(folder), *start.parents):
        file = each / host.project_hooks
        for words in (
            _read_hook_commands(file) if file != users_file and os.path.isfile(file) else ()
        ):
            if _is_this_program(words[0]):
                return {name[2:]: value for name, value in pairwise(words) if name.startswith("--")}
            if flags := read_installs().get(os.path.realpath(each), {}).get(host_name):
                return flags
    return None


def has_another_home(project_flags: dict[str, str], own_flags: dict[str, str]) -> bool:
    """Whether the project's hook is for another palace, which then has the session to itself."""
    if project_flags.get("home") == own_flags.get("home"):
        return False
    projects_home = Home.at(project_flags["home"]) if "home" in project_flags else Home.default()
    return projects_home.path != Home.current().path


def claim_event(home: Home, event: dict[str, object], hook: str) -> bool:
    """Return false if the other hook has taken the event. `hook` is a text that names this hook."""
    import zlib

    identity = json.dumps([event["session"], event["event"], event["text"]])
    claim = home.run / f"claim-{zlib.crc32(identity.encode()):08x}"
    for old in home.run.glob("claim-*"):
        with suppress(FileNotFoundError):
            if time.time() - old.lstat().st_mtime > CLAIM_SECONDS:
                old.unlink()
    with suppress(OSError):  # on a full disk, handling the event twice is better than never
        try:
            os.symlink(hook, claim)  # one atomic step makes the claim and names its maker
        except FileExistsError:
            if os.readlink(claim) != hook:
                return False
            os.utime(claim, follow_symlinks=False)  # the same words were said again
    return True


def _read_hook_commands(file: Path) -> list[list[str]]:
    """The host runs no hook from a malformed file, so such a file counts as having none."""
    import shlex

    with suppress(OSError, ValueError):
        try:
            settings = json.loads(data := file.read_bytes())
        except ValueError:
            import json5  # Gemini CLI allows comments

            settings = json5.loads(data.decode("utf-8-sig"))
        return [shlex.split(command) for _, command in list_palace_hooks(settings)]
    return []


def _is_this_program(path: str) -> bool:
    ours = (sys.argv[0], str(Path(sys.executable).with_name("palace")))
    return os.path.isabs(path) and os.path.realpath(path) in map(os.path.realpath, ours)
