"""The form that a student fills in for one class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from core.campus.models import Student, User
from evaluation.calculation.tree import IndicatorNode
from evaluation.models.labels import get_node_name
from evaluation.parsers.responses import is_informative_comment
from surveys.calculation import SurveyResponse, list_scale_values, mask_author
from surveys.models import Survey

MAX_COMMENT_LENGTH = 1000
TEXT_FIELD_PREFIX = "text-"


@dataclass
class SurveyQuestion:
    """What the template needs of a field. With no `scale_values`, it is answered in words."""

    name: str
    label: str
    scale_values: Sequence[str] = ()
    group: str = ""
    is_required: bool = False
    comment_prefix: str = ""
    value: str = ""
    error: str = ""


@dataclass
class QuestionSection:
    """The questions about one teacher or, if `key` is blank, about the class."""

    key: str
    title: str
    scales: list[SurveyQuestion]
    texts: list[SurveyQuestion] = field(default_factory=list)
    can_skip: bool = False
    is_skipped: bool = False


class CommentField(forms.CharField):
    def to_python(self, value: Any) -> str:
        text = (super().to_python(value) or "").replace("\r\n", "\n")
        if len(text) > MAX_COMMENT_LENGTH:
            message = _("This has %(count)s characters. Shorten it to at most %(limit)s.")
            raise forms.ValidationError(message % {"count": len(text), "limit": MAX_COMMENT_LENGTH})
        return text


class QuestionnaireForm(forms.Form):
    """`tree` and `teachers` are None and empty for a feedback survey."""

    def __init__(
        self, data: Any, survey: Survey, tree: IndicatorNode | None, teachers: Sequence[User]
    ) -> None:
        super().__init__(data)
        self.sections = list(_build_sections(survey, tree, teachers))
        for section in self.sections:
            section.is_skipped = section.can_skip and f"skip-{section.key}" in self.data
            for question in section.scales + section.texts:
                question.value = self.data.get(question.name, "")
                if self.is_bound and not section.is_skipped:
                    self.fields[question.name] = _build_field(question)

    def clean(self) -> None:
        for section in self.sections:
            for question in section.scales + section.texts:
                question.error = " ".join(map(str, self.errors.get(question.name, ())))

    def build_response(self, student: Student) -> SurveyResponse:
        answers = self.cleaned_data
        sections = [section for section in self.sections if not section.is_skipped]
        return SurveyResponse(
            ratings={
                section.key: [answers[question.name] for question in section.scales]
                for section in sections
                if section.key
            },
            comments=[
                (
                    section.key,
                    question.comment_prefix + mask_author(text, student.number, student.name),
                )
                for section in sections
                for question in section.texts
                if is_informative_comment(text := answers[question.name])
            ],
            course_answers={
                str(index): value
                for section in sections
                if not section.key
                for index, question in enumerate(section.scales)
                if (value := answers[question.name])
            },
        )


def _build_sections(
    survey: Survey, tree: IndicatorNode | None, teachers: Sequence[User]
) -> Iterator[QuestionSection]:
    paths = [path for path in tree.iter_paths() if not path[-1].children] if tree else []
    for teacher in teachers:
        key = str(teacher.pk)
        scales = [
            SurveyQuestion(
                f"rating-{key}-{index}",
                get_node_name(leaf),
                list_scale_values(leaf.full_marks),
                group=" › ".join(map(get_node_name, groups)),
                is_required=True,
            )
            for index, (*groups, leaf) in enumerate(paths)
        ]
        comment = SurveyQuestion(f"{TEXT_FIELD_PREFIX}{key}", _("Your comments (optional)"))
        texts = [*_build_open_questions(survey, key), comment]
        yield QuestionSection(key, str(teacher), scales, texts, can_skip=len(teachers) > 1)
    scales = [
        SurveyQuestion(f"course-{index}", label, list_scale_values())
        for index, label in enumerate(survey.course_questions)
    ]
    texts = [] if tree else _build_open_questions(survey, "")
    if scales or texts:
        yield QuestionSection("", _("About the course (optional)"), scales, texts)


def _build_open_questions(survey: Survey, key: str) -> list[SurveyQuestion]:
    return [
        SurveyQuestion(f"{TEXT_FIELD_PREFIX}{key}-{index}", label, comment_prefix=f"[{label}] ")
        for index, label in enumerate(survey.open_questions)
    ]


def _build_field(question: SurveyQuestion) -> forms.Field:
    if not question.scale_values:
        return CommentField(required=False)
    return forms.ChoiceField(
        choices=[(value, value) for value in question.scale_values],
        required=question.is_required,
        error_messages={
            "required": _("Choose an answer."),
            "invalid_choice": _("That answer is not on the scale. Choose one of these."),
        },
    )
