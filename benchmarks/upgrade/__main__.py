"""Fill a home with the last release, install today's code over it, and check that nothing is lost.

    python -m benchmarks.upgrade [stopped] [running] [neglected] [interrupted] [killed] [clients]

It needs the release's commit in this clone, and both versions' embedding models.
"""

import argparse
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.support import release
from benchmarks.support.driver import exit_with_verdict, workspace
from benchmarks.upgrade import checks, fill, kills, saved
from benchmarks.upgrade.checks import Before
from benchmarks.upgrade.clients import check_clients
from benchmarks.upgrade.computer import Computer, wait_for


def stopped(computer: Computer, before: Before) -> Iterator[str]:
    """Follow the guide: stop Palace, install, and run `palace upgrade` and the doctor."""
    install(computer, release.REPOSITORY)
    computer.run("upgrade")
    for query, answer in checks.SEARCHES.items():  # no server has run, so these use the old vectors
        if answer not in computer.run("search", query, "--limit", "3"):
            yield f"Before the change of model, a search for {query!r} does not find {answer!r}."
    yield from checks.check_doctor(computer)
    yield from checks.check_everything(computer, before)


def running(computer: Computer, before: Before) -> Iterator[str]:
    """Install while the old server runs and a host has the old tools open."""
    start_old_server(computer, before)
    with computer.tools("claude-code") as tools:
        install(computer, release.REPOSITORY)
        yield from checks.check_everything(computer, before)
        if "September" not in tools.tool("search", query="When do the pears ripen?"):
            yield "The tools that were open during the upgrade find nothing."


def neglected(computer: Computer, before: Before) -> Iterator[str]:
    """Leave an old `palace serve` running on the new code, until it has worn out a job."""
    start_old_server(computer, before)
    computer.serve()  # its workers have yet to load any job's code
    install(computer, release.REPOSITORY)
    computer.api("POST", "/reindex")
    if not computer.hook("claude-code", "SessionStart", "neglected", source="startup"):
        yield "A new hook gets nothing from the old server."
    with computer.database() as database:
        worn_out = "SELECT FROM memories_job WHERE attempts >= 5"
        wait_for(lambda: database.execute(worn_out).rowcount, "a job to fail")
    computer.run("stop")
    yield from checks.check_everything(computer, before)


def interrupted(computer: Computer, before: Before) -> Iterator[str]:
    """Kill both servers while the new one stops the old one, whose children are left behind."""
    start_old_server(computer, before)
    install(computer, release.REPOSITORY)
    computer.signal(old := computer.server_processes()[:1], signal.SIGSTOP)
    computer.hook("claude-code", "SessionEnd", "interrupted")
    new = psutil.Process(int(wait_for(computer.home.last_start.read_text, "the new server")))
    computer.signal([new, *old], signal.SIGKILL)
    computer.home.last_start.unlink()
    yield from checks.check_everything(computer, before)


def killed(computer: Computer, before: Before) -> Iterator[str]:
    """Kill the upgrade at each step in turn, and every second time the database too."""
    install(computer, release.REPOSITORY)
    for number, step in enumerate(kills.STEPS):
        kills.kill_during(computer, step, with_database=bool(number % 2))
        print(f"Killed during {step}.", flush=True)
    yield from checks.check_everything(computer, before)


UPGRADES = {each.__name__: each for each in (stopped, running, neglected, interrupted, killed)}


def install(computer: Computer, source: Path) -> None:
    release.install_source(source, Path(computer.command).parents[1])


def start_old_server(computer: Computer, before: Before) -> None:
    """It also does the queued work, which must not be done a second time."""
    computer.token = before.tokens["owner"]
    computer.hook("claude-code", "SessionStart", "old", source="startup")
    computer.wait_for_server(fill.VERSION)
    computer.wait_for_jobs()


def fill_home(computer: Computer) -> Before:
    fill.fill(computer)
    before = Before(fill.make_tokens(computer), checks.read_replies(computer))
    if missed := list(checks.check_searches(computer)):
        raise SystemExit(f"Even before the upgrade: {missed}")
    fill.leave_work_undone(computer)
    before.rows, before.files = checks.read_rows(computer), checks.read_files(computer)
    return before


def upgrade(folder: Path, names: list[str], save_to: Path | None) -> dict[str, list[str]]:
    """Fill a home once, and upgrade a copy of it in each of the named ways."""
    command, place, filled = release.install(folder), folder / "computer", folder / "filled"
    with Computer(place, command) as computer:
        before = fill_home(computer)
        if save_to:
            saved.save(computer, before, save_to)
    print(f"Stored {sum(map(len, before.rows.values()))} rows and {len(before.files)} files.")
    place.rename(filled)
    broken = {}
    for name in names:
        subprocess.run(["cp", "-Rp", filled, place], check=True)
        with Computer(place, command) as computer:
            install(computer, release.check_out(folder / "release"))
            broken[name] = list(UPGRADES[name](computer, before))
        print(f"{name}:", *(broken[name] or ["all is well"]), sep="\n  ", flush=True)
        shutil.rmtree(place)
    return broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="All by default.")
    parser.add_argument("--save", type=Path, help="Only write the filled home to this file.")
    options = parser.parse_args()
    known = [*UPGRADES, "clients"]
    if unknown := set(options.parts).difference(known):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(known)}.")
    parts = [] if options.save else options.parts or known
    upgrades = [name for name in parts if name in UPGRADES]
    with workspace() as folder:
        broken = upgrade(folder, upgrades, options.save) if upgrades or options.save else {}
        if "clients" in parts:
            broken["clients"] = list(check_clients(folder))
    if not options.save:
        exit_with_verdict({name: len(faults) for name, faults in broken.items()})


if __name__ == "__main__":
    main()
