"""The console's actions for adding a note, and for moving memories."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from memories.admin.actions import ActionForm, CreateInWingForm
from memories.admin.base import admin_url_of
from memories.admin.fields import MultilineField, place_field
from memories.models import Drawer, Kind, Wing

REASON = "Moved in the console"


class AddNote(CreateInWingForm):
    name, title = "add_drawer", _("Add a note")
    explanation = _(
        "It is stored word for word, as your own words, for agents in that wing to recall."
    )
    report: Any = _("The note is saved in %s.")
    text = MultilineField(label=_("Note"))
    room = place_field("room")
    pinned = forms.BooleanField(
        label=_("Pin it, so that every session opens with it"), required=False
    )
    field_order, folded = ["text", "wing", "pinned", "room"], ["room", "world", "persona"]

    def run(self) -> None:
        note = Drawer.objects.get(uid=self.operate(self.name, if_new=True, **self.answers)["id"])
        link = '<a class="underline" href="{}">{}</a>'
        self.report = format_html(link, admin_url_of(note), self.report % note.wing)


class Move(ActionForm):
    name, title = "move", _("Move")
    explanation = _("It goes to another wing or room, and agents recall it there instead.")
    report: Any = _("Memories moved to %(place)s: %(count)d.")
    template = "admin/memories/moving.html"
    wing = place_field("wing", label=_("To the wing"), required=False)
    room = place_field("room", label=_("To the room"))
    between = forms.BooleanField(label=_("Also move all the turns between these"), required=False)
    world = place_field("world", label=_("To the world"))
    back = forms.BooleanField(
        label=_("Put them back in their conversation's own wing and world"), required=False
    )
    folded = ["between", "world", "back"]

    def __init__(self, request: HttpRequest, rows: Sequence[Drawer]) -> None:
        super().__init__(request, rows)
        if any(row.kind != Kind.TURN for row in rows):
            for name in self.folded:  # which only turns can do
                del self.fields[name]

    @staticmethod
    def suits(row: Any) -> bool:
        return row.kind != Kind.FACT  # which stays with its people and things

    def details(self) -> list[Wing]:
        return _private_wings_of(self.rows)

    def clean_between(self) -> bool:
        """Refuse to take turns out of a private wing that the page did not warn of."""
        moving = [row for span in self._spans() for row in span]
        if unwarned := set(_private_wings_of(moving)).difference(self.details()):
            warning = _("Some turns between these are in the private wing %s. Tick each to move.")
            raise forms.ValidationError(warning % unwarned.pop())
        return self.cleaned_data["between"]

    def clean_world(self) -> str:
        world = self.cleaned_data["world"]
        is_new = world and not self.cleaned_data.get("wing") and Wing.objects.named(world)
        if is_new and not Drawer.objects.filter(world=world.lower()).exists():
            raise forms.ValidationError(_("That is a wing. Name it under “To the wing”."))
        return world

    def clean(self) -> None:
        given = {name for name in ("wing", "room", "world") if self.cleaned_data.get(name)}
        if self.errors:
            return
        if bool(given) == bool(self.cleaned_data.get("back")):
            self.add_error("wing", _("Name one place to move it to."))
        elif given and all(self._is_there(row, given) for span in self._spans() for row in span):
            self.add_error("wing", _("It is there already. Name another place."))

    def preview(self) -> str:
        if not self.cleaned_data.get("between"):
            return ""
        # A long turn is stored in parts, and moves whole.
        turns = sum(1 + sum(not row.part for row in span[1:]) for span in self._spans() if span)
        return _("Turns that will move, with those between the ticked ones: %d.") % turns

    def _is_there(self, row: Drawer, given: set[str]) -> bool:
        place = {"wing": row.wing.name, "room": row.room.name, "world": row.world}
        return all(place[name].lower() == self.cleaned_data[name].lower() for name in given)

    def run(self) -> None:
        asked, moved = self.cleaned_data, 0
        for rows in self._spans():
            first, last, changed = rows[0], rows[-1], 0
            place = {name: asked[name] for name in ("wing", "world", "back") if asked.get(name)}
            if first.kind == Kind.TURN and place:
                # Refiling takes along the other parts of a long turn, and its corrections.
                refiled = self.operate(
                    "refile", id=first.uid, through=last.uid, reason=REASON, **place
                )
                changed, place = refiled["moved"], {}
            place |= {"room": asked["room"]} if asked["room"] else {}
            for row in rows if place else ():
                self.operate("move", id=row.uid, reason=REASON, **place)
            moved += max(changed, len(rows) if place else 0)
        now = Drawer.objects.with_places().get(pk=self.rows[0].pk)
        where = f"{now.wing} / {now.room}" + f" ({now.world})" * bool(asked.get("world"))
        self.report = self.report % {"place": where, "count": moved}

    def _spans(self) -> Iterator[list[Drawer]]:
        """Yield each ticked row by itself, or all of a conversation's turns between the ticks."""
        if not self.cleaned_data.get("between"):
            yield from ([row] for row in self.rows)
            return
        in_order = sorted(self.rows, key=lambda row: row.source_id or 0)
        for source, ticked in groupby(in_order, key=lambda row: row.source_id):
            positions = [row.position for row in ticked]
            turns = Drawer.objects.filter(source=source, left_source=False).order_by("position")
            yield list(turns.filter(position__range=(min(positions), max(positions))))


def _private_wings_of(rows: Sequence[Drawer]) -> list[Wing]:
    wings = Wing.objects.filter(pk__in={row.wing_id for row in rows})
    return list(wings.filter(sharing=Wing.Sharing.PRIVATE))
