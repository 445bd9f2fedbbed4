"""The tools for an agent's diary, checkpoints, commitments and self-knowledge."""

from typing import Annotated

from memories.errors import InvalidInput
from palace.mcp.budgets import fit_page
from palace.mcp.tools import NOTICE, PAGE_SIZE, Answer, Session, ToolList, pick
from palace.operations.invoke import Reply

TOOLS = ToolList()
CLAIM_TYPES = ["agreement", "hypothesis"]
OUTCOMES = {"true": True, "false": False, "undecided": None}
_AGENT_HELP = "Your name, the same each time"
_VERSION_HELP = "Your model and set-up, as your host names it"


@TOOLS.declare("write_diary", writes=True)
def diary_write(
    session: Session, agent: Annotated[str, _AGENT_HELP], text: str, topic: str | None = None
) -> Reply:
    """Write in your own diary what you did and learned, when a piece of work ends."""
    entry = session.call("write_diary", agent=agent, text=text, topic=topic)
    return pick(entry, ["id", "wing", "room"])


@TOOLS.declare("read_diary")
def diary_read(
    session: Session,
    agent: Annotated[str, _AGENT_HELP],
    topic: str | None = None,
    date: Annotated[str | None, "A year, month or day"] = None,
    limit: Annotated[int, {"maximum": PAGE_SIZE}] = 5,
) -> Reply:
    """Your latest diary entries, whole."""
    page = session.call("read_diary", agent=agent, topic=topic, date=date, limit=limit)
    entries = [
        {"id": each["id"], "date": each["occurred_at"], "topic": each["room"], "text": each["text"]}
        for each in page["results"]
    ]
    return {"notice": NOTICE, "entries": entries}


@TOOLS.declare("write_checkpoint", writes=True)
def checkpoint(
    session: Session,
    pick_up: str | None = None,
    goals: list[str] | None = None,
    unverified: list[str] | None = None,
    blockers: list[str] | None = None,
    commitments: list[str] | None = None,
    finished: bool | None = None,
    wing: str | None = None,
    work: Annotated[str | None, "Its name, the same each time"] = None,
    progress: Annotated[list[str] | None, "Done and checked"] = None,
) -> Reply:
    """Save where a piece of work stands, before you stop or the context fills. It replaces that
    work's last checkpoint, and opens the next session."""
    saved = session.call(
        "write_checkpoint",
        pick_up=pick_up,
        goals=goals,
        unverified=unverified,
        blockers=blockers,
        commitments=commitments,
        finished=finished,
        wing=wing or session.wing_to_write(),
        work=work,
        progress=progress,
    )
    return pick(saved, ["id", "wing", "work", "finished"])


@TOOLS.declare("close_commitment", writes=True)
def close_commitment(
    session: Session,
    id: str,
    outcome: str,
    evidence: Annotated[list[str], "Ids that show it"],
    note: str | None = None,
) -> Reply:
    """Say that a commitment was kept or dropped. This cancels its reminders."""
    closed = session.call("close_commitment", id=id, outcome=outcome, evidence=evidence, note=note)
    return pick(closed["commitment"], ["id", "commitment_state"])


@TOOLS.declare("record_hypothesis", writes=True)
def record_self_claim(
    session: Session,
    type: Annotated[str, {"enum": CLAIM_TYPES}],
    text: str,
    evidence: list[str],
    basis: str | None = None,
    supersedes: str | None = None,
    wing: str | None = None,
    context: Annotated[str | None, "When it applies"] = None,
    agent_version: Annotated[str | None, _VERSION_HELP] = None,
) -> Reply:
    """Record a role that the user agreed with you, citing their own words; or a hypothesis about
    your own behaviour, which also needs context and agent_version."""
    if type not in CLAIM_TYPES:
        raise InvalidInput(f"type: Use {' or '.join(CLAIM_TYPES)}.")
    if type == "agreement":
        agent_version = None  # an agreement holds for every version of the agent
        if basis is not None or context is not None:
            extra = "context" if basis is None else "basis"
            raise InvalidInput(f"{extra}: Only a hypothesis has this. Put it in `text`.")
    claim = session.call(
        f"record_{type}",
        text=text,
        evidence=evidence,
        basis=basis,
        supersedes=supersedes,
        wing=wing or session.wing_to_write(),
        context=context,
        agent_version=agent_version,
    )
    return pick(claim, ["id", "wing", "origin"])


@TOOLS.declare("predict", writes=True)
def predict(
    session: Session,
    hypothesis: str,
    case: Annotated[str, "What you may do, and on which occasion"],
    probability: float,
    information: str | None = None,
    generic_probability: Annotated[
        float | None, "For a generic agent with the same information"
    ] = None,
) -> Reply:
    """Test a hypothesis: give a case's probability before the outcome. It is final."""
    prediction = session.call(
        "predict",
        hypothesis=hypothesis,
        case=case,
        probability=probability,
        information=information,
        generic_probability=generic_probability,
    )
    return pick(prediction, ["id", "state", "created_at"])


@TOOLS.declare("assess_prediction", writes=True)
def assess_prediction(
    session: Session,
    id: str,
    outcome: Annotated[str, {"type": "string", "enum": list(OUTCOMES)}],
    evidence: Annotated[list[str], "Ids of user or tool words from after it"],
    note: str | None = None,
) -> Reply:
    """Say how a prediction turned out."""
    if outcome not in OUTCOMES:
        raise InvalidInput(f"outcome: Use one of {', '.join(OUTCOMES)}.")
    prediction = session.call(
        "assess_prediction", id=id, outcome=OUTCOMES[outcome], evidence=evidence, note=note
    )
    return pick(prediction, ["id", "state", "is_counterexample"])


@TOOLS.declare("read_self_knowledge")
def read_self_knowledge(
    session: Session,
    agent_version: Annotated[str, _VERSION_HELP],
    question: str | None = None,
    older_versions: bool | None = None,
    revisions: bool | None = None,
    budget: int | None = None,
    wing: str | None = None,
) -> Answer:
    """Your role agreements, and your hypotheses with their scores and counterexamples. Read it
    before you describe yourself."""

    def answer(tokens: int | None) -> Answer:
        reply = session.call(
            "read_self_knowledge",
            agent_version=agent_version,
            question=question,
            older_versions=older_versions,
            revisions=revisions,
            budget=tokens,
            wing=wing,
        )
        data = {"notice": NOTICE, **pick(reply, ["text", "score", "omitted", "notes"])}
        return Answer(
            data, "\n".join([reply["text"] or reply["score"]["summary"], *reply["notes"]])
        )

    return fit_page(answer, budget)
