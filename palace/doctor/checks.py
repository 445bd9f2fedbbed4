"""The list of the doctor's checks, and running and fixing them in order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from django.db import Error
from django.utils.translation import gettext_lazy as _

from memories.callers import Caller
from memories.db import audit
from memories.errors import PalaceError
from palace.database.readiness import first_line
from palace.doctor import database, hooks, running, secrets, silence, stored
from palace.doctor.findings import Finding

# The other checks read the tables, so they are skipped when one of these finds a fault.
_PREREQUISITES = ("database", "migrations")
CHECKS: dict[str, tuple[Any, Callable[[], Iterable[Finding]]]] = {
    "database": (_("Database"), database.check_server),
    "migrations": (_("Migrations"), database.check_migrations),
    "model": (_("Model"), running.check_model),
    "workers": (_("Workers"), running.check_workers),
    "hooks": (_("Hooks"), hooks.check_hooks),
    "hosts": (_("Hosts"), silence.check_silence),
    "contacts": (_("Reminders"), running.check_contacts),
    "secrets": (_("Secrets"), secrets.check_secrets),
    "originals": (_("Originals"), stored.check_originals),
    "evidence": (_("Evidence"), stored.check_evidence),
    "indexes": (_("Indexes"), database.check_indexes),
    "backups": (_("Backups"), running.check_backups),
}


class CheckResult(NamedTuple):
    check: str
    title: str
    findings: list[Finding]
    fixed: list[Finding]

    @property
    def is_sound(self) -> bool:
        return not any(finding.is_fault for finding in self.findings)

    @property
    def can_be_fixed(self) -> bool:
        return any(finding.fix for finding in self.findings)


def run_checks(fix_as: Caller | None = None) -> Iterator[CheckResult]:
    """Run every check. With `fix_as`, apply each check's fixes as that caller and check again."""
    for name, (title, check) in CHECKS.items():
        result = CheckResult(name, title, _run_check(check), [])
        if fix_as and result.can_be_fixed:
            failures = [each for finding in result.findings for each in _apply_fix(finding)]
            remaining = _run_check(check)
            problems = {finding.problem for finding in remaining}
            fixed = [each for each in result.findings if each.fix and each.problem not in problems]
            result = CheckResult(name, title, remaining + failures, fixed)
            if fixed:
                with audit.recording(f"fix_{name}", fix_as):  # only to leave an audit entry
                    pass
        yield result
        if name in _PREREQUISITES and not result.is_sound:
            return


def _run_check(check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except (PalaceError, Error, OSError) as error:
        findings.append(_finding_for_error(error))
    return findings


def _apply_fix(finding: Finding) -> list[Finding]:
    try:
        if finding.fix:
            finding.fix()
    except (PalaceError, Error, OSError) as error:
        return [_finding_for_error(error)]
    return []


def _finding_for_error(error: Exception) -> Finding:
    remedy = _("Put that right, and run `palace doctor` again.")
    return Finding(f"{first_line(error)}.", str(remedy))
