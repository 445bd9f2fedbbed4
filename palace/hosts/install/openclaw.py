"""Connecting OpenClaw: Palace's plugin, its agents' workspaces, and who counts as the owner."""

import os
import re
from functools import partial, reduce
from pathlib import Path
from typing import Any

from memories.errors import InvalidInput
from palace.hosts.install.files import (
    JSON5,
    Edit,
    Settings,
    ensure_nested,
    plan_edit,
    plan_own_file,
    read_settings,
    read_value,
)
from palace.hosts.install.hosts import NAME, Connection, find_integration, set_member
from palace.local.home import Home

DEFAULT_WING = "openclaw"
PLUGIN_FILES = (
    "package.json",
    "openclaw.plugin.json",
    "index.js",
    "agents.js",
    "messages.js",
    "people.js",
)
_PLUGIN_CONFIG = ("plugins", "entries", NAME, "config")
_INCLUDE = "$include"
_INCLUDE_DEPTH = 10  # as in OpenClaw


def plan_openclaw(connection: Connection) -> list[Edit]:
    """Put Palace in OpenClaw's memory slot, or give the slot back to the plugin that had it.

    OpenClaw loads a copy of the plugin in the home, since an upgrade may move the package.
    """
    folder = _plugin_folder(Home.current())
    # This may come from an included file. What is written beside an include is merged into it.
    allowed = _get_setting("plugins", "allow")

    def connect(settings: Settings) -> None:
        entries = ensure_nested(settings, "plugins", "entries")
        slots = ensure_nested(settings, "plugins", "slots")
        config = ensure_nested(entries, NAME, "config")
        set_member(
            settings, ["plugins", "load", "paths"], str(folder), present=not connection.remove
        )
        # An empty list allows every plugin, so it is neither filled nor emptied.
        if allowed not in (None, [], [NAME]):
            set_member(settings, ["plugins", "allow"], NAME, present=not connection.remove)
        if connection.remove:
            if slots.get("memory") == NAME:
                del slots["memory"]
                slots.update({"memory": config["formerSlot"]} if "formerSlot" in config else {})
            del entries[NAME]
        else:
            if slots.get("memory", NAME) != NAME:
                config["formerSlot"] = slots["memory"]
            slots["memory"] = NAME
            config |= {
                "command": connection.program,
                "flags": connection.flags,
                "wing": connection.wing,
            }
            # Recorded once, so that no agent inherits another's memories when the default changes.
            config.setdefault("defaultAgent", _find_default_agent())
            entries[NAME]["enabled"] = True
            ensure_nested(entries, NAME, "hooks")["allowConversationAccess"] = True

    copies = [] if connection.remove else list_plugin_updates(Home.current())
    return copies + plan_edit(_settings_file(), connect, JSON5)


def is_installed(home: Home) -> bool:
    folder = _plugin_folder(home)
    return folder.is_dir() and str(folder) in (_get_setting("plugins", "load", "paths") or [])


def list_plugin_updates(home: Home) -> list[Edit]:
    """Return the edits that bring the home's copy of the plugin up to this version of Palace."""
    source, folder = find_integration("openclaw"), _plugin_folder(home)
    return [
        edit
        for name in PLUGIN_FILES
        for edit in plan_own_file(folder / name, (source / name).read_bytes())
    ]


def list_workspaces(connection: Connection) -> dict[Path, str]:
    """Map the folder of each agent's memory files to the wing that the plugin uses for it."""
    default = str(_get_setting(*_PLUGIN_CONFIG, "defaultAgent") or _find_default_agent()).lower()
    common, state = _get_setting("agents", "defaults", "workspace"), _state_folder(_get_profile())
    usual = common or os.environ.get("OPENCLAW_WORKSPACE_DIR") or state / "workspace"
    agents = _list_agents()
    wings: dict[Path, str] = {}
    for name in dict.fromkeys([default, *agents]):
        apart = Path(str(common), name) if common else state / f"workspace-{name}"
        # With several agents, OpenClaw may give the default agent a separate folder too.
        is_usual = name == default and not (len(agents) > 1 and _resolve(apart).is_dir())
        folder = _resolve(agents.get(name, {}).get("workspace") or (usual if is_usual else apart))
        wings.setdefault(
            folder, connection.wing if name == default else f"{connection.wing}:{name}"
        )
    if project := connection.project:
        return {project: wings.get(project, connection.wing)}
    return wings


def note_watched(folder: Path) -> None:
    """Record that installing began this watch, so that uninstalling ends none of the user's."""
    add = partial(set_member, keys=[*_PLUGIN_CONFIG, "watched"], member=str(folder), present=True)
    for edit in plan_edit(_settings_file(), add, JSON5):
        edit.apply()


