"""Tool use as a compact trace: what was run, and the head and tail of what came back."""

import re
from typing import Any

EDGE_LINES = 10
EDGE_CHARACTERS = 450
ARGUMENT_CHARACTERS = 300

# Storing what a memory tool returned would store the same memory again.
_MEMORY_TOOL = re.compile(r"palace|memory|mem0|hindsight", re.IGNORECASE)
# Their output restates a file, which is mined in its own right and may hold secrets.
_FILE_TOOLS = {"Read", "Write", "Edit", "MultiEdit", "NotebookEdit"}
_MAIN_ARGUMENTS = ("command", "query", "url", "description", "pattern", "plan", "prompt", "path")
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{200,}={0,2}")


def is_memory_tool(name: str) -> bool:
    return bool(_MEMORY_TOOL.search(name))


def trace(name: str, arguments: dict[str, Any], output: str, *, failed: bool = False) -> str:
    if name in _FILE_TOOLS and not failed:
        output = ""
    return f"{_call(name, arguments)}\n{head_and_tail(output)}".rstrip()


def _call(name: str, arguments: dict[str, Any]) -> str:
    if name in _FILE_TOOLS:
        return f"[{name} {arguments.get('file_path') or arguments.get('notebook_path', '')}]"
    main = next((str(arguments[key]) for key in _MAIN_ARGUMENTS if arguments.get(key)), "")
    if name in {"Grep", "Glob"}:
        main += f" in {arguments.get('path') or arguments.get('glob') or '.'}"
    if len(main) > ARGUMENT_CHARACTERS:
        main = main[:ARGUMENT_CHARACTERS] + " ..."
    return f"[{name}] {main}".rstrip()


def head_and_tail(output: str) -> str:
    output = _BASE64.sub("[data]", COLOUR.sub("", output)).strip("\n")
    head = "\n".join(output[:EDGE_CHARACTERS].split("\n")[:EDGE_LINES])
    tail = "\n".join(output[-EDGE_CHARACTERS:].split("\n")[-EDGE_LINES:])
    left_out = len(output) - len(head) - len(tail)
    return f"{head}\n[... {left_out} characters ...]\n{tail}" if left_out > 40 else output
