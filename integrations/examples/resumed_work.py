"""An agent stops in the middle of a job, and a new session on another host picks it up.

uv run --no-dev integrations/examples/resumed_work.py
"""

from stage import expect, scratch_wing

from palace.client import Palace

WORK = "invoice rounding"
FAILURE = "[Bash] pytest tests/test_invoice.py\nFAILED test_refund_total: 19.99 != 20.00"


def first_session(host: Palace, agent: Palace, wing: str) -> None:
    # Only a host can say that words are the user's or a tool's. Hooks do this by themselves.
    host.record_conversation(
        wing=wing,
        key="friday",
        turns=[
            {"id": "1", "origin": "user", "text": "Invoices are a cent off. Keep the schema."},
            {"id": "2", "origin": "tool", "text": FAILURE},
        ],
    )
    (output,) = agent.list_drawers(wing=wing, origin=["tool"])["results"]
    checkpoint = agent.write_checkpoint(
        wing=wing,
        work=WORK,
        goals=["Invoice totals are exact"],
        progress=["Sales use Decimal, and their tests pass"],
        unverified=["Credit notes may share the code for refunds"],
        pick_up="Convert refund_total() to Decimal",
        evidence=[output["id"]],
    )
    print(f"The first session ends with:\n{checkpoint['text']}\n")


def second_session(host: Palace, agent: Palace, wing: str) -> None:
    opening = host.host_event(id="start", event="start", host="editor", session=wing, wing=wing)
    print(f"After the break, a new session opens with:\n{opening['text']}")
    expect("Convert refund_total()" in opening["text"], "it knows where to pick up")
    expect("Credit notes may share" in opening["text"], "and what nobody has checked")

    hits = agent.search(query="test_refund_total", wing=wing, origin=["tool"])["results"]
    print(*(hit["text"] for hit in hits), sep="\n")
    expect([hit["text"] for hit in hits] == [FAILURE], "the test's output is there, word for word")

    agent.write_checkpoint(wing=wing, work=WORK, progress=["All tests pass"], finished=True)
    later = agent.wake_up(wing=wing)["text"]
    expect("Convert refund_total()" not in later, "finished work is not handed over again")


if __name__ == "__main__":
    host, agent = Palace.local("host"), Palace.local("agent")
    with scratch_wing(Palace.local("owner")) as wing:
        first_session(host, agent, wing)
        second_session(host, agent, wing)
