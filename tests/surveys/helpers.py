"""Made-up classes and students, and what they do in a survey."""

from datetime import timedelta

from django.utils import timezone

from core.campus.models import Course, Enrolment, Student, TeachingClass, Term
from surveys.models import Survey, SurveyClass
from surveys.services import scheduling
from tests.support.helpers import run_queued_jobs
from tests.support.ratings import LEAVES, TERM
from tests.support.users import create_student_client


def create_class(code, teachers, student_count, **student_fields):
    course = Course.objects.create(code=code, name=f"Course {code}", college=teachers[0].college)
    term = Term.objects.get_or_create_by_code(TERM)
    teaching_class = TeachingClass.objects.create(term=term, course=course, name="1")
    teaching_class.teachers.set(teachers)
    numbers = [f"S{index:04}" for index in range(student_count)]
    Student.objects.bulk_create(
        (
            Student(
                number=number,
                name=f"示例{number}",
                email=f"{number.lower()}@example.edu",
                college=course.college,
                **student_fields,
            )
            for number in numbers
        ),
        ignore_conflicts=True,
    )
    Enrolment.objects.bulk_create(
        Enrolment(student=student, teaching_class=teaching_class)
        for student in Student.objects.filter(number__in=numbers)
    )
    return teaching_class


def build_survey(**questions):
    today = timezone.localdate()
    return Survey(opens=today, closes=today + timedelta(days=7), **questions)


def open_survey(**questions):
    survey = build_survey(**questions)
    scheduling.create_draft(survey, TERM, "", None)
    scheduling.open_survey(survey, None)
    run_queued_jobs()
    survey.refresh_from_db()
    return survey


def close_survey(survey):
    scheduling.close_survey(survey, None)
    run_queued_jobs()
    survey.refresh_from_db()


def build_answers(teacher, values=4, comment=""):
    """Return the form data about `teacher`. `values` is one number, or one for each indicator."""
    values = values if isinstance(values, list) else [values] * len(LEAVES)
    ratings = {f"rating-{teacher.pk}-{index}": value for index, value in enumerate(values)}
    return ratings | {f"text-{teacher.pk}": comment}


def get_student_client(index):
    return create_student_client(Student.objects.get(number=f"S{index:04}"))


def get_form_url(code="K1"):
    return SurveyClass.objects.get(teaching_class__course__code=code).get_absolute_url()


def submit_answers(index, data, code="K1"):
    return get_student_client(index).post(get_form_url(code), data, follow=True)
