"""Forms for logging, arranging and replying to classroom visits, and for quotas."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role, TeachingClass, User
from evaluation.forms.observations import ObservationForm
from evaluation.forms.staff_picker import StaffPickerField
from evaluation.models import Observation, RatingSource, SchemeAssignment, VisitQuota
from evaluation.models.labels import get_source_label
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.parsers.visit_assignments import MAX_PERIOD, MAX_ROOM_LENGTH
from evaluation.queries.visits import get_eligible_observers, get_option_key
from evaluation.services.visits import VisitRecord

MAX_TEXT_LENGTH = 5000
_MAX_HEAD_COUNT = 5000


def _build_count_field(label: Any, minimum: int, maximum: int) -> forms.IntegerField:
    widget = forms.NumberInput({"inputmode": "numeric"})
    return forms.IntegerField(
        label=label, min_value=minimum, max_value=maximum, required=False, widget=widget
    )


class LessonForm(forms.Form):
    """The time and room of a lesson in the term of `visit`."""

    visit: Observation

    date = forms.DateField(label=_("Date"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    room = forms.CharField(label=_("Room"), max_length=MAX_ROOM_LENGTH, required=False)
    first_period = _build_count_field(_("From period"), 1, MAX_PERIOD)
    last_period = _build_count_field(_("To period"), 1, MAX_PERIOD)

    def clean_date(self) -> Any:
        date, term = self.cleaned_data["date"], self.visit.term
        if date and not term.starts <= date <= term.ends:
            text = gettext("Choose a date in %(term)s, from %(first)s to %(last)s.")
            raise forms.ValidationError(
                text % {"term": term, "first": term.starts, "last": term.ends}
            )
        return date

    def clean(self) -> None:
        data = self.cleaned_data
        first = data.get("first_period") or data.get("last_period")
        last = data.get("last_period") or first
        data.update(first_period=first, last_period=last)
        if first and last and last < first:
            self.add_error("last_period", gettext("The last period is before the first."))
        super().clean()


class VisitForm(LessonForm, ObservationForm):
    expected_count = _build_count_field(_("Students expected"), 0, _MAX_HEAD_COUNT)
    present_count = _build_count_field(_("Students present"), 0, _MAX_HEAD_COUNT)
    advice = forms.CharField(
        label=_("Advice for the teacher"),
        help_text=_("The teacher reads it as soon as you save, without your name or your scores."),
        max_length=MAX_TEXT_LENGTH,
        required=False,
        widget=forms.Textarea({"rows": 5}),
    )
    option = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, visit: Observation, assignment: SchemeAssignment | None) -> None:
        """`assignment` is the source to score, or None for advice only."""
        super().__init__(data, visit, assignment)
        self.visit = visit
        self.initial = {name: getattr(visit, name, None) for name in self.base_fields}
        self.initial["option"] = get_option_key(assignment) if assignment else ""
        latest_date = min(timezone.localdate(), visit.term.ends)
        self.initial["date"] = min(visit.date or latest_date, latest_date)
        self.fields["advice"].disabled = bool(visit.reply)
        self._add_class_field()

    def _add_class_field(self) -> None:
        """Let the observer choose the class of a visit that was assigned without one."""
        visit = self.visit
        if visit.teaching_class:
            if visit.answered is None:
                self.initial["expected_count"] = visit.teaching_class.enrolment
            return
        classes = visit.teacher.classes.filter(term=visit.term, is_confirmed=True)
        if classes := classes.exclude(teachers=visit.rater).select_related("course"):
            self.fields["teaching_class"] = forms.ModelChoiceField(
                classes,
                label=gettext("Class"),
                empty_label="—",
                initial=classes[0] if len(classes) == 1 else None,
            )

    def clean_date(self) -> Any:
        if self.cleaned_data["date"] > timezone.localdate():
            raise forms.ValidationError(gettext("This date is in the future."))
        return super().clean_date()

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("option", "") != self.initial["option"]:
            raise forms.ValidationError(
                gettext("The indicators have just changed. Check your answers.")
            )

    def check_not_empty(self) -> None:
        data = self.cleaned_data
        if data.get("grade"):
            super().check_not_empty()
        if not (self.points or data["advice"]):
            text = gettext(
                "Rate at least one indicator. For a visit without a score, write advice."
            )
            raise forms.ValidationError(text if self.leaves else gettext("Write your advice."))

    def build_record(self) -> VisitRecord:
        data = self.cleaned_data
        teaching_class: TeachingClass | None = data.get("teaching_class", self.visit.teaching_class)
        return VisitRecord(
            teaching_class_id=teaching_class.pk if teaching_class else None,
            points=self.points or None,
            **{name: data[name] for name in self.base_fields if name != "option"},
        )


class ObserverChoiceField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: User) -> str:
        return f"{obj.name} · {obj.username}"


class VisitAssignmentForm(LessonForm):
    field_order = ["rater"]

    rater = ObserverChoiceField(User.objects.none(), label=_("Observer"), empty_label="—")

    def __init__(self, data: Any, visit: Observation) -> None:
        super().__init__(data)
        self.visit = visit
        observers: QuerySet[User] = get_eligible_observers(visit.teacher.college_id)
        self.fields["rater"].queryset = observers.exclude(classes=visit.teaching_class)  # type: ignore[attr-defined]
        self.fields["date"].required = False
        self.fields["date"].help_text = gettext("Leave it blank to let the observer choose.")

    def build_visit(self) -> Observation:
        for name, value in self.cleaned_data.items():
            setattr(self.visit, name, value)
        return self.visit


class AdviceReplyForm(forms.Form):
    reply = forms.CharField(
        label=_("Your reply"),
        help_text=_("The observer, your college and the office can read it."),
        max_length=MAX_TEXT_LENGTH,
        widget=forms.Textarea({"rows": 5}),
    )


class VisitQuotaForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = VisitQuota
        fields = [
            "name",
            "role",
            "is_for_whole_role",
            "visit_count",
            "week_count",
            "is_university_wide",
            "source",
        ]
        labels = {"name": _("Name of the quota")}
        help_texts = {
            "name": _("For example: university leaders."),
            "is_for_whole_role": _("Untick it to choose the people on the next page."),
            "week_count": _(
                "Leave it blank if the number of visits is per term. If it is per week, enter "
                "the number of weeks."
            ),
            "is_university_wide": _("Otherwise they visit only their own college's classes."),
        }
        error_messages = {"name": {"unique": _("This name is already in use.")}}

    def __init__(self, data: Any, quota: VisitQuota) -> None:
        super().__init__(data, instance=quota)
        roles = [(role.value, role.label) for role in VISITOR_ROLES]
        self.fields["role"] = forms.ChoiceField(label=gettext("Role"), choices=[("", "—"), *roles])
        sources = {*SchemeAssignment.objects.values_list("source", flat=True), quota.source}
        sources -= {"", RatingSource.STUDENT, RatingSource.SELF}
        self.fields["source"] = forms.ChoiceField(
            label=gettext("Scores count for"),
            help_text=gettext("A source is listed once a round has a scheme for it."),
            choices=[
                ("", gettext("The source of their role")),
                *((source, get_source_label(source)) for source in sorted(sources)),
            ],
            required=False,
        )


class QuotaMembersForm(forms.Form):
    def __init__(self, data: Any, quota: VisitQuota) -> None:
        super().__init__(data)
        self.fields["members"] = StaffPickerField(quota.name, Role(quota.role))
        self.initial["members"] = [str(pk) for pk in quota.members.values_list("pk", flat=True)]
