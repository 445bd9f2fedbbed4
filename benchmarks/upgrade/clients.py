"""Running the release's own examples and client tests against today's server."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support import release
from benchmarks.support.driver import COMMAND

TESTS = "tests/palace/test_integrations.py"
# This one tests the release's own generated files, and talks to no server.
LEFT_OUT = "generated_clients"


def check_clients(folder: Path) -> Iterator[str]:
    """The tests import the release's clients, and start the `palace` beside their Python."""
    source = release.check_out(folder / "clients")
    venv = source / ".venv"
    env = {**os.environ, "VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}
    subprocess.run(["uv", "sync", "--quiet", "--frozen"], cwd=source, env=env, check=True)
    (venv / "bin/palace").unlink()
    (venv / "bin/palace").symlink_to(COMMAND)
    command = [f"{venv}/bin/pytest", "-q", "-n", "0", TESTS, "-k", f"not {LEFT_OUT}"]
    if subprocess.run(command, cwd=source, env=env).returncode:
        yield "The release's client tests fail."
