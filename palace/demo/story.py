"""The demo's fiction: Ana runs an orchard and its web shop, with an assistant called Wren."""

# Each chat: its wing, its title, how many days ago, and turns that alternate between Ana and Wren.
CHATS = [
    (
        "orchard",
        "Planning the harvest",
        21,
        [
            "The Conference pears will be ready around 12 September this year.",
            "Then picking should start in the second week of September. How many pickers do "
            "you need?",
            "Six pickers for the pear harvest, and Bo will drive the tractor.",
            "Noted. I will remind you to book the pickers a month before the harvest.",
            "We decided to sell the bruised pears to the cider mill.",
            "What does the mill pay for them?",
            "The cider mill pays 30 cents a kilo.",
        ],
    ),
    (
        "orchard",
        "Water on the east slope",
        9,
        [
            "The drip irrigation on the east slope is leaking again.",
            "Last time it was the valve by the water tank. Has the pressure dropped?",
            "Yes, the water pressure is low. Bo says the irrigation pump is too old.",
            "A new irrigation pump would cost about 900 euros. Shall I collect three quotes?",
            "The budget for the pump is 900 euros.",
        ],
    ),
    (
        "orchard",
        "A second look at the pump",
        2,
        [
            "The budget for the pump is 1200 euros.",
            "That allows the stronger pump, which can water both slopes.",
        ],
    ),
    (
        "family",
        "妈妈的生日",
        4,
        [
            "妈妈的生日是农历八月十五，她最喜欢桂花糕。",
            "记下了。到时候我提前提醒你订桂花糕。",
            "今年生日我想带妈妈去杭州看桂花。",
            "好主意，秋天的杭州桂花正开。要我先看看火车票吗？",
        ],
    ),
]
# Each fact: its subject, predicate and object, and how many days ago it began and ended.
FACTS = [
    ("Ana", "lives_in", "Lyon", 1500, 620),
    ("Ana", "lives_in", "Vienne", 620, None),
    ("Ana", "runs", "Pear Hill", 600, None),
    ("Bo", "works_at", "Pear Hill", 400, None),
    ("Bo", "drives", "the tractor", 400, None),
    ("Mei", "works_at", "Pear Hill", 560, 200),
    ("Mei", "works_at", "the cider mill", 190, None),
    ("Pear Hill", "grows", "Conference pears", 600, None),
    ("Pear Hill", "supplies", "the cider mill", 20, None),
    ("Pear Hill", "is_near", "Vienne", None, None),
    ("林阿姨", "mother_of", "Ana", None, None),
    ("林阿姨", "likes", "桂花糕", None, None),
]
# Each entry of Wren's diary: how many days ago, its topic, and its text.
DIARY = [
    (
        20,
        "shop",
        "Added **Stripe** to the checkout. What I learned:\n\n- Refunds need the payment's id, "
        "and not the order's.\n- Ana wants to see a test pass before she believes it.",
    ),
    (
        2,
        "orchard",
        "Compared three irrigation pumps. I first quoted the old budget, and Ana had to put me "
        "right. Next time I will search before I answer.",
    ),
]
PRUNING_GUIDE = """\
# Pruning pears

## Winter
Prune the pear trees in February, while they are dormant. Take out dead and crossing branches first.

## Summer
Shorten the new shoots of each pear tree to three leaves in late July.

## Tools
Clean the pruning saw and shears between trees, so that fire blight does not spread.
"""
