"""This machine's record of the projects that were connected, with the options of each host.

A project's own settings may be committed, so they name no path. The record is not in a home,
because it is what leads to the home.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from memories.errors import InvalidInput

NOTED_HOME = "project:"  # `--home project:codex` is the home that was noted for Codex here


def installs_file() -> Path:
    return Path.home() / ".config" / "palace" / "projects.json"


def read_installs() -> dict[str, dict[str, dict[str, str]]]:
    """Return the options by the project's folder, and then by the host's name."""
    with suppress(OSError, ValueError):
        return json.loads(installs_file().read_bytes())
    return {}


def resolve_home(flag: str) -> str:
    """Return the folder that `--home` stands for. It never falls back on another palace."""
    if not flag.startswith(NOTED_HOME):
        return flag
    host, installs = flag.removeprefix(NOTED_HOME), read_installs()
    for start in filter(None, (os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR"))):
        for folder in (real := Path(os.path.realpath(start)), *real.parents):
            if home := installs.get(str(folder), {}).get(host, {}).get("home"):
                return home
    raise InvalidInput(
        "This project has a palace of its own, but this copy of it was never connected. "
        f"Set PALACE_HOME, and run `palace install {host} --project .` in it."
    )
