"""Finding Palace's hooks in a host's settings."""

import re
from collections.abc import Iterator

_PALACE_HOOK = re.compile(r"""(?:^|/)palace['"]? hook(?: |$)""")


def is_palace_hook(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_PALACE_HOOK.search(str(hook.get("command"))))


def list_palace_hooks(settings: object) -> Iterator[tuple[str, str]]:
    """Yield the event and command line of each. A host lists hooks singly, or in groups."""
    events = settings.get("hooks") if isinstance(settings, dict) else None
    for event, entries in events.items() if isinstance(events, dict) else ():
        for entry in _dicts_in(entries):
            for hook in filter(is_palace_hook, [entry, *_dicts_in(entry.get("hooks"))]):
                yield event, str(hook["command"])


def _dicts_in(value: object) -> list[dict[str, object]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
