"""How an MCP tool is declared, and how an agent's arguments are checked before the tool runs."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

from django.utils import timezone
from rest_framework import serializers

from memories.callers import Caller
from memories.db import audit
from memories.errors import Forbidden, InvalidInput, NotFound
from memories.readers.chats.records import parsed
from memories.serializers.fields import Verbatim
from memories.text.private import without_private
from memories.wings.projects import known_wing, name_for_new_wing, project_of, wing_of
from palace.context.budget import OPENING
from palace.context.markup import escape_tags_within
from palace.operations.invoke import Reply, invoke
from palace.operations.table import OPERATIONS

Schema = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_WING = "notes"  # for what an agent stores from a chat outside any project's folder
PAGE_SIZE = 50
NOTICE = OPENING.splitlines()[1]  # tells the model that memories are data, not instructions

# Descriptions of arguments that several tools have.
DATE_HELP = "2026, 2026-03, a day or a time"
WING_HELP = "This project's by default"

# Names that models often give an argument by mistake, and the name that they mean.
_MISTAKEN_NAMES = {
    "drawer_id": "id",
    "memory_id": "id",
    "task_id": "id",
    "message": "text",
    "content": "text",
    "entry": "text",
    "q": "query",
    "n_results": "limit",
    "max_results": "limit",
    "top_k": "limit",
    "agent_name": "agent",
    "project": "wing",
}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}
_SENTENCES = "sentences"  # the schema title of a list whose items must not be split at commas
_TIME_KEYS = {"date", "content_date", "timestamp", "valid_from", "valid_to", "held_until"}
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{6})?Z")


@dataclass(frozen=True)
class Session:
    """Who is calling a tool, and from which wing or project folder."""

    caller: Caller
    named_wing: str = ""
    folder: Path | None = None
    is_kept_out: bool = False  # by PALACE_DISABLE, or by `palace exclude`
    wants_wake_up: bool = True  # false with PALACE_RECALL=0

    def call(self, operation: str, /, **data: Any) -> Reply:
        """Run an operation as the caller. An argument that is None is left out."""
        given = {name: value for name, value in data.items() if value is not None}
        return invoke(operation, self.caller, given)

    def wing_to_read(self) -> str:
        """Return the wing that wake-up describes, or "" if the session has no wing or folder."""
        if self.named_wing or not self.folder:
            return self.named_wing
        if wing := known_wing(project := project_of(self.folder)):
            return wing.name
        return name_for_new_wing(project) if self.is_kept_out else self.wing_to_write()

    def wing_to_search(self) -> str:
        """A folder that is no project and has no wing gives no reason to leave anything out."""
        project = project_of(self.folder) if self.folder else None
        is_in_project = project and (project.established or known_wing(project))
        return self.wing_to_read() if is_in_project else self.named_wing

    def wing_to_write(self) -> str:
        """Return the wing for a write that names none. A new project's folder gets a new wing."""
        if self.named_wing:
            return self.named_wing
        if self.folder:
            with audit.recording("adopt_folder", self.caller, even_if_idle=False):
                return wing_of(project_of(self.folder)).name
        if self.caller.wing_ids and len(self.caller.wing_ids) == 1:
            return self.call("list_wings")["results"][0]["name"]
        return DEFAULT_WING


@dataclass(frozen=True)
class Answer:
    """A tool's result. The text is for a model, and the data is for a program."""

    data: Any
    text: str = ""  # if empty, the data is shown as JSON


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One MCP tool, as `ToolList.declare` builds it from a function."""

    name: str
    description: str
    run: Callable[..., Any]
    properties: dict[str, Schema]
    required: list[str]
    writes: bool
    is_destructive: bool
    is_gateway: bool = False  # it runs another tool, which applies the rules for itself
    listed: Sequence[str] = ()  # if given, the listing leaves out the other arguments

    @cached_property
    def listing(self) -> dict[str, Any]:
        """The tool's entry in the reply to `tools/list`."""
        properties = {name: self.properties[name] for name in self.listed or self.properties}
        schema = {"type": "object", "properties": properties}
        hints = {"readOnlyHint": not self.writes, "openWorldHint": False}
        if self.writes:
            hints["destructiveHint"] = self.is_destructive
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": schema | ({"required": self.required} if self.required else {}),
            "annotations": hints,
        }

    def call(self, session: Session, given: Mapping[str, Any]) -> Answer:
        """Run the tool. Its answer has local times, and no markup that could pass for Palace's."""
        if self.is_gateway:
            return self.run(session, **self._check_arguments(given))
        if self.writes and session.is_kept_out:
            raise Forbidden("The user keeps this session out of memory, so nothing was stored.")
        result = self.run(session, **self._check_arguments(given))
        if not isinstance(result, Answer):
            return Answer(escape_tags_within(_localise_times(result)))
        # The text is a rendered page. Its tags are Palace's own, and its memories are escaped.
        page = {"text": result.data["text"]} if "text" in result.data else {}
        data = escape_tags_within(_localise_times(result.data)) | page
        return Answer(data, result.text)

    def _check_arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Put a model's usual slips right, drop empty values, and refuse any other mistake."""
        arguments = {}
        for key, value in given.items():
            name = key if key in self.properties else _MISTAKEN_NAMES.get(key, key)
            if name not in self.properties:
                close = get_close_matches(key, self.properties, n=1)
                hint = (
                    f"Did you mean {close[0]!r}?"
                    if close
                    else f"It takes: {', '.join(self.properties) or 'nothing'}."
                )
                raise InvalidInput(f"{self.name} has no argument {key[:40]!r}. {hint}")
            if self.writes and not self.is_gateway:
                value = _without_private_parts(value)
            if value not in (None, "", []):
                arguments[name] = _coerce(name, value, self.properties[name])
        for name in self.required:
            if name not in arguments:
                raise InvalidInput(f"{name}: This argument is required.")
        return arguments


