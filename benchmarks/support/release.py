"""Installing an earlier commit of Palace from this repository's history, to compare with it.

with workspace() as folder, release.driver(folder) as old:
    old.run("add", "The boiler is serviced in May.", "--wing", "home")
"""

import os
import subprocess
from pathlib import Path

from benchmarks.support.driver import Palace

RELEASED = "b40842f"
REPOSITORY = Path(__file__).resolve().parents[2]


def driver(folder: Path, commit: str = RELEASED, **settings: str) -> Palace:
    """Return a driver of the commit's `palace`. Its program and its home are both in `folder`."""
    return Palace(folder / f"home-{commit}", command=install(folder, commit), **settings)


def install(folder: Path, commit: str = RELEASED) -> str:
    """Install the commit in `folder`, unless it is there, and return the path of its `palace`."""
    venv = folder / f"venv-{commit}"
    if not (venv / "bin/palace").exists():
        install_source(check_out(folder / f"source-{commit}", commit), venv)
    return str(venv / "bin/palace")


def check_out(source: Path, commit: str = RELEASED) -> Path:
    """Write the commit's files into the folder `source`, and return that."""
    source.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    return source


def install_source(source: Path, venv: Path) -> None:
    """Install a checkout's wheel in a new environment, with its locked versions and no extras."""
    options = ["--quiet", "--frozen", "--no-dev", "--no-editable", "--compile-bytecode"]
    subprocess.run(
        [os.environ.get("UV", "uv"), "sync", *options, "--reinstall-package", "palace-memory"],
        cwd=source,
        env={**os.environ, "VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)},
        check=True,
    )
