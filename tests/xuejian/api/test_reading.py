"""What each role reads through the API, and a seeded run of schemathesis."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.specs.openapi.checks import positive_data_acceptance

from core.accounts import api_tokens
from core.campus.models import Course, Enrolment, Role, Student, TeachingClass, User
from evaluation.calculation import tree
from evaluation.models import Round
from evaluation.parsers.schemes import Indicator
from evaluation.services import schemes
from grading.models import Result
from grading.services import years
from predictor.models import CreditWarning, GradebookRow, TermForecast
from surveys.models import Participation, Survey
from surveys.services import scheduling
from tests.grading.helpers import build_grade_fields
from tests.predictor.helpers import build_class_rows, build_past_rows
from tests.support.api import ApiClient, get_error
from tests.support.helpers import run_queued_jobs, submit_form, upload_file
from tests.support.ratings import publish_round
from tests.support.sample_data import CURRENT_TERM, PREVIOUS_TERM
from tests.support.users import create_client, create_users

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def sample(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        sample = SimpleNamespace(users=create_users())
        create_results(sample)
        create_forecasts_and_survey(sample)
        create_credit_warning(sample)
        create_term_forecast(sample)
        yield sample
        transaction.set_rollback(True)


def create_results(sample):
    """Score seven teachers of Science in two terms, and publish the earlier term."""
    teachers = ["teacher", *(f"T{index}" for index in range(6))]
    rows = [
        [teacher, "M1", f"{index}班", 5, 3 + (response + index) % 3, 2 + response * index % 4]
        for index, teacher in enumerate(teachers)
        for response in range(10)
    ]
    rows.insert(0, ["工号", "课程名称", "教学班", "Q1", "Q2", "Q3"])
    indicators = [Indicator(name, (name,), 1) for name in rows[0][3:]]
    scheme = schemes.create_scheme(replace(tree.build_tree(indicators), name="Made-up"))
    User.objects.bulk_create(
        User(username=number, name="Made-up", college=sample.users.science)
        for number in teachers[1:]
    )
    office = create_client(sample.users.office)
    for term in (PREVIOUS_TERM, CURRENT_TERM):
        upload_file(office, "ratings", rows, term=term, scheme=scheme.pk)
    sample.draft, published = Round.objects.all()
    publish_round(published, sample.users.office)


def create_forecasts_and_survey(sample):
    users, teacher = sample.users, create_client(sample.users.teacher)
    Course.objects.create(code="F1", college=users.science)
    sample.student = Student.objects.create(
        number="low", college=users.science, counsellor=users.counsellor
    )
    upload_file(teacher, "gradebook", build_past_rows(), term=PREVIOUS_TERM, course="F1")
    rows = build_class_rows({"low": 40}, 2)
    sample.upload = upload_file(teacher, "gradebook", rows, term=CURRENT_TERM, course="F1")
    sample.teaching_class = TeachingClass.objects.get(course__code="F1", term__code=CURRENT_TERM)
    Enrolment.objects.get_or_create(student=sample.student, teaching_class=sample.teaching_class)
    survey = Survey(opens=timezone.localdate(), closes=timezone.localdate())
    scheduling.create_draft(survey, CURRENT_TERM, "", None)
    scheduling.open_survey(survey, None)
    run_queued_jobs()


def create_credit_warning(sample):
    figures = {"student": sample.student, "earned_credits": 20, "failed_credits": 12, "severity": 1}
    CreditWarning.objects.create(term=CURRENT_TERM, level="red", **figures)
    CreditWarning.objects.create(term=PREVIOUS_TERM, level="yellow", status="confirmed", **figures)


def create_term_forecast(sample):
    TermForecast.objects.create(
        student=sample.student,
        term=sample.teaching_class.term,
        has_history=True,
        expected_failed_credits=1.5,
        warning_probability=0.25,
        worsening_probability=0.125,
        level_probabilities=[],
        courses=[[sample.teaching_class.pk, 3, 61, 50, 72, 0.5]],
    )


def list_teacher_ids(user, term, **query):
    return [
        item["teacher_id"] for item in ApiClient(user).fetch_items("results", term=term, **query)
    ]


@pytest.mark.parametrize("term", [PREVIOUS_TERM, CURRENT_TERM])
def test_results_equal_the_export_on_every_page(sample, command, term):
    def parse_cell(text):
        return float(text) if text.replace(".", "").isdigit() else text or None

    rows = command.read_table("export", "results", "--term", term)
    expected = [{name: parse_cell(text) for name, text in row.items()} for row in rows]
    api = ApiClient(sample.users.office)
    assert api.get("/api/v1/results", {"term": term}).json() == {"count": 7, "items": expected}
    page = api.get("/api/v1/results", {"term": term, "limit": 2, "offset": 3}).json()
    assert page == {"count": 7, "items": expected[3:5]}


def test_a_draft_reaches_only_those_who_manage_it(sample):
    users = sample.users
    response = ApiClient(users.college).get("/api/v1/results", {"term": CURRENT_TERM})
    assert (response.json()["count"], response["Result-Stage"]) == (7, "draft")
    assert list_teacher_ids(users.office, CURRENT_TERM, published=True) == []
    assert list_teacher_ids(users.other_college, CURRENT_TERM) == []
    assert list_teacher_ids(users.teacher, CURRENT_TERM) == []
    assert list_teacher_ids(users.teacher, PREVIOUS_TERM) == ["teacher"]
    assert list_teacher_ids(users.other_teacher, PREVIOUS_TERM) == []


def test_a_member_of_the_office_does_not_get_their_own_draft(sample):
    teacher = User.objects.get(username="T0")
    teacher.set_roles([Role.TEACHER, Role.OFFICE])
    published, draft = (list_teacher_ids(teacher, term) for term in (PREVIOUS_TERM, CURRENT_TERM))
    assert set(published) - set(draft) == {"T0"}


def test_a_teacher_gets_no_figure_that_their_report_withholds(sample):
    def fetch_figures():
        [item] = ApiClient(sample.users.teacher).fetch_items("results", term=PREVIOUS_TERM)
        return item["steady_score"], item["rank"]

    result = Result.objects.filter_owned_by(sample.users.teacher).get()
    assert fetch_figures() == (round(result.steady_score, 2), None)  # it is ranked by college
    result.version.stored_rule["group"] = "university"
    result.version.save()
    assert fetch_figures() == (round(result.steady_score, 2), result.rank)
    for statistics in result.version.group_statistics.values():
        statistics["size"] = 3
    result.version.save()
    assert fetch_figures() == (None, None)


def test_a_year_has_its_rules_grade_names_and_reaches_a_teacher_once_published(sample):
    users, academic_year = sample.users, PREVIOUS_TERM[:-2]

    def fetch_grades(user):
        items = ApiClient(user).fetch_items("yearly-results", year=academic_year)
        return {item["teacher_id"]: item["grade"] for item in items}

    year = years.open_year(academic_year, users.office)
    grade_fields = build_grade_fields(("甲等", 1), ("乙等",))
    submit_form(
        create_client(users.office), reverse("grading:year-rule", args=[year.pk]), **grade_fields
    )
    run_queued_jobs()
    assert list(fetch_grades(users.college).values()) == ["甲等"] * 7
    assert fetch_grades(users.teacher) == fetch_grades(users.other_college) == {}
    publish_round(year, users.office)
    assert fetch_grades(users.teacher) == {"teacher": "甲等"}


def test_an_outdated_draft_and_an_unknown_or_ambiguous_round_are_errors(sample):
    def fetch_error(term):
        return get_error(ApiClient(sample.users.office).get("/api/v1/results", {"term": term}))

    assert fetch_error("2001-2002-1") == (404, "not_found")
    Round.objects.get(pk=sample.draft.pk).increment_revision()
    assert fetch_error(CURRENT_TERM) == (409, "results_outdated")
    Round.objects.filter(pk=sample.draft.pk).update(name="Midterm")
    Round.objects.create(term=sample.draft.term, name="Final")
    assert fetch_error(CURRENT_TERM) == (409, "ambiguous_round")


def test_participation_gives_counts_only(sample):
    def fetch_items(**query):
        return ApiClient(sample.users.counsellor).fetch_items(
            "participation", term=CURRENT_TERM, **query
        )

    assert fetch_items(unfinished=True) == [{"student_id": "low", "due": 1, "done": 0}]
    Participation.objects.update(is_done=True)
    assert fetch_items(student_id="low") == [{"student_id": "low", "due": 1, "done": 1}]
    assert fetch_items(unfinished=True) == fetch_items(student_id="quiet") == []


def test_forecasts_are_those_of_the_latest_gradebook(sample):
    row = GradebookRow.objects.in_latest_snapshots().get(student=sample.student)
    expected = {
        "student_id": "low",
        "course": "F1",
        "class_name": "",
        "full_marks": 100,
        "predicted": row.predicted_points,
        "low": row.low_points,
        "high": row.high_points,
        "fail_probability": row.fail_probability,
        "risk_rank": row.risk_rank,
        "alert": "warning",
        "is_pending": False,
        "is_from_other_courses": False,
    }
    teacher, counsellor = ApiClient(sample.users.teacher), ApiClient(sample.users.counsellor)
    assert teacher.fetch_items("forecasts", term=CURRENT_TERM, alert="warning") == [expected]
    assert counsellor.fetch_items("forecasts", term=CURRENT_TERM) == [expected]
    assert teacher.fetch_items("forecasts", term=CURRENT_TERM, course="M1") == []


def test_credit_warnings_are_those_in_force_unless_a_status_is_given(sample):
    api = ApiClient(sample.users.counsellor)
    [item] = api.fetch_items("credit-warnings")
    assert (item["student_id"], item["level"], item["failed_credits"]) == ("low", "yellow", 12)
    assert [item["level"] for item in api.fetch_items("credit-warnings", status="proposed")] == [
        "red"
    ]
    assert api.fetch_items("credit-warnings", term=CURRENT_TERM) == []


def test_term_forecasts_name_their_courses(sample):
    course = {"course": "F1", "credits": 3, "predicted": 61, "low": 50, "high": 72}
    assert ApiClient(sample.users.college).fetch_items("term-forecasts", term=CURRENT_TERM) == [
        {
            "student_id": "low",
            "current_level": "",
            "expected_failed_credits": 1.5,
            "warning_probability": 0.25,
            "worsening_probability": 0.125,
            "courses": [course | {"fail_probability": 0.5}],
        }
    ]


@pytest.mark.parametrize(
    "path", ["participation", "forecasts", "term-forecasts", "credit-warnings"]
)
def test_students_reach_no_other_college_or_counsellor(sample, path):
    Student.objects.create(
        number="arts", college=sample.users.arts, counsellor=sample.users.other_counsellor
    )
    query = {} if path == "credit-warnings" else {"term": CURRENT_TERM}
    assert ApiClient(sample.users.office).fetch_items(path, **query)
    for user in (sample.users.other_college, sample.users.other_counsellor):
        assert ApiClient(user).fetch_items(path, **query) == []


def test_djangos_own_errors_have_codes(sample):
    api = ApiClient(sample.users.office)
    assert get_error(api.get("/api/v1/nothing")) == (404, "not_found")
    assert get_error(api.delete("/api/v1/results")) == (405, "method_not_allowed")
    assert get_error(api.get("/api/v1/results", {"term": "\0"})) == (400, "bad_request")
    assert list(api.get("/api/v1/results", {"limit": 0}).json()["fields"]) == ["limit", "term"]


def test_a_misspelt_filter_is_refused(sample):
    api = ApiClient(sample.users.office)
    for path, name in (("results", "publshed"), ("participation", "unfinshed")):
        response = api.get(f"/api/v1/{path}", {"term": CURRENT_TERM, name: "true"})
        assert get_error(response) == (422, "invalid_parameters")
        assert list(response.json()["fields"]) == [name]


def test_schemathesis_finds_no_fault(sample, monkeypatch, request):
    monkeypatch.setattr(api_tokens, "MAX_REQUESTS_PER_MINUTE", 100_000)
    for signal in (request_started, request_finished):  # they would end the test's transaction
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    headers = {"Authorization": f"Bearer {ApiClient(sample.users.office).token}"}
    headers["Accept-Encoding"] = "identity"  # the in-process transport does not decompress
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    stored_values = {"term": CURRENT_TERM, "kind": "staff", "upload_id": sample.upload.pk}
    statuses = set()

    def fuzz_operation(operation):
        @settings(max_examples=15, suppress_health_check=list(HealthCheck))
        @given(
            operation.as_strategy()
            | operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE),
            strategies.booleans(),
        )
        def check_case(case, uses_stored_values):
            if uses_stored_values and case.meta.generation.mode.is_positive:
                for parameters in (case.query, case.path_parameters):
                    parameters.update(
                        (name, stored_values[name]) for name in parameters.keys() & stored_values
                    )
            with transaction.atomic():
                # Which options are valid depends on the file and the importer, not on the schema.
                excluded = [positive_data_acceptance] if case.method == "POST" else []
                response = case.call_and_validate(headers=headers, excluded_checks=excluded)
                transaction.set_rollback(True)
            statuses.add(response.status_code)

        check_case()

    for result in schema.get_all_operations():
        fuzz_operation(result.ok())
    assert statuses >= {200, 202, 404, 422}