class ToolList(list[Tool]):
    """The tools of one module, in the order in which they are declared."""

    def __init__(self, prefix: str = "") -> None:
        super().__init__()
        self._prefix = prefix

    def declare(
        self,
        *operations: str,
        writes: bool = False,
        is_destructive: bool = False,
        is_gateway: bool = False,
    ) -> Callable[[Function], Function]:
        """Make a tool of a function whose first parameter is the session.

            @TOOLS.declare("retract", writes=True, is_destructive=True)
            def retract(session: Session, id: str, reason: Annotated[str, "Why"]) -> Reply:

        The function's name is the tool's name, and its docstring is the description. Its other
        parameters are the arguments, which are required if they have no default. An argument
        takes its type, choices and maximum from the field of the same name in one of `operations`,
        or else its type from its annotation. `Annotated` adds a description, or a dict of JSON
        Schema keywords. Keep all of these short: every session pays for each word in tokens.
        """

        def add_tool(function: Function) -> Function:
            _, *parameters = inspect.signature(function).parameters.values()
            tool = Tool(
                name=self._prefix + function.__name__,
                description=" ".join(str(function.__doc__).split()),
                run=function,
                properties={each.name: _describe_argument(each, operations) for each in parameters},
                required=[each.name for each in parameters if each.default is each.empty],
                writes=writes,
                is_destructive=is_destructive,
                is_gateway=is_gateway,
            )
            self.append(tool)
            return function

        return add_tool


def find_tool(tools: Sequence[Tool], name: str) -> Tool:
    if tool := next((each for each in tools if each.name == name), None):
        return tool
    names = ", ".join(each.name for each in tools)
    raise NotFound(f"No tool is named {name[:60]!r}. There are: {names}.")


def pick(row: Mapping[str, Any], names: Iterable[str]) -> Reply:
    """Return the named items of a row. Empty items are left out, which saves tokens."""
    return {name: row[name] for name in names if row.get(name)}


def _describe_argument(parameter: inspect.Parameter, operations: Iterable[str]) -> Schema:
    hint, extras = parameter.annotation, []
    if get_origin(hint) is Annotated:
        hint, *extras = get_args(hint)
    for operation in operations:
        if field := OPERATIONS[operation].input().fields.get(parameter.name):
            schema = _describe_field(field)
            break
    else:
        plain_type, *_ = get_args(hint) or [hint]  # `str` out of `str | None`
        schema = {"type": _JSON_TYPES[get_origin(plain_type) or plain_type]}
    for extra in extras:
        schema |= {"description": extra} if isinstance(extra, str) else extra
    return schema


def _describe_field(field: serializers.Field[Any, Any, Any, Any]) -> Schema:
    match field:
        case serializers.ListField():
            title = {"title": _SENTENCES} if isinstance(field.child, Verbatim) else {}
            return {"type": "array", "items": _describe_field(field.child), **title}
        case serializers.ChoiceField():
            return {"type": "string", "enum": list(field.choices)}
        case serializers.BooleanField():
            return {"type": "boolean"}
        case serializers.IntegerField() | serializers.FloatField():
            kind = "integer" if isinstance(field, serializers.IntegerField) else "number"
            return {"type": kind} | ({"maximum": field.max_value} if field.max_value else {})
    return {"type": "string"}


def _without_private_parts(value: Any) -> Any:
    """An agent may quote a prompt whole, with the parts that the user marked as private."""
    if isinstance(value, list):
        return list(map(_without_private_parts, value))
    return without_private(value) if isinstance(value, str) else value


def _coerce(name: str, value: Any, schema: Schema) -> Any:
    """Convert a value to its schema's type, such as "5" to 5, or "a, b" to a list."""
    kind = schema["type"]
    if kind == "array":
        if isinstance(value, str):
            is_prose = schema.get("title") == _SENTENCES
            words = [value] if is_prose else value.replace(",", " ").split()
            value = listed if isinstance(listed := parsed(value), list) else words
        items = value if isinstance(value, list) else [value]
        return [_coerce(name, each, schema["items"]) for each in items]
    if kind == "object":
        if not isinstance(value := parsed(value) if isinstance(value, str) else value, dict):
            raise InvalidInput(f"{name}: Give it as a JSON object.")
        return value
    if kind == "string":
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, dict | list):
            raise InvalidInput(f"{name}: Give it as text.")
        return str(value).strip().lower() if "enum" in schema else str(value)
    field = {
        "integer": serializers.IntegerField,
        "number": serializers.FloatField,
        "boolean": serializers.BooleanField,
    }[kind]()
    try:
        value = field.to_internal_value(value)
    except serializers.ValidationError:
        raise InvalidInput(f"{name}: {str(value)[:40]!r} is not of the type {kind}.") from None
    # An agent that asks for too many results gets the maximum, rather than an error.
    return min(value, schema["maximum"]) if kind == "integer" and "maximum" in schema else value


def _localise_times(value: Any, key: str = "") -> Any:
    """Rewrite the UTC times in a reply in the owner's time zone."""
    if isinstance(value, dict):
        return {name: _localise_times(inner, str(name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [_localise_times(inner) for inner in value]
    is_time_key = key in _TIME_KEYS or key.endswith("_at")
    if not (is_time_key and isinstance(value, str) and _UTC_TIME.fullmatch(value)):
        return value
    try:
        return timezone.localtime(datetime.fromisoformat(value)).isoformat().replace("+00:00", "Z")
    except (ValueError, OverflowError):  # an imported locator may hold an impossible date
        return value
