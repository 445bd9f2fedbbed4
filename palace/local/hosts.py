"""One record for each host, the program that an agent runs in: its name, files and quirks."""

import os
import sys
from pathlib import Path

HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")


class Host:
    """A plain class, because importing `dataclasses` would slow every hook."""

    def __init__(
        self,
        name: str,
        title: str,
        *,
        next_step: str,
        folder: tuple[str, ...],
        program: str = "",
        mcp_client: str = "",
        assistant: str = "Assistant",
        passes_environment: bool = True,
        sessions: tuple[str, ...] = (),
        memories: str = "",
        user_hooks: str = "",
        project_hooks: str = "",
        further_events: tuple[str, ...] = (),
    ) -> None:
        self.name = name  # as in `palace install NAME`, in events, and in a session's key
        self.title = title
        self.next_step = next_step  # what the user must do after `palace install`
        self.program = program  # its command, if it has one
        self.mcp_client = mcp_client  # how it names itself to an MCP server
        self.assistant = assistant  # the speaker of replies, as the host's log names it
        self.passes_environment = passes_environment  # from the shell to `palace mcp`
        # Of several places, the first counts whose variable is set. See `choose_path`.
        self._folder = folder
        self._sessions = sessions  # relative to the folder
        self.memories = memories  # a pattern for the folders of its own notes, in the folder
        # The rest is empty unless the host runs `palace hook` from a settings file.
        self.user_hooks = user_hooks  # relative to the folder
        self.project_hooks = project_hooks  # relative to a project
        self.events = (*HOOK_EVENTS, *further_events)

    @property
    def folder(self) -> Path:
        """The folder of the user's settings."""
        return choose_path(*self._folder)

    @property
    def sessions_folder(self) -> Path | None:
        return self.folder / choose_path(*self._sessions) if self._sessions else None

    def user_hooks_file(self) -> Path:
        return self.folder / self.user_hooks


def choose_path(*paths: str) -> Path:
    """Return the first path that does not begin with an unset variable, as in "$NAME/x"."""
    for path in paths:
        first, slash, rest = path.partition("/")
        if start := os.environ.get(first[1:]) if first.startswith("$") else first:
            return Path(os.path.expanduser(start + slash + rest))
    raise ValueError(paths)


CLAUDE_CODE = Host(
    "claude-code",
    "Claude Code",
    next_step="Start a new Claude Code session.",
    program="claude",
    mcp_client="claude-code",
    assistant="Claude",
    folder=("$CLAUDE_CONFIG_DIR", "~/.claude"),
    sessions=("projects",),
    memories="projects/*/memory",
    user_hooks="settings.json",
    project_hooks=".claude/settings.local.json",
    further_events=("PostToolUseFailure",),
)
CODEX = Host(
    "codex",
    "Codex",
    next_step="Start Codex, and trust Palace's hooks in /hooks. Until then it does not run them.",
    program="codex",
    mcp_client="codex-mcp-client",
    assistant="Codex",
    passes_environment=False,
    folder=("$CODEX_HOME", "~/.codex"),
    sessions=("sessions",),
    user_hooks="hooks.json",
    project_hooks=".codex/hooks.json",
)
CLAUDE_DESKTOP = Host(
    "claude-desktop",
    "Claude Desktop",
    next_step="Restart Claude Desktop. It has no hooks, so it remembers through tools.",
    mcp_client="claude-ai",
    passes_environment=False,
    folder=("$XDG_CONFIG_HOME/Claude", "~/.config/Claude")
    if sys.platform != "darwin"
    else ("~/Library/Application Support/Claude",),
)
OPENCLAW = Host(
    "openclaw",
    "OpenClaw",
    next_step="Restart OpenClaw's gateway.",
    program="openclaw",
    folder=("$OPENCLAW_STATE_DIR", "$OPENCLAW_HOME/.openclaw", "~/.openclaw"),
    sessions=("agents",),
)

HOSTS = {host.name: host for host in (CLAUDE_CODE, CODEX, CLAUDE_DESKTOP, OPENCLAW)}
