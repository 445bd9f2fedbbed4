"""A handbook answers with its source, and a new edition reaches what was concluded from the old.

uv run --no-dev integrations/examples/knowledge_base.py
"""

import tempfile
from pathlib import Path

from stage import expect, scratch_wing

from palace.client import Palace
from palace.client.replies import Hit

HANDBOOK = """\
# Returns

A customer may return a bicycle within {days} days, with its receipt.

# 保修

车架保修五年，轮胎和刹车片不在保修范围内。
"""
QUESTION = "How many days does a customer have to return a bicycle?"


def publish(host: Palace, wing: str, days: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "handbook.md")
        file.write_text(HANDBOOK.format(days=days), "utf-8")
        # A file with the same key is a new edition of the same document.
        upload = host.upload_document(file=file, wing=wing, key="handbook.md")
    print(f"The handbook is {upload['outcome']}. Passages added: {upload['added']}.\n")


def ask(agent: Palace, wing: str, question: str) -> Hit:
    best = agent.search(query=question, wing=wing, origin=["document"])["results"][0]
    print(f"{question}\n{best['text'].strip()}\n({best['source']}, {best['locator']})")
    return best


def answer_and_revise(owner: Palace, host: Palace, agent: Palace, wing: str) -> None:
    publish(host, wing, days=30)
    expect("五年" in ask(agent, wing, "车架保修多久？")["text"], "it answers in Chinese")
    rule = ask(agent, wing, QUESTION)
    expect("30 days" in rule["text"], "and in English")

    advice = agent.add_drawer(
        wing=wing,
        origin="inference",
        text="A bicycle that was bought three weeks ago can still be returned.",
        evidence=[rule["id"]],
        quotes={rule["id"]: "within 30 days"},
    )
    print(f"The agent concludes: {advice['text']}")

    publish(host, wing, days=14)
    expect("14 days" in ask(agent, wing, QUESTION)["text"], "the new edition answers")
    recalled = agent.search(query="bicycle bought three weeks ago", wing=wing)["results"]
    expect(advice["id"] not in [hit["id"] for hit in recalled], "the conclusion has left recall")
    waiting = owner.list_for_review(wing=wing)["results"]
    expect(advice["id"] in [each["id"] for each in waiting], "and waits for the owner's review")


if __name__ == "__main__":
    owner = Palace.local("owner")
    with scratch_wing(owner) as wing:
        answer_and_revise(owner, Palace.local("host"), Palace.local("agent"), wing)
