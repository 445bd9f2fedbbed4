"""An agent stops in the middle of a job, and a new session picks it up.

uv run --no-dev integrations/examples/resumed_work.py
"""

from stage import expect, scratch_wing

from palace.client import Memory, Palace

WORK = "invoice rounding"
COMMAND, FAILURE = "pytest tests/test_invoice.py", "FAILED test_refund_total: 19.99 != 20.00"
CALL = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": COMMAND}}
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": FAILURE}


def first_session(memory: Memory, agent: Palace, wing: str) -> None:
    memory.add(
        [
            {"role": "user", "content": "Invoices are a cent off. Keep the schema."},
            {"role": "assistant", "content": [CALL]},
            {"role": "user", "content": [RESULT]},
        ]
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


def second_session(memory: Memory, agent: Palace, wing: str) -> None:
    opening = memory.context("Carry on.")
    print(f"After the break, a new session opens with:\n{opening}")
    expect("Convert refund_total()" in opening, "it knows where to pick up")
    expect("Credit notes may share" in opening, "and what nobody has checked")

    found = memory.search("test_refund_total")[0]["text"]
    print(found)
    expect(found.endswith(FAILURE), "the test's output is there, word for word")

    agent.write_checkpoint(wing=wing, work=WORK, progress=["All tests pass"], finished=True)
    later = memory.context("Carry on.")
    expect("Convert refund_total()" not in later, "finished work is not handed over again")


if __name__ == "__main__":
    host, agent = Palace.local("host"), Palace.local("agent")
    with scratch_wing(Palace.local("owner")) as wing:
        memory = Memory(host, wing)  # only a host can say that words are the user's or a tool's
        first_session(memory, agent, wing)
        second_session(memory, agent, wing)
