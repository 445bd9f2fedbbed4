"""OpenClaw's settings, and the plugin that they load."""

import os
from functools import partial
from pathlib import Path

from palace.home import Home
from palace.installing.files import Edit, Settings, edited, part, prune, setting
from palace.installing.hosts import NAME, Connection, set_member

DEFAULT_WING = "openclaw"
PLUGIN_FILES = ("package.json", "openclaw.plugin.json", "index.js", "messages.js")
_OWN = ("plugins", "entries", NAME, "config")

_package = Path(__file__).resolve().parents[1]
# A wheel carries the plugin inside the package; a checkout has it beside it.
_in_checkout = (_package.parent / "manage.py").exists()
PLUGIN = (_package.parent if _in_checkout else _package) / "integrations" / "openclaw"


def openclaw(asked: Connection) -> list[Edit]:
    """The plugin is copied to the home, since an upgrade may move the package."""
    folder = Home.current().path / "integrations" / "openclaw"

    def connect(settings: Settings) -> None:
        entries, slots = part(settings, "plugins", "entries"), part(settings, "plugins", "slots")
        own = part(entries, NAME, "config")
        set_member(settings, ["plugins", "load", "paths"], str(folder), present=not asked.remove)
        if settings["plugins"].get("allow"):  # an empty list allows all
            set_member(settings, ["plugins", "allow"], NAME, present=not asked.remove)
        if asked.remove:
            if slots.get("memory") == NAME:
                del slots["memory"]
                slots.update({"memory": own["formerSlot"]} if "formerSlot" in own else {})
            del entries[NAME]
        else:
            if slots.get("memory", NAME) != NAME:
                own["formerSlot"] = slots["memory"]
            slots["memory"] = NAME
            own |= {"command": asked.program, "flags": asked.flags, "wing": asked.wing}
            entries[NAME]["enabled"] = True
            part(entries, NAME, "hooks")["allowConversationAccess"] = True
        for key in ("entries", "slots"):
            prune(settings, "plugins", key)

    edits = edited(_settings_file(), connect)
    for name in () if asked.remove else PLUGIN_FILES:
        before = (folder / name).read_text("utf-8") if (folder / name).exists() else ""
        if (after := (PLUGIN / name).read_text("utf-8")) != before:
            edits.insert(0, Edit(folder / name, before, after))
    return edits


def workspace(asked: Connection) -> Path:
    """Where the agent keeps its memory files."""
    named = setting(_settings_file(), "agents", "defaults", "workspace")
    usual = os.environ.get("OPENCLAW_WORKSPACE_DIR") or _state(_profile()) / "workspace"
    return Path(os.path.realpath(os.path.expanduser(asked.project or str(named or usual))))


def note_watched(folder: Path) -> None:
    """So that uninstalling ends this watch, and none that the user made."""
    add = partial(set_member, keys=[*_OWN, "watched"], member=str(folder), present=True)
    for edit in edited(_settings_file(), add):
        edit.apply()


def watched() -> list[str]:
    return setting(_settings_file(), *_OWN, "watched") or []


def knows_its_owner() -> bool:
    """As the plugin judges it: a wildcard names nobody."""
    file = _settings_file()
    owners = setting(file, *_OWN, "owners") or setting(file, "commands", "ownerAllowFrom") or []
    return any(not str(each).endswith("*") for each in owners)


def _profile() -> str:
    name = os.environ.get("OPENCLAW_PROFILE", "").strip()
    return "" if name.lower() == "default" else name


def _state(profile: str) -> Path:
    usual = Path.home() / (f".openclaw-{profile}" if profile else ".openclaw")
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or usual).expanduser()


def _settings_file() -> Path:
    """A profile has its own only if OpenClaw was set up with --profile."""
    own, common = (_state(profile) / "openclaw.json" for profile in (_profile(), ""))
    return Path(os.environ.get("OPENCLAW_CONFIG_PATH") or (own if own.exists() else common))
