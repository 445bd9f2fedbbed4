"""Options that several commands share."""

from typing import Annotated

import typer

Text = str | None
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Budget = Annotated[
    int | None, typer.Option(help="Print what an agent would get, in so many tokens.")
]
Persona = Annotated[Text, typer.Option(help="The persona whose memory this is.")]
World = Annotated[Text, typer.Option(help="The name of a fiction; `real` by default.")]