def list_watched() -> list[str]:
    return _get_setting(*_PLUGIN_CONFIG, "watched") or []


def list_channels_without_owner() -> list[str]:
    owners = _list_owners()
    # An id with no "channel:" before it names an owner on every channel.
    if any(not re.match(r"[a-z][\w-]*:", each) for each in owners):
        return []
    return [
        name
        for name, channel in _get_table("channels").items()
        if isinstance(channel, dict) and channel.get("enabled") is not False
        if name not in ("defaults", "modelByChannel")
        if not any(each.startswith(f"{name}:") for each in owners)
    ]


def name_owner_setting() -> str:
    """Return the dotted name of the setting that lists the owner's sender ids."""
    own = (*_PLUGIN_CONFIG, "owners")
    return ".".join(own) if _get_setting(*own) else "commands.ownerAllowFrom"


def explain_missing_owner() -> str:
    """Explain why the user's direct messages may recall nothing. Return "" if all is well."""
    if not (channels := list_channels_without_owner()) and _list_owners():
        return ""
    return (
        f"OpenClaw names no owner on {', '.join(channels) or 'any channel'}, so direct messages "
        "there recall nothing and are stored as other people's words. Add yourself to "
        f"{name_owner_setting()} in {_settings_file()}, such as "
        f'["{(channels or ["telegram"])[0]}:123"]. When you write, the gateway\'s log shows your '
        "id. The terminal and the web chat need no entry."
    )


def _list_owners() -> list[str]:
    """Return the owner's sender ids. As in the plugin, a wildcard names nobody."""
    listed = _get_setting(*name_owner_setting().split(".")) or []
    return [str(each).lower() for each in listed if not str(each).endswith("*")]


def _plugin_folder(home: Home) -> Path:
    return home.path / "integrations" / "openclaw"


def _list_agents() -> dict[str, Settings]:
    """Return each agent's settings by its id. Older files have `list` in place of `entries`."""
    listed = _get_setting("agents", "list") or []
    agents = _get_table("agents", "entries") or {
        str(each.get("id")): each for each in listed if isinstance(each, dict)
    }
    return {name.lower(): agent for name, agent in agents.items() if isinstance(agent, dict)}


def _find_default_agent() -> str:
    agents = _list_agents()
    marked = next((name for name, agent in agents.items() if agent.get("default")), "")
    first = "main" if "main" in agents else next(iter(agents), "main")
    return marked or _get_setting("agents", "defaults", "systemAgent", "agentId") or first


def _resolve(folder: Any) -> Path:
    return Path(os.path.realpath(_expand(str(folder))))


def _expand(path: str) -> Path:
    """In OpenClaw's paths, `~` is OPENCLAW_HOME if that is set."""
    first, slash, rest = path.partition("/")
    home = os.environ.get("OPENCLAW_HOME", "").strip() or "~"
    return Path(home + slash + rest if first == "~" else path).expanduser()


def _get_table(*keys: str) -> Settings:
    return value if isinstance(value := _get_setting(*keys), dict) else {}


def _get_setting(*keys: str) -> Any:
    value = _with_includes(read_settings(file := _settings_file(), JSON5), file)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with_includes(value: Any, file: Path, depth: int = 0) -> Any:
    """Replace each `$include` by its files, which the keys beside it then override."""
    if isinstance(value, list):
        return [_with_includes(each, file, depth) for each in value]
    if not isinstance(value, dict):
        return value
    own = {key: _with_includes(each, file, depth) for key, each in value.items() if key != _INCLUDE}
    if not (named := value.get(_INCLUDE)):
        return own
    if depth == _INCLUDE_DEPTH:
        raise InvalidInput(f"The includes in {file} go round in a circle. Correct them.")
    paths = [file.parent / str(each) for each in (named if isinstance(named, list) else [named])]
    included = [_with_includes(read_value(each, JSON5), each, depth + 1) for each in paths]
    return reduce(_merge, [*included, own] if own else included)


def _merge(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merge(first.get(key), each) for key, each in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


def _get_profile() -> str:
    name = os.environ.get("OPENCLAW_PROFILE", "").strip()
    return "" if name.lower() == "default" else name


def _state_folder(profile: str) -> Path:
    usual = f"~/.openclaw-{profile}" if profile else "~/.openclaw"
    return _expand(os.environ.get("OPENCLAW_STATE_DIR") or usual)


def _settings_file() -> Path:
    """Find openclaw.json. A profile has its own only if OpenClaw was set up with --profile."""
    own, common = (_state_folder(profile) / "openclaw.json" for profile in (_get_profile(), ""))
    named = os.environ.get("OPENCLAW_CONFIG_PATH")
    return _expand(named) if named else own if own.exists() else common
