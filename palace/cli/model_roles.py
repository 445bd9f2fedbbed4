"""`palace model`: choosing the language model or other model for each role."""

from typing import Annotated

import typer

from memories.errors import NotFound, PalaceError
from palace.cli.help import CommandGroup
from palace.cli.options import AsJson, operation_fields
from palace.cli.output import say, show, show_json, show_table
from palace.cli.run_operation import call, fetch_rows

ROLE_NAMES = "extraction, conflict, summary, rerank, embedding, image_embedding, vision or asr"
USAGE_ROWS_SHOWN = 60

Roles = Annotated[list[str], typer.Argument(help=f"One or more of {ROLE_NAMES}.")]

model = CommandGroup(
    """Set up optional models, such as a language model for summaries.

    Palace works without any of these. Each task that a model can do is called a role. The roles
    `extraction`, `conflict` and `summary` organise memory, `embedding` replaces the built-in search
    model, and `rerank` orders a deep search. `vision` and `image_embedding` are for pictures, and
    `asr` transcribes sound.

    Examples:
        palace model set summary --endpoint http://127.0.0.1:11434/v1 --model qwen3
        palace model test
    """
)


@model.command("set")
def set_roles(
    roles: Roles,
    endpoint: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="An OpenAI-compatible API, such as http://127.0.0.1:11434/v1."
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model's name at that endpoint.")] = None,
    key_variable: Annotated[
        str | None,
        typer.Option(
            help="The name of the variable that holds the API key, such as OPENAI_API_KEY. "
            "Never give the key itself."
        ),
    ] = None,
    timeout_seconds: Annotated[
        int | None,
        typer.Option("--timeout", help="How many seconds to wait for an answer; 120 at first."),
    ] = None,
    daily_tokens: Annotated[
        int | None, typer.Option(help="The most tokens that each role may use a day; 0 for no cap.")
    ] = None,
    query_prefix: Annotated[
        str | None,
        typer.Option(help="Text that an embedding model wants before a query; \\n breaks a line."),
    ] = None,
    passage_prefix: Annotated[
        str | None,
        typer.Option(
            help="Text that an embedding model wants before a passage; \\n breaks a line."
        ),
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(help="Shorten an embedding model's vectors to this length.")
    ] = None,
) -> None:
    """Choose the model for one or more roles. Options that you leave out stay as they are.

    The text, pictures or sound that a role works on are sent to its endpoint.

    Examples:
        palace model set summary --endpoint http://127.0.0.1:11434/v1 --model qwen3
    """
    fields = operation_fields(locals())
    for name in ("query_prefix", "passage_prefix"):
        fields[name] = fields[name] and fields[name].replace("\\n", "\n")
    for role in fields.pop("roles"):
        saved = call("set_model_role", role=_normalise_role(role), **fields)
        cap = _describe_cap(saved["cap"])
        show(f"{saved['role']}: {saved['model']} at {saved['endpoint']}, {cap}.")
    say("Run `palace model test` to check that it works.")


@model.command("list")
def list_roles(as_json: AsJson = False) -> None:
    """Show each role's model, and the tokens that it has used today."""
    roles = sorted(fetch_rows("list_model_roles"), key=lambda each: each["role"])
    if as_json:
        show_json({"results": roles})
    elif not roles:
        say(f"No role has a model. `palace model set` takes {ROLE_NAMES}.")
    else:
        rows = [
            (
                *(each[name] for name in ("role", "model", "endpoint", "key_variable")),
                f"{each['used_today']:,} today",
                _describe_cap(each["cap"]),
            )
            for each in roles
        ]
        show_table(rows)


@model.command("test")
def try_roles(
    roles: Annotated[
        list[str] | None, typer.Argument(help="The roles to test. By default, all that are set.")
    ] = None,
) -> None:
    """Send each model a small request, and say whether it works."""
    if not (names := roles or sorted(each["role"] for each in fetch_rows("list_model_roles"))):
        raise NotFound("No role has a model. Give it one with `palace model set`.")
    failed = []
    for role in map(_normalise_role, names):
        result = call("test_model_role", role=role)
        show(f"{role}: {result['detail']} ({result['seconds']} s)")
        if not result["works"]:
            failed.append(role)
    if failed:
        raise PalaceError(f"Not working: {', '.join(failed)}.")


@model.command()
def remove(roles: Roles) -> None:
    """Stop using a model for these roles. What the model has made stays."""
    for role in roles:
        removed = call("delete_model_role", role=_normalise_role(role))
        show(f"The {removed['id']} role has no model now.")


@model.command()
def usage(as_json: AsJson = False) -> None:
    """Show how many requests and tokens each role has used, by day."""
    days = list(fetch_rows("list_model_usage"))
    if as_json:
        show_json({"results": days})
        return
    counts = ("requests", "input_tokens", "output_tokens")
    rows = [
        (each["day"], each["role"], *(f"{each[name]:,}" for name in counts))
        for each in days[:USAGE_ROWS_SHOWN]
    ]
    show_table([("day", "role", "requests", "tokens in", "tokens out"), *rows])


def _normalise_role(role: str) -> str:
    return role.lower().replace("-", "_")


def _describe_cap(tokens: int) -> str:
    return f"at most {tokens:,} tokens a day" if tokens else "no cap"
