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
from palace.hosts.install import hosts, openclaw, service, survey
from palace.local.home import Home
from palace.local.hook import spool
from palace.local.hosts import HOOK_EVENTS


def check_hooks() -> Iterator[Finding]:
    home, is_connected = Home(settings.PALACE_HOME), False
    for host, file in hosts.list_user_hook_files().items():
        try:
            commands = {
                event: shlex.split(line) for event, line in hosts.list_installed_hooks(file).items()
            }
        except (InvalidInput, ValueError) as error:
            yield note(str(error), _("Its hooks were not checked."))
            continue
        if for_home := {
            event: words for event, words in commands.items() if survey.is_for_home(home, words)
        }:
            is_connected = True
            yield from _check_hook_commands(host, for_home)
    if not is_connected:
        yield note(
            _("Neither Claude Code nor Codex has hooks for this palace in its user settings."),
            _("`palace install HOST` adds them."),
        )
    try:
        yield from _check_openclaw(home)
    except InvalidInput as error:
        yield note(str(error), _("Its hooks were not checked."))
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


def _check_openclaw(home: Home) -> Iterator[Finding]:
    if not openclaw.is_installed(home):
        return
    if openclaw.list_plugin_updates(home):
        yield Finding(
            _("OpenClaw runs the plugin of another version of Palace."),
            _("Run `palace install %s` again.") % "openclaw",
        )
    if channels := openclaw.list_channels_without_owner():
        yield note(
            _("OpenClaw names no owner on %s, so direct messages there recall nothing.")
            % name_a_few(channels),
            _("Add yourself to %s. When you write, the gateway's log shows your id.")
            % openclaw.name_owner_setting(),
        )


def _check_hook_commands(host: str, commands: dict[str, list[str]]) -> Iterator[Finding]:
    remedy = _("Run `palace install %s` again.") % host
    if gone := {words[0] for words in commands.values() if not _can_run(words[0])}:
        problem = _("The hooks of %(host)s run %(program)s, which is not there.")
        yield Finding(problem % {"host": host, "program": name_a_few(gone)}, remedy)
    if missing := set(HOOK_EVENTS) - commands.keys():
        problem = _("%(host)s has no hook for %(events)s.")
        yield Finding(problem % {"host": host, "events": name_a_few(missing)}, remedy)


def _can_run(program: str) -> bool:
    return bool(shutil.which(os.path.expanduser(os.path.expandvars(program))))
