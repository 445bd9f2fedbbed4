"""Writes this version's sample backup and export. Run this file with pytest."""

import tempfile
from pathlib import Path

from palace import __version__
from palace.backups.backup import write_backup
from palace.export.write import records
from tests.support.furnished import as_export, furnish
from tests.support.helpers import call, converse, git, mine, write

HERE = Path(__file__).parent
EVERYWHERE, DROPPED = "Always answer in short sentences.", "Never use tabs for indentation."
COMMIT = "Round the total to cents"
ITEM, VALUE = {"wing": "app", "namespace": ["ana"], "key": "seat"}, {"side": "window"}
USER = {"wing": "app", "user": "bo"}
AT_NIGHT = "Light the frost candles."


def test_write_the_files_of_this_version(db, own_folders):
    furnish()
    add_rule_choices()
    add_commit()
    call("put_item", **ITEM, value=VALUE)
    call("add_messages", **USER, messages=[{"role": "user", "content": "I grow greengages."}])
    night = {"due_at": "2099-04-01T03:00", "confirmed": True, "in_quiet_hours": True}
    call("create_contact_task", wing="orchard", text=AT_NIGHT, reason="Asked", **night)

    backup = HERE / f"backup-{__version__}.zip"
    backup.unlink(missing_ok=True)
    write_backup(backup)
    backup.chmod(0o644)
    (HERE / f"export-{__version__}.jsonl").write_bytes(as_export(records()))


def add_rule_choices():
    converse(f"Ana: {EVERYWHERE}", f"Ana: {DROPPED}", wing="orchard", key="rules")
    ids = {each["text"]: each["id"] for each in call("list_rules", wing="orchard")["results"]}
    call("set_rule", id=ids[EVERYWHERE], holds="everywhere")
    call("set_rule", id=ids[DROPPED], holds="nowhere")


def add_commit():
    """The folder's path is stored, so it must not name the user, as pytest's own folders do."""
    with tempfile.TemporaryDirectory(prefix="till-", dir="/tmp") as name:
        folder = write(Path(name), {"cart.py": "total = round(sum(prices), 2)\n"})
        for command in (["init"], ["add", "."], ["commit", "-m", COMMIT]):
            git(folder, *command)
        mine(folder, wing="shop")
