"""Measure mining: code against the released commit, a tenfold log, and a year of sessions.

python -m benchmarks.mining [--megabytes 20] [--package django.db] [--only code|growth|year]

A year of heavy use leaves about 1,000 MB of logs, which `--only year --megabytes 1000` mines.
"""

import argparse
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.support import heavy_use, release
from benchmarks.support.driver import Palace, workspace
from benchmarks.support.resource_usage import processor_seconds
from palace.database.embedded import EmbeddedDatabase

YEAR_MEGABYTES = 1000
POLL_SECONDS = 0.5


def report_code(folder: Path, package: str) -> None:
    if not (found := find_spec(package)) or not found.submodule_search_locations:
        raise SystemExit(f"{package} is not an installed package.")
    source, compiled = folder / package, shutil.ignore_patterns("__pycache__")
    shutil.copytree(found.submodule_search_locations[0], source, ignore=compiled)
    seconds = []
    for palace in (Palace(folder / "home"), release.driver(folder)):
        with palace:
            palace.run("embed")  # neither first set-up nor a model's download is timed
            started = time.perf_counter()
            palace.run("mine", str(source))
            seconds.append(time.perf_counter() - started)
    now, then = seconds
    size = sum(file.stat().st_size for file in source.rglob("*.py")) / 1e6
    print(
        f"Mining {package} ({size:.1f} MB of code) until searchable by meaning: {now:.0f} s, "
        f"against {then:.0f} s at {release.RELEASED}, or {now / then:.2f}"
    )


def report_growth(folder: Path, megabytes: float) -> None:
    small, large = (database_seconds(folder, each) for each in (megabytes / 10, megabytes))
    print(f"PostgreSQL's processor time on one log of {megabytes / 10:g} and {megabytes:g} MB:")
    for step, less, more in zip(("storing", "adding vectors"), small, large, strict=True):
        print(f"  {step}: {less:.2f} and {more:.2f} s, or {more / less:.1f} times")


def database_seconds(folder: Path, megabytes: float) -> list[float]:
    """Return PostgreSQL's processor time for storing one log, and for adding its vectors."""
    logs, size = folder / f"log-{megabytes:g}", int(megabytes * 1e6)
    heavy_use.write_year(logs, size, session_bytes=size)
    with Palace(folder / f"home-{megabytes:g}") as palace:
        palace.run("embed")
        before = used_by_database(palace)
        Palace(palace.home.path, PALACE_EMBEDDING_MODEL="none").run("mine", str(logs))
        stored = used_by_database(palace)
        palace.run("embed")
        return [stored - before, used_by_database(palace) - stored]


def used_by_database(palace: Palace) -> float:
    time.sleep(1)  # a connection's process could be missed if it ended during the count
    return processor_seconds(EmbeddedDatabase(palace.home).postmaster())


def report_year(folder: Path, megabytes: float) -> None:
    """Mine the logs beside a running server, as an agent keeps asking for a briefing."""
    heavy_use.write_year(logs := folder / "projects", int(megabytes * 1e6))
    with Palace(folder / "home") as palace, ThreadPoolExecutor() as background:
        palace.run("embed")
        palace.serve()
        started = time.perf_counter()
        mining = background.submit(palace.run, "mine", str(logs), "--no-wait")
        while not is_briefed(palace):
            if mining.done() and mining.result() and not is_briefed(palace):
                raise SystemExit("The logs were mined, but they gave no briefing.")
            time.sleep(POLL_SECONDS)
        briefed = time.perf_counter() - started
        mining.result()
        stored = time.perf_counter() - started
        palace.wait_until_embedded()
        embedded = time.perf_counter() - started
        drawers = palace.api("GET", "/status")["drawers"]
    print(f"Mining {megabytes:g} MB of Claude Code sessions into {drawers:,} drawers:")
    print(f"  first briefing, on the newest session: {briefed:.0f} s")
    for step, seconds in (("searchable by words", stored), ("all embedded", embedded)):
        year = f"{seconds * YEAR_MEGABYTES / megabytes / 60:.0f} minutes for {YEAR_MEGABYTES} MB"
        estimate = f" (at that rate, {year})" if megabytes < YEAR_MEGABYTES else ""
        print(f"  {step}: {seconds:.0f} s{estimate}")


def is_briefed(palace: Palace) -> bool:
    status, briefing = palace.request("GET", f"/api/v1/wake-up?wing={heavy_use.PROJECTS[0]}")
    return status == 200 and bool(briefing["results"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="the size of the logs")
    parser.add_argument("--package", default="django.db", help="the installed code to mine")
    parser.add_argument("--only", choices=("code", "growth", "year"))
    arguments = parser.parse_args()

    reports = {
        "code": partial(report_code, package=arguments.package),
        "growth": partial(report_growth, megabytes=arguments.megabytes),
        "year": partial(report_year, megabytes=arguments.megabytes),
    }
    for name in [arguments.only] if arguments.only else reports:
        with workspace() as folder:
            reports[name](folder)


if __name__ == "__main__":
    main()
