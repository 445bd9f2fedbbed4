"""The admin's pages for topics and proposals."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.paginator import InfinitePaginator

from knowledge.families import curate
from knowledge.models import Family, Proposal, Verdict
from memories.admin.actions import INTO_ITSELF, RARE, ActionForm, ActionFormAdmin
from memories.admin.base import HistoryAdmin, ReadOnlyAdmin, render_links
from memories.admin.fields import OneOfField
from memories.admin.sources import Summarise
from memories.models import Drawer, Status, Wing
from memories.wings.manage import count_subquery

MEMBERS_SHOWN = 200


class Organise(ActionForm):
    name, title = "organise", _("Organise a wing")
    explanation = _(
        "It is grouped by topic in the background, and searched for duplicates and conflicts."
    )
    report = _("The wing is being organised, in the background.")
    folded = ["mine", "extract"]
    wing = forms.ModelChoiceField(Wing.objects.all(), label=_("Wing"))
    mine = forms.BooleanField(label=_("Read its folders again first"), required=False)
    extract = forms.BooleanField(
        label=_("Have your extraction model look for facts too"), required=False
    )

    def run(self) -> None:
        wing = self.cleaned_data["wing"].name
        self.operate("organise", wing=wing, mine=self.cleaned_data["mine"])
        if self.cleaned_data["extract"]:
            self.operate("extract", wing=wing)


class Rename(ActionForm):
    name, title, most_rows = "rename", _("Rename"), 1
    explanation = _("Only the topic's title changes.")
    report = _("The topic has its new title.")
    new_title = forms.CharField(
        label=_("Title"),
        required=False,
        help_text=_("Leave it empty for its own distinctive words."),
    )

    def suggestions(self) -> dict[str, Any]:
        return {"new_title": self.rows[0].title}

    def run(self) -> None:
        self.operate("update_family", id=self.rows[0].uid, title=self.cleaned_data["new_title"])


class Publish(ActionForm):
    """Publishes a family or a volume. Its subclasses set the other states."""

    name, title, state = "publish", _("Publish"), Family.State.PUBLISHED
    explanation = _("Its summary, once it has one, opens each session in its wing.")
    report = _("It is published, so its summary opens each session in its wing.")

    @staticmethod
    def suits(row: Any) -> bool:
        return row.state != Family.State.PUBLISHED

    def run(self) -> None:
        for row in self.rows:
            self.operate(f"update_{row._meta.model_name}", id=row.uid, state=self.state)


class Archive(Publish):
    name, title, state = "archive", _("Put it away"), Family.State.ARCHIVED
    explanation = _("It leaves this list. Its memories are recalled as before.")
    report = _("It is put away. You can still find it under “As a table”.")

    @staticmethod
    def suits(row: Any) -> bool:
        return row.state != Family.State.ARCHIVED


class MakeDraft(Publish):
    name, title, state = "draft", _("Make a draft again"), Family.State.DRAFT
    explanation = _("It is listed here, and its summary opens no session.")
    report = _("It is a draft again.")

    @staticmethod
    def suits(row: Any) -> bool:
        return row.state != Family.State.DRAFT


class Merge(ActionForm):
    name, title, is_final = "merge", _("Merge into another"), True
    explanation = _("Its memories join the topic that you choose, and this topic goes.")
    report, group = _("The topics are merged."), RARE
    into = forms.ModelChoiceField(Family.objects.none(), label=_("Merge into"))

    def __init__(self, request: HttpRequest, rows: list[Family]) -> None:
        super().__init__(request, rows)
        place = {name: getattr(rows[0], name) for name in ("wing_id", "world", "persona")}
        field: Any = self.fields["into"]
        field.queryset = Family.objects.filter(merged_into=None, **place).defer("centre")

    def clean_into(self) -> Family:
        if list(self.rows) == [self.cleaned_data["into"]]:
            raise forms.ValidationError(INTO_ITSELF)
        return self.cleaned_data["into"]

    def run(self) -> None:
        for family in self.rows:
            if family != (target := self.cleaned_data["into"]):
                self.operate("merge_families", id=family.uid, into=target.uid)


class Split(ActionForm):
    name, title, most_rows = "split", _("Split"), 1
    explanation = _("The memories that you tick leave this topic, and make a new one.")
    report, group = _("The new topic is made."), RARE
    new_title = forms.CharField(label=_("Title of the new topic"), required=False)
    members = forms.MultipleChoiceField(
        label=_("Memories that go to it"), widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, request: HttpRequest, rows: list[Family]) -> None:
        super().__init__(request, rows)
        field: Any = self.fields["members"]
        latest = curate.members_of(rows[0]).order_by("-pk")[:MEMBERS_SHOWN]
        field.choices = [(each.uid, str(each)) for each in latest]

    def run(self) -> None:
        title = self.cleaned_data["new_title"] or None
        self.operate(
            "split_family", id=self.rows[0].uid, members=self.cleaned_data["members"], title=title
        )


@admin.register(Family)
class FamilyAdmin(ActionFormAdmin, HistoryAdmin, ReadOnlyAdmin):
    add_step = Organise
    steps = [Rename, Publish, Archive, MakeDraft, Merge, Split, Summarise]
    list_display = ["__str__", "wing", "state", "size", "created_at"]
    list_filter = ["state", "wing"]
    list_select_related = ["wing"]
    fields = ["wing", "state", "its_world", "persona", "members", "uid"]
    search_fields = ["name", "words", "=uid"]
    paginator = InfinitePaginator  # counting would look up a member of every family
    show_full_result_count, list_disable_select_all = False, True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Family]:
        active = Drawer.objects.filter(membership__family=OuterRef("pk"), status=Status.ACTIVE)
        families = super().get_queryset(request).filter(merged_into=None).defer("centre")
        # With Exists instead of this subquery, PostgreSQL would read every membership.
        one = Subquery(active.values("pk")[:1])
        return (
            families.alias(one=one).filter(one__isnull=False).annotate(size=count_subquery(active))
        )

    @admin.display(description=_("memories"), ordering="size")
    def size(self, family: Any) -> int:
        return family.size

    @admin.display(description=_("latest memories"))
    def members(self, family: Family) -> str:
        latest = curate.members_of(family).order_by("-occurred_at", "-pk")[:MEMBERS_SHOWN]
        return render_links((each, "") for each in latest)


class Accept(ActionForm):
    name, title, is_final = "accept", _("Choose which is right"), True
    button = _("Save my choice")
    explanation = _("Agents stop recalling a memory that gives way. You can bring it back.")
    report = _("The two are settled as you chose.")
    template = "admin/knowledge/pairs.html"
    verdict = OneOfField(
        label=_("What is the matter?"),
        choices=[
            ("", _("Do as Palace suggests above")),
            (Verdict.DUPLICATE, _("They say the same. Keep only the second")),
            (Verdict.SUPERSEDE, _("The first is out of date. The second replaces it")),
            (Verdict.REFUTE, _("The first is wrong")),
            (Verdict.COEXIST, _("Nothing. Both hold")),
        ],
        required=False,
    )
    reverse = forms.BooleanField(label=_("The other way round: the first holds"), required=False)

    def run(self) -> None:
        for proposal in self.rows:
            # Deciding an earlier proposal in the selection may have closed this one.
            if Proposal.objects.open().filter(pk=proposal.pk).exists():
                self.operate(f"{self.name}_proposal", id=proposal.uid, **self.answers)


class Reject(ActionForm):
    name, title, is_final = "reject", _("Leave both"), True
    report = _("Both stay, and you will not be asked about them again.")
    explanation = _("Both stay as they are, and the pair is not proposed again.")
    run = Accept.run


@admin.register(Proposal)
class ProposalAdmin(ActionFormAdmin, ReadOnlyAdmin):
    steps = [Accept, Reject]
    list_display = ["verdict", "pair", "reason", "judged_by", "created_at"]
    list_filter = ["verdict", "first__wing"]
    show_full_result_count = False
    fields = list_display

    def get_queryset(self, request: HttpRequest) -> QuerySet[Proposal]:
        return Proposal.objects.open().select_related("first", "second").order_by("-pk")

    @admin.display(description=_("first and second"))
    def pair(self, proposal: Proposal) -> str:
        return render_links(
            (each, f"({each.get_origin_display()})") for each in (proposal.first, proposal.second)
        )
