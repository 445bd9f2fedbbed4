"""A companion makes a promise, follows it up once the owner agrees, and keeps it.

uv run --no-dev integrations/examples/companion.py
"""

from datetime import UTC, datetime

from stage import expect, scratch_wing

from palace.client import Memory, Palace

PERSONA = "Wren"
PROMISE = "I will ask Ana how her interview at the library went."


def hear(host: Palace, wing: str, text: str) -> str:
    """Store what the user said, and return the drawer's id."""
    print(f"Ana: {text}")
    return host.add_drawer(wing=wing, persona=PERSONA, origin="user", text=text)["id"]


def promise_and_follow_up(owner: Palace, host: Palace, agent: Palace, wing: str) -> None:
    worry = hear(host, wing, "My interview at the library is today, and I'm nervous.")
    promise = agent.add_drawer(
        wing=wing, persona=PERSONA, kind="commitment", text=PROMISE, evidence=[worry]
    )
    print(f"{PERSONA} notes: {PROMISE}")
    wrens, kits = (Memory(agent, wing, persona=name).context("Hello") for name in (PERSONA, "Kit"))
    expect(PROMISE in wrens, "Wren's context has the promise")
    expect(PROMISE not in kits, "but not Kit's")

    # With no callback URL, the host claims the messages. Equal times mean no quiet hours.
    policy = owner.create_contact_policy(
        name=wing, enabled=True, wings=[wing], quiet_start="00:00", quiet_end="00:00"
    )["id"]
    task = agent.create_contact_task(
        wing=wing,
        persona=PERSONA,
        policy=policy,
        kind="commitment",
        drawer=promise["id"],
        text="How did the interview go?",
        reason="Ana was nervous about it",
        due_at=datetime.now(UTC).isoformat(),  # a real follow-up would wait for the evening
    )
    print(f"The follow-up: {task['outlook']['summary']}")
    expect(not host.claim_deliveries(policy=policy)["results"], "nothing goes out unconfirmed")

    owner.confirm_contact_task(id=task["id"])
    due = host.claim_deliveries(policy=policy)["results"]
    expect(len(due) == 1, "once Ana confirms it, the host is handed the message")
    print(f"{PERSONA}: {due[0]['text']}")
    host.acknowledge_delivery(id=due[0]["id"], outcome="sent")
    expect(not host.claim_deliveries(policy=policy)["results"], "it is handed over only once")

    answer = hear(host, wing, "They offered me the job! Thanks for asking.")
    agent.close_commitment(id=promise["id"], outcome="kept", evidence=[answer])
    kept = agent.list_commitments(wing=wing, persona=PERSONA, state=["kept"])["results"]
    expect([each["text"] for each in kept] == [PROMISE], "the promise is kept, on Ana's word")


if __name__ == "__main__":
    owner = Palace.local("owner")
    with scratch_wing(owner) as wing:
        promise_and_follow_up(owner, Palace.local("host"), Palace.local("agent"), wing)
    owner.delete_contact_policy(id=wing)
