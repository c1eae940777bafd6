"""Reading stored start-of-term forecasts."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from core.campus.models import Enrolment, Student, TeachingClass, Term, User
from predictor.models import TermForecast
from predictor.models.gradebooks import format_probability

HIGH_RISK_PROBABILITY = 0.25
"""From this probability of a more severe warning, the home page counts a student."""


class TermCourseForecast(NamedTuple):
    """An entry of `TermForecast.courses`. The marks are None for a pass-or-fail course."""

    class_id: int
    credits: float
    predicted: float | None
    low: float | None
    high: float | None
    fail_probability: float

    @property
    def fail_probability_text(self) -> str:
        return format_probability(self.fail_probability)


class StudentTermForecast(NamedTuple):
    forecast: TermForecast
    courses: list[tuple[TeachingClass, TermCourseForecast]]
    """The most likely failure first."""
    levels: list[tuple[str, str]]
    """The label of each level, and the formatted probability of it or a more severe one."""


def list_terms_to_forecast() -> list[Term]:
    """Return the terms with enrolments that have not ended, or else the latest with enrolments."""
    enrolments = Enrolment.objects.filter(teaching_class__term=OuterRef("pk"))
    terms = list(Term.objects.filter(Exists(enrolments)))
    return [term for term in terms if term.ends >= timezone.localdate()] or terms[:1]


def list_forecast_terms() -> list[Term]:
    """Return the terms that have forecasts: the running one first, then the latest first."""
    terms = Term.objects.filter(Exists(TermForecast.objects.filter(term=OuterRef("pk"))))
    return sorted(terms, key=lambda term: not term.includes_today)


def list_term_forecasts(user: User) -> QuerySet[TermForecast]:
    """Return the forecasts of the students whom `user` may see, the highest risk first."""
    forecasts = TermForecast.objects.order_by("-worsening_probability", "student_id")
    return (
        forecasts
        if user.is_office
        else forecasts.filter(student__in=Student.objects.visible_to(user))
    )


def count_high_risk_students(user: User) -> int:
    """Count the running term's students who are likely to reach a more severe warning level."""
    today = timezone.localdate()
    running = Term.objects.filter(starts__lte=today, ends__gte=today)
    forecasts = list_term_forecasts(user).filter(term__in=running)
    return forecasts.filter(worsening_probability__gte=HIGH_RISK_PROBABILITY).count()


def get_class_term_forecasts(teaching_class: TeachingClass) -> dict[int, TermCourseForecast]:
    """Return the forecast of each enrolled student who has one for the class, by student id."""
    forecasts = TermForecast.objects.filter(
        term=teaching_class.term_id, student__in=teaching_class.enrolments.values("student")
    )
    return {
        student_id: TermCourseForecast(*course)
        for student_id, courses in forecasts.values_list("student", "courses")
        for course in courses
        if course[0] == teaching_class.pk
    }


def get_student_term_forecast(student: Student) -> StudentTermForecast | None:
    """Return the student's forecast for the first term that has not ended."""
    forecasts = TermForecast.objects.filter(student=student).select_related("term")
    forecasts = forecasts.filter(term__ends__gte=timezone.localdate())
    if not (forecast := forecasts.order_by("term__code").first()):
        return None
    courses = [TermCourseForecast(*course) for course in forecast.courses]
    courses.sort(key=lambda course: -course.fail_probability)
    classes = TeachingClass.objects.select_related("course").in_bulk(
        [course.class_id for course in courses]
    )
    return StudentTermForecast(
        forecast,
        [(classes[course.class_id], course) for course in courses if course.class_id in classes],
        [(label, format_probability(value)) for label, value in forecast.labelled_probabilities],
    )
