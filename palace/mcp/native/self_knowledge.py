"""The tools by which an agent states and tests what it believes about itself."""

from typing import Any

from memories.errors import InvalidInput
from palace.mcp.native.showing import NOTICE, only
from palace.mcp.tools import Answer, Session, Tool, fields_of

CLAIMS = ["agreement", "hypothesis"]
OUTCOMES = {"true": True, "false": False, "undecided": None}
_VERSION = "Your model and set-up, as your host names it"


def record_self_claim(
    session: Session, *, type: str, wing: str = "", **said: Any
) -> dict[str, Any]:
    if type not in CLAIMS:
        raise InvalidInput(f"type: Use {' or '.join(CLAIMS)}.")
    if type == "agreement":
        said.pop("agent_version", None)  # an agreement outlasts versions
        if extra := said.keys() & {"context", "basis"}:
            raise InvalidInput(f"{min(extra)}: Only a hypothesis has this. Put it in `text`.")
    return only(
        session.call(f"record_{type}", wing=wing or session.wing_to_write(), **said),
        ["id", "wing", "origin"],
    )


def predict(session: Session, **said: Any) -> dict[str, Any]:
    return only(session.call("predict", **said), ["id", "state", "created_at"])


def assess_prediction(session: Session, *, outcome: str, **said: Any) -> dict[str, Any]:
    if outcome not in OUTCOMES:
        raise InvalidInput(f"outcome: Use one of {', '.join(OUTCOMES)}.")
    reply = session.call("assess_prediction", outcome=OUTCOMES[outcome], **said)
    return only(reply, ["id", "state", "is_counterexample"])


def read_self_knowledge(session: Session, **asked: Any) -> Answer:
    reply = session.call("read_self_knowledge", **asked)
    data = {"notice": NOTICE, **only(reply, ["text", "score", "omitted", "notes"])}
    return Answer(data, "\n".join([reply["text"] or reply["score"]["summary"], *reply["notes"]]))


TOOLS = [
    Tool(
        name="record_self_claim",
        description="Record a role that the user agreed with you, citing their own words; or a "
        "hypothesis about your own behaviour, which also needs context and agent_version.",
        run=record_self_claim,
        properties={"type": {"type": "string", "enum": CLAIMS}}
        | fields_of(
            "record_hypothesis",
            "text evidence basis supersedes wing",
            context="When it applies",
            agent_version=_VERSION,
        ),
        required=("type", "text", "evidence"),
        writes=True,
    ),
    Tool(
        name="predict",
        description="Test a hypothesis: give a case's probability before the outcome. It is final.",
        run=predict,
        properties=fields_of(
            "predict",
            "hypothesis probability information",
            case="What you may do, and on which occasion",
            generic_probability="For a generic agent with the same information",
        ),
        required=("hypothesis", "case", "probability"),
        writes=True,
    ),
    Tool(
        name="assess_prediction",
        description="Say how a prediction turned out.",
        run=assess_prediction,
        properties=fields_of(
            "assess_prediction", "id note", evidence="Ids of user or tool words from after it"
        )
        | {"outcome": {"type": "string", "enum": list(OUTCOMES)}},
        required=("id", "outcome", "evidence"),
        writes=True,
    ),
    Tool(
        name="read_self_knowledge",
        description="Your role agreements, and your hypotheses with their scores and "
        "counterexamples. "
        "Read it before you describe yourself.",
        run=read_self_knowledge,
        properties=fields_of(
            "read_self_knowledge",
            "question older_versions revisions budget wing",
            agent_version=_VERSION,
        ),
        required=("agent_version",),
    ),
]
