"""The record of what each session was handed."""

import pytest

from palace.models import HandedDrawer
from tests.support.helpers import add, call, saying, tell
from tests.support.sessions import edit, hold_session

pytestmark = pytest.mark.django_db

RULE, NOTE = "Never use yarn in this repo.", "The pruning shears hang in the north barn."


def handed(occasion):
    rows = HandedDrawer.objects.filter(occasion=occasion)
    return {(each.reason, each.drawer.text[each.start : each.end]) for each in rows}


def test_each_line_is_recorded_by_its_place_and_goes_with_its_drawer(tmp_path):
    hold_session(tmp_path, f"> Add a price list. {RULE}", edit("prices.py"), "It is added.")
    tell("start", wing="orchard")
    add(NOTE, wing="orchard")
    assert NOTE in tell("prompt", "Where do the pruning shears hang?", wing="orchard")

    assert handed("start") >= {("rule", RULE), ("last_session", "It is added.")}
    assert handed("prompt") == {("match", NOTE)}
    assert HandedDrawer.objects.get(occasion="prompt").signals
    call("erase_drawer", id=saying(NOTE).uid)
    assert handed("prompt") == set()


def test_what_never_reached_the_host_is_not_recorded():
    add(NOTE, wing="orchard")
    assert NOTE in tell("start", wing="orchard", id="slow")
    tell("start", wing="orchard", id="slow", is_late=True)
    assert not HandedDrawer.objects.exists()
