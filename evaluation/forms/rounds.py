"""Forms on the Schemes and Observations tabs of a round."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.campus.models import Course, Role
from evaluation.forms.staff_picker import StaffPickerField
from evaluation.models import (
    GRADE_CHOICES,
    ClassRatings,
    RatingSource,
    SchemeAssignment,
    SchemeVersion,
)
from evaluation.permissions import RATER_ROLES
from evaluation.queries.sources import get_source_choices


class SchemeAssignmentForm(forms.Form):
    source = forms.ChoiceField(
        label=_("Rated by"),
        help_text=_("To add a source, name it in the round's rule."),
        choices=get_source_choices,
    )

    def __init__(self, data: Any, source: str) -> None:
        super().__init__(data, initial={"source": source})
        course_types = {*Course.objects.values_list("kind", flat=True).order_by().distinct()}
        course_types.update(SchemeAssignment.objects.values_list("course_type", flat=True))
        course_types.update(ClassRatings.objects.values_list("course_type", flat=True).distinct())
        self.fields["course_type"] = forms.ChoiceField(
            label=_("Course type"),
            help_text=_("For students only. The types come from the roster of classes."),
            choices=[
                ("", _("Any type")),
                *((course_type, course_type) for course_type in sorted(course_types - {""})),
            ],
            required=False,
        )
        self.fields["version"] = forms.ModelChoiceField(
            SchemeVersion.objects.filter_latest(), label=_("Scheme"), empty_label="—"
        )


class ObservationRequestForm(forms.Form):
    def __init__(self, data: Any, source: RatingSource) -> None:
        super().__init__(data)
        self.fields["raters"] = StaffPickerField(source.label, RATER_ROLES[source])
        self.fields["teachers"] = StaffPickerField(_("Teachers"), Role.TEACHER)


class SupervisorGradeForm(forms.Form):
    teachers = StaffPickerField(_("Teachers"), Role.TEACHER)
    grade = forms.ChoiceField(
        label=_("Supervisor's grade"), choices=[("", "—"), *GRADE_CHOICES.items()]
    )
