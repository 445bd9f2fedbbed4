"""What hosts and chat bridges wrap around a message. It is stored, but not asked or injected."""

import re

_WRAPPING = re.compile(
    "|".join(
        [
            r"<(system-reminder|palace-memory|environment_context|ide_opened_file|ide_selection)>"
            r"(?:(?!<\1>).)*?</\1>",
            r"^[^\n]{0,80}\(untrusted[^)\n]*\):\s*(?:```.{0,4000}?```|\{[^{}]*\})",
            r"^\[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,20}\] ?",
            r"^\[(?:Telegram|WhatsApp|Discord|Slack|Signal|iMessage|WeChat|Feishu) "
            r"[^\]\n]{0,150}\d\d:\d\d[^\]\n]{0,30}\] ?",
            r"\[(?:message_id|media attached[ \d/]*): [^\]\n]{0,500}\]",
            r"\[\[reply_to[^\]\n]{0,80}\]\] ?",
            r"\x1b\[[0-9;?]*[A-Za-z]",
        ]
    ),
    re.DOTALL | re.MULTILINE,
)


def without_transport(text: str) -> str:
    stripped = _WRAPPING.sub("", text)
    return text if stripped == text else stripped.strip()
