"""The filters beside the tables of results."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_filters import CharFilter, ChoiceFilter, ModelChoiceFilter

from core.campus.filters import CollegeFilterSet
from core.campus.models import College, Term
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import Comment, Round
from evaluation.models.comments import IS_HELD, match_flags
from evaluation.queries.word_lists import COMMENT_FLAG_LABELS, get_topic_labels
from grading.calculation.grades import NO_GRADE
from grading.calculation.rule import Rule
from grading.models import PlanStatus, Result
from grading.models.labels import FLAG_LABELS, get_grade_label
from grading.queries.comments import filter_by_college

ANY_FLAG = "any"


class ResultFilterSet(CollegeFilterSet):
    grade = ChoiceFilter(label=_("Grade"), empty_label=_("All grades"))
    flag = ChoiceFilter(
        label=_("For review"),
        empty_label=_("Marked or not"),
        choices=[(ANY_FLAG, _("Marked for review")), *FLAG_LABELS.items()],
        method="filter_flag",
    )
    models = ChoiceFilter(
        label=_("Model reference score"),
        empty_label=_("Hide model columns"),
        choices=[("show", _("Show model columns"))],
        method=lambda results, _name, _value: results,  # it selects columns, not rows
    )

    def __init__(self, *args: Any, rule: Rule, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.filters["grade"].extra["choices"] = [
            (grade, get_grade_label(grade)) for grade in (*rule.grades, *NO_GRADE)
        ]

    def filter_flag(self, results: QuerySet[Result], name: str, flag: str) -> QuerySet[Result]:
        if flag == ANY_FLAG:
            return results.exclude(flags="")
        return results.filter(flags__contains=flag)


class PrintoutFilterSet(CollegeFilterSet):
    college = ModelChoiceFilter(
        queryset=College.objects.all(),
        label=_("College"),
        empty_label=_("Choose a college"),
        null_label=_("No college"),
    )


class YearResultFilterSet(ResultFilterSet):
    models = None


_COMMENT_STATUSES = {
    "unread": (pgettext_lazy("comment", "Unread"), Q(is_read=False)),
    "read": (pgettext_lazy("comment", "Read"), Q(is_read=True)),
    "held": (pgettext_lazy("comment", "Held"), IS_HELD),
    "pending": (_("Not released"), Q(hidden=False, released=False) & ~IS_HELD),
    "released": (_("Released"), Q(hidden=False, released=True)),
    "hidden": (_("Hidden"), Q(hidden=True)),
}


class CommentFilterSet(CollegeFilterSet):
    """Leaves filler out unless the flag or a search asks for it."""

    course = CharFilter(label=_("Course"), method="filter_course")
    teacher = CharFilter(label=_("Teacher"), method="filter_teacher")
    status = ChoiceFilter(
        label=_("Status"),
        empty_label=_("Any status"),
        choices=[(key, label) for key, (label, _condition) in _COMMENT_STATUSES.items()],
        method="filter_status",
    )
    flag = ChoiceFilter(
        label=_("Flags"),
        empty_label=_("All but filler"),
        choices=[
            (str(flag.name).lower(), label)
            for flag, label in COMMENT_FLAG_LABELS.items()
            if flag != CommentFlag.ALLEGATION
        ],
        method="filter_flag",
    )
    topic = ChoiceFilter(label=_("Topics"), empty_label=_("All topics"), method="filter_topic")

    def __init__(self, *args: Any, round_: Round, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._round = round_
        self.filters["topic"].extra["choices"] = list(get_topic_labels().items())
        if "college" in self.filters:
            self.filters["college"].method = "filter_college"
        for name in ("course", "teacher"):  # a select of 3,000 teachers would be unusable
            field = self.form.fields[name]
            field.widget.attrs |= {
                "class": "form-control form-control-sm",
                "placeholder": field.label,
                "size": 10,
            }

    @property
    def selects_withheld(self) -> bool:
        """Whether a filter asks explicitly for held, hidden or flagged comments."""
        return self.get_value("status") in {"held", "hidden"} or bool(self.get_value("flag"))

    def filter_queryset(self, queryset: QuerySet[Comment]) -> QuerySet[Comment]:
        if not (self.get_value("flag") or self.data.get("q")):
            queryset = queryset.exclude(flags=CommentFlag.FILLER.value)
        return super().filter_queryset(queryset)

    def filter_college(
        self, comments: QuerySet[Comment], name: str, college: College
    ) -> QuerySet[Comment]:
        return filter_by_college(self._round, comments, college)

    def filter_course(self, comments: QuerySet[Comment], name: str, text: str) -> QuerySet[Comment]:
        return comments.filter(
            Q(ratings__course__iexact=text) | Q(ratings__course_name__icontains=text)
        )

    def filter_teacher(
        self, comments: QuerySet[Comment], name: str, text: str
    ) -> QuerySet[Comment]:
        return comments.filter(
            Q(ratings__teacher__username__iexact=text) | Q(ratings__teacher__name__icontains=text)
        )

    def filter_status(self, comments: QuerySet[Comment], name: str, key: str) -> QuerySet[Comment]:
        return comments.filter(_COMMENT_STATUSES[key][1])

    def filter_flag(self, comments: QuerySet[Comment], name: str, key: str) -> QuerySet[Comment]:
        return comments.filter(match_flags(CommentFlag[key.upper()]))

    def filter_topic(self, comments: QuerySet[Comment], name: str, key: str) -> QuerySet[Comment]:
        return comments.filter(topics__contains=f" {key} ")


class PlanFilterSet(CollegeFilterSet):
    college_field = "teacher__college"

    term = ModelChoiceFilter(
        "round__term",
        queryset=Term.objects.all(),
        to_field_name="code",
        label=_("Term"),
        empty_label=_("All terms"),
    )
    status = ChoiceFilter(
        label=_("Status"),
        choices=[choice for choice in PlanStatus.choices if choice[0] != PlanStatus.ERASED],
        empty_label=_("Any status"),
    )
