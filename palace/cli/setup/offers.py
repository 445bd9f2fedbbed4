"""What `palace setup` finds on the machine, and offers to do about it. Nothing is changed here."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memories.errors import InvalidInput
from palace.cli.output import EXAMPLES_SHOWN, pluralise, show, show_table
from palace.cli.run_operation import fetch_rows
from palace.hosts.install import survey
from palace.hosts.install.hosts import Connection
from palace.hosts.install.service import for_this_system
from palace.local.config import Config
from palace.local.home import Home
from palace.local.hosts import HOSTS, OPENCLAW, Host

Ask = Callable[[str, bool], bool]  # takes a question and its usual answer
HostsFolders = list[tuple[Host, Path]]


@dataclass
class Plan:
    """What the user has agreed to."""

    hosts: list[Host] = field(default_factory=list)
    session_folders: HostsFolders = field(default_factory=list)
    memory_folders: HostsFolders = field(default_factory=list)
    service: bool = False
    failures: list[str] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        return bool(self.hosts or self.session_folders or self.memory_folders or self.service)


def make_plan(named: list[Host], ask: Ask, *, mine: bool, service: bool, with_edits: bool) -> Plan:
    plan = Plan()
    declined: list[Host] = []
    if not (hosts := named or list(filter(survey.is_present, HOSTS.values()))):
        show(f"No agent was found. Palace looked for {_list_titles(list(HOSTS.values()))}.\n")
        return plan
    show(f"{'Setting up' if named else 'Found'} {_list_titles(hosts)}.")
    show(
        "A connected agent can read and add memories, in some hosts without asking you. Where the\n"
        "host has hooks, each session is also stored, and starts with a briefing. Your other\n"
        "settings are kept, and `palace uninstall` takes Palace out again.\n"
    )
    for host in hosts:
        try:
            if survey.is_connected(host, Home.current()):
                show(f"{host.title} is connected already.")
            elif survey.plan(host, Connection(remove=True)):
                show(f"{host.title} is left as it is, since it uses Palace with another home or")
                show(f"with settings of your own. `palace install {host.name}` would replace them.")
                declined.append(host)
            else:
                is_wanted = _offer_to_connect(host, ask, with_edits=with_edits)
                (plan.hosts if is_wanted else declined).append(host)
        except (InvalidInput, ValueError, OSError) as error:
            plan.failures.append(f"{host.title} cannot be connected. {error}")
            show(plan.failures[-1])
        show()
    if mine:
        wanted = [host for host in hosts if host not in declined]
        plan.session_folders = _offer_to_mine(wanted, ask)
        plan.memory_folders = _offer_to_watch(wanted, ask)
    plan.service = service and _offer_service(ask)
    return plan


def abbreviate(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def _offer_to_connect(host: Host, ask: Ask, *, with_edits: bool) -> bool:
    edits = survey.plan(host, Connection())
    show(f"Connecting {host.title} will:")
    for edit in edits:
        if not edit.path.is_relative_to(Home.current().path):
            show(f"  {'edit' if edit.before else 'create'} {abbreviate(edit.path)}")
            if with_edits:
                show(edit.preview)
    if host is OPENCLAW:
        show("  put Palace in its memory slot, and watch its workspaces' memory files")
    return ask(f"Connect {host.title}?", True)


def _offer_to_mine(hosts: list[Host], ask: Ask) -> HostsFolders:
    folders = [
        (host, folder)
        for host in hosts
        for folder in survey.list_session_folders(host)
        if any(folder.iterdir())
    ]
    if not folders:
        return []
    show("Palace can store your past sessions, so that your agents know them from the start:")
    show_table([(host.title, abbreviate(folder)) for host, folder in folders], "  ")
    show("It masks the keys that it recognises. To keep a project out, `palace exclude` it first.")
    is_wanted = ask("Store them?", True)
    show()
    return folders if is_wanted else []


def _offer_to_watch(hosts: list[Host], ask: Ask) -> HostsFolders:
    folders = [
        (host, folder)
        for host in hosts
        for folder in survey.list_memory_folders(host)
        if any(folder.rglob("*.md"))
    ]
    watched = _list_watched() if folders else set()
    if not (folders := [each for each in folders if str(each[1].resolve()) not in watched]):
        return []
    show("Palace can watch the notes that your agents keep, and share them between your agents:")
    show_table([(host.title, abbreviate(path)) for host, path in folders[:EXAMPLES_SHOWN]], "  ")
    if others := folders[EXAMPLES_SHOWN:]:
        show(f"  and {pluralise(len(others), 'more folder')}")
    is_wanted = ask("Watch them?", True)
    show()
    return folders if is_wanted else []


def _list_watched() -> set[str]:
    """A palace that does not exist yet is not made just to answer this."""
    home = Home.current()
    exists = home.database_marker.exists() or (
        home.settings_file.exists() and Config(home).get("PALACE_DATABASE_URL")
    )
    return {watch["path"] for watch in fetch_rows("list_watches")} if exists else set()


def _offer_service(ask: Ask) -> bool:
    unit = for_this_system(Home.current())
    manager = unit.start_commands[0][0]
    if unit.file.exists() or not shutil.which(manager):
        return False
    show("Your agents start Palace when they need it. A service also keeps it running after a")
    show(f"reboot, so that reminders are sent on time. It will create {abbreviate(unit.file)}.")
    is_wanted = ask("Install the service?", False)
    show()
    return is_wanted


def _list_titles(hosts: list[Host]) -> str:
    *others, last = (host.title for host in hosts)
    return f"{', '.join(others)} and {last}" if others else last
