"""Checking the hosts' hooks, the events that they could not deliver, and the service."""

import os
import shlex
import shutil
from collections.abc import Iterator
from functools import partial

from django.conf import settings
from django.utils.translation import gettext as _

from memories import jobs
from memories.errors import InvalidInput
from memories.mining.miner import MINE_JOB
from memories.models import Job
from palace.doctor.findings import Finding, name_a_few, note
from palace.hosts import spooled
from palace.hosts.install import hosts, openclaw, opencode, service, survey
from palace.local.home import Home
from palace.local.hook import spool
from palace.local.hosts import HOSTS, OPENCLAW, OPENCODE, Host


def check_hooks() -> Iterator[Finding]:
    home, is_connected = Home(settings.PALACE_HOME), False
    for host in HOSTS.values():
        try:
            if survey.is_connected(host, home):
                is_connected = True
                yield from _check_host(host, home)
        except (InvalidInput, ValueError) as error:
            yield note(str(error), _("Its hooks were not checked."))
    if not is_connected:
        yield note(
            _("No agent has this palace in its user settings."), _("`palace install HOST` adds it.")
        )
    if (program := service.find_installed_program(home)) and not _can_run(program):
        yield Finding(
            _("The service runs %s, which is not there.") % program,
            _("Run `palace service install` again."),
        )
    if waiting := len(spool.list_waiting(home)):
        yield note(
            _("Events of hooks that wait to be stored: %s.") % waiting,
            _("The server stores them when it next runs."),
        )
    yield from _check_unsaved_messages(home)
    for failure in spool.describe_recent_failures(home):
        yield note(failure, _("If it keeps happening, run `palace serve` and read what it says."))


def _check_unsaved_messages(home: Home) -> Iterator[Finding]:
    if refused := spool.list_refused(home):
        yield Finding(
            _("The server refused these events of hooks, which are kept in %(folder)s: %(files)s.")
            % {"folder": refused[0].parent, "files": name_a_few([file.name for file in refused])},
            _("Put the cause right, and each is tried again within the hour. Or delete its file."),
            fix=partial(_store_spooled, home),
        )
    for session in spool.list_missed_sessions(home):
        names = {"host": session.event["host"], "session": session.event["session"]}
        problem = _("Hooks could not save some messages of the %(host)s session %(session)s.")
        if session.has_log:
            remedy = _("If the disk is full, free some space. Palace then mines its log.")
            yield Finding(problem % names, remedy, fix=partial(_store_spooled, home))
        else:
            remedy = _("It has no log to read them from. `palace doctor --fix` ends this warning.")
            yield Finding(problem % names, remedy, fix=session.forget)


def _store_spooled(home: Home) -> None:
    """Try every spooled event now, and mine the logs that they ask for."""
    spool.requeue_refused(home, after_seconds=0)
    spooled.replay(home)
    list(jobs.run_here(Job.objects.filter(kind=MINE_JOB)))


def _check_host(host: Host, home: Home) -> Iterator[Finding]:
    remedy, programs = _("Run `palace install %s` again.") % host.name, set()
    if host.user_hooks:
        commands = hosts.list_installed_hooks(host.user_hooks_file())
        programs = {shlex.split(line)[0] for line in commands.values()}
        if missing := host.events.keys() - commands.keys():
            problem = _("%(host)s has no hook for %(events)s.")
            problem %= {"host": host.name, "events": name_a_few(missing)}
            # The hook for a failed command stores nothing, so nothing is lost without it.
            is_fault = any(host.events[each] != "failure" for each in missing)
            yield Finding(problem, remedy, is_fault)
    outdated = _("%s lacks the plugin of this version of Palace.") % host.title
    if host is OPENCODE:
        programs = {opencode.read_command()[0]}
        if opencode.plan_plugin(host.folder):
            yield Finding(outdated, remedy)
    if host is OPENCLAW:
        if openclaw.list_plugin_updates(home):
            yield Finding(outdated, remedy)
        yield from _check_openclaws_owners()
    if gone := {each for each in programs if not _can_run(each)}:
        problem = _("The hooks of %(host)s run %(program)s, which is not there.")
        yield Finding(problem % {"host": host.name, "program": name_a_few(gone)}, remedy)


def _check_openclaws_owners() -> Iterator[Finding]:
    if channels := openclaw.list_channels_without_owner():
        yield note(
            _("OpenClaw names no owner on %s, so direct messages there recall nothing.")
            % name_a_few(channels),
            _("Add yourself to %s. When you write, the gateway's log shows your id.")
            % openclaw.name_owner_setting(),
        )


def _can_run(program: str) -> bool:
    return bool(shutil.which(os.path.expanduser(os.path.expandvars(program))))
