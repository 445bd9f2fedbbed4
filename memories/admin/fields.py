"""The fields that the console's forms share: text, names, dates, and a search for memories."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import available_timezones

from django import forms
from django.template.loader import render_to_string
from django.urls import reverse_lazy
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.models import Drawer
from memories.text.storable import storable

PICKED_MOMENT = "%Y-%m-%dT%H:%M"  # as a browser's picker sends it


class MultilineField(forms.CharField):
    """Text of several lines. A browser sends line breaks as CRLF, which this turns into LF."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": 4}), **options)

    def to_python(self, value: Any) -> Any:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LinesField(MultilineField):
    """A list that is entered as one item per line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, help_text=_("One a line."), **options)

    def clean(self, value: Any) -> list[str]:
        return [line for line in super().clean(value).split("\n") if line.strip()]


class NameField(forms.CharField):
    """A name, which may be new. console.js offers the names of this kind that exist."""

    def __init__(self, kind: str, **options: Any) -> None:
        offers = reverse_lazy("console:names", args=[kind])
        widget = forms.TextInput({"data-offers": offers, "autocomplete": "off"})
        super().__init__(widget=widget, **options)


_PLACES = {
    "wing": (
        _("Wing"),
        _("A wing holds one project, person or subject. Choose one, or name a new one."),
    ),
    "room": (
        _("Room"),
        _("A room is a subject within a wing, such as “billing”. You can leave it empty."),
    ),
    "world": (
        _("World"),
        _(
            "A world keeps fiction, such as a role-play, apart from real life. Leave it empty for "
            "real life."
        ),
    ),
    "persona": (
        _("Persona"),
        _(
            "A persona is a character that an agent plays. Other personas do not see its "
            "memories. Leave it empty for all."
        ),
    ),
}


def place_field(kind: str, **options: Any) -> NameField:
    """Return a field for a wing, a room, a world or a persona, which says what that is."""
    label, explanation = _PLACES[kind]
    usual = {"label": label, "help_text": explanation, "required": kind == "wing"}
    return NameField(kind, max_length=limits.NAME_CHARACTERS, **usual | options)


class OneOfField(forms.ChoiceField):
    """A choice whose answers are sentences, and so are all shown at once."""

    widget = forms.RadioSelect


def _check_year(day: Any) -> None:
    if not 1000 < day.year < 9000:
        raise forms.ValidationError(_("Enter a valid date."))


class DayField(forms.DateField):
    def __init__(self, **options: Any) -> None:
        widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
        super().__init__(required=False, widget=widget, validators=[_check_year], **options)


class TimeField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"type": "time"}), **options)


class MomentField(forms.CharField):
    """A date and time in the console's zone, as the text that an operation takes."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"type": "datetime-local"}), **options)

    def prepare_value(self, value: Any) -> Any:
        is_stored = isinstance(value, datetime)
        return timezone.localtime(value).strftime(PICKED_MOMENT) if is_stored else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or "") != (data or "")

    def clean(self, value: Any) -> str:
        text = super().clean(value)
        with suppress(ValueError):  # the operation reads other text, or says what is wrong with it
            return timezone.make_aware(datetime.strptime(text, PICKED_MOMENT)).isoformat()
        return text


@cache
def _zones() -> list[tuple[str, str]]:
    names = sorted(available_timezones() - {"localtime", "Factory"})
    return [(name, name.replace("_", " ")) for name in names]


class ZoneField(forms.ChoiceField):
    def __init__(self) -> None:
        super().__init__(label=_("Time zone"), choices=_zones)


class Picked(NamedTuple):
    ids: list[str]
    note: str = ""


class MemoryPicker(forms.Widget):
    """The memories that are chosen, a box to search for more, and a box to write a new note."""

    use_fieldset = True
    is_single = False
    shelves: Sequence[Any] = ()  # other models whose rows can be chosen, within one wing
    place: dict[str, str] = {}  # where to search, unless the form asks

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Picked:
        note = data.get(f"{name}-note", "").replace("\r\n", "\n").strip()
        return Picked([storable(id) for id in data.getlist(name) if id], note)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        ids, note = value or Picked([])
        models: tuple[Any, ...] = (Drawer, *self.shelves)
        rows = {row.uid: row for model in models for row in model.objects.filter(uid__in=ids)}
        chosen = [rows[id] for id in ids if id in rows]
        context = {"name": name, "chosen": chosen, "note": note, "widget": self}
        return render_to_string("console/parts/picker.html", context)


class MemoriesField(forms.Field):
    """Memories that the owner searches for or writes. `ActionForm` turns the value into ids."""

    def __init__(
        self, *, is_single: bool = False, shelves: Sequence[Any] = (), **options: Any
    ) -> None:
        picker = MemoryPicker()
        picker.is_single, picker.shelves = is_single, shelves
        options.setdefault("label", _("Evidence"))
        super().__init__(widget=picker, **options)

    def validate(self, value: Picked) -> None:
        if self.required and not any(value):
            raise forms.ValidationError(_("Choose a memory, or write a new note."))
        if self.widget.is_single and len(value.ids) + bool(value.note) > 1:
            raise forms.ValidationError(_("Choose a memory or write a note, but not both."))
