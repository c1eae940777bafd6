"""Simulated students who answer a survey throughout the drill, and retry after any error."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from http.client import HTTPException
from itertools import product
from threading import Event

from django.utils import timezone

from core.campus.models import Course, Enrolment, Student, TeachingClass, Term, User
from surveys.calculation import ResponsePool
from surveys.models import Participation, Survey, SurveyClass
from surveys.services import links, scheduling
from tools.fault_injection.http_client import HttpClient

_STUDENT_COUNT, _CLASS_COUNT = 60, 200
_PAUSE_SECONDS = 0.05
_ACKNOWLEDGEMENTS = ("are submitted", "already submitted")


def open_survey(term_code: str, teacher: User) -> Survey:
    """Open a survey whose students have no email address, so that it adds nothing to the outbox."""
    term = Term.objects.get_or_create_by_code(term_code)
    course = Course.objects.create(code="SURVEY", name="Made-up course")
    classes = TeachingClass.objects.bulk_create(
        TeachingClass(term=term, course=course, name=str(index)) for index in range(_CLASS_COUNT)
    )
    teacher.classes.add(*classes)
    students = Student.objects.bulk_create(
        Student(number=f"R{index:03}") for index in range(_STUDENT_COUNT)
    )
    Enrolment.objects.bulk_create(
        Enrolment(student=student, teaching_class=teaching_class)
        for student, teaching_class in product(students, classes)
    )
    today = timezone.localdate()
    survey = Survey(opens=today, closes=today + timedelta(days=7))
    scheduling.create_draft(survey, term_code, "", None)
    scheduling.open_survey(survey, None)
    survey.refresh_from_db()
    return survey


class SubmissionGenerator:
    def __init__(self, site_url: str, survey: Survey) -> None:
        self.site_url = site_url
        self.links = [url for _number, url in links.issue_survey_links(survey, None)]
        self.paths = [survey_class.get_absolute_url() for survey_class in survey.classes.all()]
        self.acknowledged_comments: list[str] = []
        self.retry_count = 0

    def submit_responses(self, stop_event: Event) -> None:
        """Submit responses, each with a unique comment, until `stop_event` is set."""
        client, signed_in_link = HttpClient(self.site_url), ""
        for index, (link, path) in enumerate(product(self.links, self.paths)):
            comment = f"response {index}"
            while not stop_event.wait(_PAUSE_SECONDS):
                with suppress(OSError, HTTPException):  # caused by an injected fault
                    if link != signed_in_link:
                        client.submit_form(client.fetch_page(link))
                        signed_in_link = link
                    if _submit_response(client, path, comment):
                        self.acknowledged_comments.append(comment)
                        break
                self.retry_count += 1
            else:
                return


def check_submissions(acknowledged_comments: list[str]) -> Iterator[str]:
    """Yield a violation unless each acknowledged response is stored exactly once and whole."""
    stored = Counter[str]()
    done_rows = Participation.objects.filter(is_done=True)
    done_counts = Counter(done_rows.values_list("survey_class", flat=True))
    for pk, responses in SurveyClass.objects.values_list("pk", "responses"):
        pool = ResponsePool(**responses)
        comments = [text for texts in pool.comments.values() for text in texts]
        stored.update(comments)
        if not done_counts[pk] == len(comments) == sum(map(len, pool.ratings.values())):
            yield f"survey class {pk} has unequal numbers of participants, ratings and comments"
    if not acknowledged_comments:
        yield "no response was acknowledged"
    for comment in acknowledged_comments:
        if stored[comment] != 1:
            yield f"{comment} was acknowledged, and is stored {stored[comment]} times"


def _submit_response(client: HttpClient, path: str, comment: str) -> bool:
    """Return whether the site says that the response is stored."""
    page = client.fetch_page(path)
    if page.url.endswith(path):  # otherwise an earlier try was stored, but its reply was lost
        values = dict.fromkeys(page.main.xpath(".//input[@type='radio']/@name"), "4")
        values |= dict.fromkeys(page.main.xpath(".//textarea/@name"), comment)
        page = client.submit_form(page, **values)
    return any(text in page.text for text in _ACKNOWLEDGEMENTS)
