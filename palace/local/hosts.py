"""One record for each host, the program that an agent runs in: its name, files and quirks."""

import os
import sys
from pathlib import Path

# A host's name for each event that Palace hooks, with Palace's own name for it.
USUAL_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "reply",
    "PreCompact": "compact",
    "SessionEnd": "end",
}


class Host:
    """A plain class, because importing `dataclasses` would slow every hook."""

    def __init__(
        self,
        name: str,
        title: str,
        *,
        folder: tuple[str, ...],
        next_step: str = "",
        program: str = "",
        mcp_client: str = "",
        assistant: str = "Assistant",
        passes_environment: bool = True,
        tools: str = "",
        sessions: tuple[str, ...] = (),
        log: tuple[str, ...] = (),
        memories: str = "",
        user_hooks: str = "",
        project_hooks: str = "",
        events: dict[str, str] = USUAL_EVENTS,
        context_field: str = "",
        shows_notices: bool = True,
        wakes_at_prompt: bool = False,
        sends_typed_prompt: bool = True,
    ) -> None:
        self.name = name  # as in `palace install NAME`, in events, and in a session's key
        self.title = title
        self.next_step = next_step or f"Start a new {title} session."  # after `palace install`
        self.program = program  # its command, if it has one
        self.mcp_client = mcp_client  # how it names itself to an MCP server
        self.assistant = assistant  # the speaker of replies, as the host's log names it
        self.passes_environment = passes_environment  # from the shell to `palace mcp`
        self.tools = tools  # the set of MCP tools that it gets by default, unless that is all

        # Of several places, the first counts whose variable is set. See `choose_path`.
        self._folder = folder
        self._sessions = sessions  # relative to the folder
        self._log = log  # relative to the sessions, for a host whose events may not name it
        self.memories = memories  # a pattern for the folders of its own notes, in the folder
        # These two are empty unless the host runs `palace hook` from a settings file.
        self.user_hooks = user_hooks  # relative to the folder
        self.project_hooks = project_hooks  # relative to a project

        self.events = events
        self.context_field = context_field  # of a hook's output, unless it is Claude Code's
        self.shows_notices = shows_notices  # whether a hook can show the user a line
        # True if a prompt brings the briefing, because a session's start cannot.
        self.wakes_at_prompt = wakes_at_prompt
        # False if a hook gets what a command expands to. Prompts are then stored from the log.
        self.sends_typed_prompt = sends_typed_prompt

    @property
    def folder(self) -> Path:
        """The folder of the user's settings."""
        return choose_path(*self._folder)

    @property
    def sessions_folder(self) -> Path | None:
        return self.folder / choose_path(*self._sessions) if self._sessions else None

    def log_of(self, session: str) -> str:
        if not (self._log and (folder := self.sessions_folder)):
            return ""
        return str(folder / str(choose_path(*self._log)).replace("{session}", session))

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
    program="claude",
    mcp_client="claude-code",
    assistant="Claude",
    folder=("$CLAUDE_CONFIG_DIR", "~/.claude"),
    sessions=("projects",),
    memories="projects/*/memory",
    user_hooks="settings.json",
    project_hooks=".claude/settings.local.json",
    events={**USUAL_EVENTS, "PostToolUseFailure": "failure"},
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
GEMINI = Host(
    "gemini",
    "Gemini CLI",
    next_step="Start Gemini CLI in a folder that it trusts.",
    program="gemini",
    assistant="Gemini",
    tools="core",
    folder=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
    sessions=("tmp",),
    memories="tmp/*/memory",
    user_hooks="settings.json",
    project_hooks=".gemini/settings.json",
    # Not SessionStart: its text goes before the first prompt, which a resumed session then drops.
    events={
        "BeforeAgent": "prompt",
        "AfterAgent": "reply",
        "PreCompress": "compact",
        "SessionEnd": "end",
    },
    wakes_at_prompt=True,
    sends_typed_prompt=False,
)
COPILOT = Host(
    "copilot",
    "Copilot CLI",
    program="copilot",
    assistant="Copilot",
    tools="core",
    folder=("$COPILOT_HOME", "~/.copilot"),
    sessions=("session-state",),
    log=("{session}/events.jsonl",),
    user_hooks="hooks/palace.json",
    project_hooks=".github/hooks/palace.json",
    # Not SessionStart: its text is gone when the session is resumed.
    events={name: kind for name, kind in USUAL_EVENTS.items() if kind != "start"},
    context_field="additionalContext",
    wakes_at_prompt=True,
)
CURSOR = Host(
    "cursor",
    "Cursor",
    next_step="Restart Cursor.",
    program="cursor",
    assistant="Cursor",
    passes_environment=False,
    tools="core",
    folder=("~/.cursor",),
    sessions=("projects",),
    user_hooks="hooks.json",
    project_hooks=".cursor/hooks.json",
    events={
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "afterAgentResponse": "reply",
        "stop": "reply",  # it has no text, but by now the log is complete
        "preCompact": "compact",
        "sessionEnd": "end",
    },
    context_field="additional_context",
    shows_notices=False,
)
OPENCODE = Host(
    "opencode",
    "OpenCode",
    next_step="Restart OpenCode.",
    program="opencode",
    assistant="OpenCode",
    tools="core",
    folder=("$XDG_CONFIG_HOME/opencode", "~/.config/opencode"),
    sessions=("$XDG_DATA_HOME/opencode", "~/.local/share/opencode"),
    log=("$OPENCODE_DB", "opencode.db"),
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
    shows_notices=False,
)

HOSTS = {
    host.name: host
    for host in (CLAUDE_CODE, CODEX, GEMINI, COPILOT, CURSOR, OPENCODE, CLAUDE_DESKTOP, OPENCLAW)
}
