from typing import Any

from memories.callers import Caller
from memories.reading import get_drawer
from memories.surroundings import surroundings
from palace.context.page import Page

READING_TOKENS = 2000
MOST_DRAWERS = 500


def read_on(
    *, caller: Caller, id: str, span: str = "", cursor: int = 0, budget: int = READING_TOKENS
) -> dict[str, Any]:
    """A drawer within its exchange, section or source, in order, a budget at a time."""
    around = surroundings(get_drawer(caller=caller, id=id), whole_source=span == "source")
    page, following = Page(budget), None
    for number, drawer in enumerate(around.filter(position__gte=cursor)[: MOST_DRAWERS + 1]):
        if number < MOST_DRAWERS and page.add_whole(drawer):
            continue
        if not number:  # no page of this size could hold it
            page.add(drawer)
            continue
        following = str(drawer.position)
        break
    return {**page.reply(), "next": following}
