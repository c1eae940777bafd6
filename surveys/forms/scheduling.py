"""The forms in which staff set a survey up."""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.forms import build_term_field
from core.campus.models import Student, TeachingClass, User
from surveys import queries
from surveys.models import Survey

MAX_QUESTIONS, MAX_QUESTION_LENGTH = 10, 200
MAX_DURATION = timedelta(days=366)


class SurveyDateField(forms.DateField):
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if abs(value - timezone.localdate()) > MAX_DURATION:
            raise forms.ValidationError(gettext("Choose a day within a year of today."))


class QuestionListField(forms.CharField):
    """A text area with one question per line, whose value is a list."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea(attrs={"rows": 3}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        questions = list(
            dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines())))
        )
        longest = max(map(len, questions), default=0)
        if len(questions) > MAX_QUESTIONS or longest > MAX_QUESTION_LENGTH:
            text = gettext(
                "Give at most %(count)s questions, of at most %(limit)s characters each."
            )
            raise forms.ValidationError(
                text % {"count": MAX_QUESTIONS, "limit": MAX_QUESTION_LENGTH}
            )
        return questions


class SurveyForm(forms.Form):
    opens = SurveyDateField(label=_("First day"), initial=timezone.localdate)
    closes = SurveyDateField(
        label=_("Last day"), help_text=_("The survey closes by itself at the end of this day.")
    )
    open_questions = QuestionListField(
        label=_("Open questions"), help_text=_("One per line. Students answer in words.")
    )
    course_questions = QuestionListField(
        label=_("Course questions"),
        help_text=_("One per line. Each is asked once per class, from 1 to 5, and is not scored."),
    )

    def fill_survey(self, survey: Survey) -> Survey:
        for name in SurveyForm.base_fields:
            setattr(survey, name, self.cleaned_data[name])
        return survey


class NewSurveyForm(SurveyForm):
    round_name = forms.CharField(
        label=_("Round"),
        help_text=_("Leave it blank for the term's main round."),
        max_length=100,
        required=False,
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["term"] = build_term_field()
        self.order_fields(["term", "round_name"])


class FeedbackForm(SurveyForm):
    def __init__(self, data: Any, teacher: User) -> None:
        initial = {
            "closes": timezone.localdate() + timedelta(days=7),
            "open_questions": [
                gettext("What helps you most to learn in this course?"),
                gettext("What should change in the rest of the term?"),
            ],
            "course_questions": [gettext("I can follow the pace of the course.")],
        }
        super().__init__(data, initial=initial)
        classes = TeachingClass.objects.filter(
            teachers=teacher, term__ends__gte=timezone.localdate()
        )
        self.fields["teaching_class"] = forms.ModelChoiceField(
            classes.select_related("course"), label=_("Class"), empty_label=None
        )
        self.order_fields(["teaching_class"])

    def clean(self) -> None:
        if (
            self.cleaned_data.get("open_questions")
            == self.cleaned_data.get("course_questions")
            == []
        ):
            raise forms.ValidationError(gettext("Give at least one question."))


class SurveyExtensionForm(forms.Form):
    closes = SurveyDateField(label=_("New last day"))


class SlipSelectionForm(forms.Form):
    number = forms.CharField(label=_("Or one student number"), required=False)
    without_email = forms.BooleanField(
        label=_("Only students with no email address"), required=False
    )

    def __init__(self, data: Any, survey: Survey) -> None:
        super().__init__(data)
        self.students = queries.get_unfinished_students(survey)
        cohorts = (
            self.students.exclude(cohort="").order_by("cohort").values_list("cohort", "cohort")
        )
        self.fields["cohort"] = forms.ChoiceField(
            label=_("Home class"), choices=[("", _("All")), *cohorts.distinct()], required=False
        )
        self.order_fields(["cohort"])

    def select_students(self) -> list[Student]:
        condition = Q(email="") if self.cleaned_data["without_email"] else Q()
        if number := self.cleaned_data["number"]:
            condition = Q(number__iexact=number)
        elif cohort := self.cleaned_data["cohort"]:
            condition &= Q(cohort=cohort)
        return list(self.students.filter(condition).order_by("cohort", "number"))
