"""Giving other agents' tool calls the names and arguments that Claude Code uses.

Traces then look alike, whichever agent made them.
"""

import re
from typing import Any

from memories.readers.chats.records import Record, parsed, records_in, text_in

_NAMES = {
    "Bash": """bash shell powershell exec run_shell_command run_terminal_cmd run_terminal_command
        run_in_terminal""",
    "Edit": """edit multiedit replace str_replace search_replace edit_file apply_patch patch insert
        replace_string multi_replace_string insert_edit_into_file""",
    "Write": "write write_file create create_file",
    "Read": "read view read_file read_many_files",
    "Grep": "grep rg grep_search search_file_content ripgrep_raw_search find_text_in_files",
    "Glob": "glob file_search glob_file_search find_files",
    "TodoWrite": "todo_write write_todos update_todo manage_todo_list",
    "WebFetch": "web_fetch fetch_web_page",
    "WebSearch": "web_search google_web_search",
    "AskUserQuestion": "ask_user question",
    "ExitPlanMode": "exit_plan_mode create_plan",
}
_ARGUMENTS = {
    "file_path": "filePath absolute_path target_file targetFile relativeWorkspacePath path",
    "old_string": "oldString old_str oldText",
    "new_string": "newString new_str newText",
    "pattern": "glob_pattern globPattern",
    "path": "dir_path target_directory",
}
_TOOLS = {each.replace("_", ""): tool for tool, names in _NAMES.items() for each in names.split()}
_DECORATION = re.compile(r"^copilot_|_v\d$|_")
_CHECKBOX = re.compile(r"^[ \t]*[-*] \[(.)\] (.+)", re.MULTILINE)
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


def as_claude_code(name: str, given: Any) -> tuple[str, Record]:
    """Return a call's tool and arguments. A tool that Claude Code lacks keeps its own name."""
    given = parsed(given)
    arguments = dict(given) if isinstance(given, dict) else {"command": given}
    if name == "str_replace_editor":  # several tools in one
        name = text_in(arguments, "command")
    elif name == "tool_call" and (inner := text_in(arguments, "id")):  # OpenClaw's way to any tool
        return as_claude_code(inner.rpartition(":")[2], arguments.get("args") or {})
    tool = _TOOLS.get(_DECORATION.sub("", name).lower(), name or "Tool")
    for ours, theirs in _ARGUMENTS.items():
        arguments[ours] = text_in(arguments, ours, *theirs.split())
    if tool == "Edit" and not arguments["file_path"]:
        patch = text_in(arguments, "patchText", "input", "patch", "command")
        arguments["file_path"] = ", ".join(PATCHED_FILE.findall(patch))
    elif tool == "TodoWrite":
        arguments["todos"] = _todos_in(arguments)
    elif tool == "AskUserQuestion" and "questions" not in arguments:
        arguments["questions"] = [{"question": text_in(arguments, "question")}]
    return tool, arguments


def _todos_in(arguments: Record) -> list[Record]:
    if checklist := text_in(arguments, "todos"):
        return [
            {"content": step, "status": "completed" if mark in "xX" else "pending"}
            for mark, step in _CHECKBOX.findall(checklist)
        ]
    steps = records_in(arguments, "todos") or records_in(arguments, "todoList")
    return [step | {"content": text_in(step, "content", "title", "description")} for step in steps]
