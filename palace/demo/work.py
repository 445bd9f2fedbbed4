"""The demo's five weeks of work on the web shop, as sessions of a coding agent."""

from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    input: dict[str, str]
    output: str = ""
    failed: bool = False


def run(command: str, output: str, *, failed: bool = False) -> Call:
    return Call("Bash", {"command": command}, output, failed)


def edit(path: str) -> Call:
    return Call("Edit", {"file_path": f"/home/ana/shop/{path}"})


def commit(id: str, subject: str) -> Call:
    return run(f'git commit -am "{subject}"', f"[main {id}] {subject}")


LOCKED = "django.db.utils.OperationalError: database is locked while running migrations"
PROMPT = "> "

# Each session: how many days ago, and its steps. A text is the agent's reply, or Ana's prompt.
SESSIONS: list[tuple[int, list[str | Call]]] = [
    (
        34,
        [
            "> Set up a small Django site to sell our pears and cider.",
            run("pip install django", "Successfully installed django"),
            "> Never use pip in this project. Always use uv.",
            run("uv add django pytest-django", "Installed 7 packages"),
            edit("shop/models.py"),
            run("uv run pytest", "3 passed"),
            commit("4be1c07", "Add products"),
            "The site lists products with their prices, and uses uv.",
            "> I prefer short commit messages, in English.",
            "Noted. I will keep them short.",
        ],
    ),
    (
        28,
        [
            "> Add a basket, so that people can order several crates.",
            edit("shop/basket.py"),
            run("uv run manage.py migrate", LOCKED, failed=True),
            run("./server.sh stop", "Stopped"),
            run("uv run manage.py migrate", "Applying shop.0002... OK"),
            commit("91d2f3a", "Add a basket"),
            "The basket works. The migration first failed because the development server held "
            "the database open, so stop the server before migrating.",
            "> We decided to ship only within France for now.",
            "Understood. The address form will accept only French postcodes.",
        ],
    ),
    (
        20,
        [
            "> Add card payments to the checkout. We decided to use Stripe for card payments.",
            edit("shop/checkout.py"),
            edit("tests/test_checkout.py"),
            run("uv run pytest", "11 passed"),
            commit("c07a5e2", "Take cards with Stripe"),
            "Cards now go through Stripe, and invoices still use bank transfer.",
            "> Refunds should go back to the card within five days.",
            edit("shop/refunds.py"),
            run("uv run pytest", "14 passed"),
            "The refund flow now works, and the checkout tests pass.",
        ],
    ),
    (
        13,
        [
            "> Orders stopped over the weekend, and nobody noticed. Find out why.",
            run("grep -c 500 logs/access.log", "212"),
            edit("shop/settings.py"),
            run("./deploy.sh", "Deployed c81f9d0"),
            "Friday's release had lost the webhook's address. It is back, and orders arrive again.",
            "> Never deploy the shop on a Friday.",
            "Understood. No deployments on Fridays.",
        ],
    ),
    (
        7,
        [
            "> Add gift boxes as a product, with a card that the buyer writes.",
            edit("shop/models.py"),
            run("uv run manage.py migrate", LOCKED, failed=True),
            run("./server.sh stop", "Stopped"),
            run("uv run manage.py migrate", "Applying shop.0005... OK"),
            commit("e5530b8", "Add gift boxes"),
            "Gift boxes are on sale, with a card of up to 200 characters.",
            "> We still need to translate the shop into French before the harvest.",
            "I will keep that on the list.",
        ],
    ),
    (
        1,
        [
            "> A customer asks why her refund has not come back to her card. How long may it take?",
            "You asked for refunds to reach the card within five days. Hers was sent yesterday.",
            "> Work out the shipping cost by the weight of the crates.",
            edit("shop/shipping.py"),
            edit("tests/test_shipping.py"),
            run(
                "uv run pytest",
                "FAILED test_shipping.py::test_gift_box - KeyError: 'weight'",
                failed=True,
            ),
            "Crates are now priced by weight. Gift boxes have no weight yet, so one test still "
            "fails.",
        ],
    ),
]
