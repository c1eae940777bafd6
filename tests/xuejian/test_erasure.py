from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt, AccessLog
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils import timezone

from core.campus.models import Student
from core.campus.terms import get_term_code
from core.exceptions import ActionNotAllowedError
from core.jobs.attempts import JobFailedError
from core.outbox.models import OptOut
from core.uploads.models import Upload
from evaluation.models import Observation
from evaluation.services.rounds import open_round
from grading.models import ImprovementPlan
from predictor.models import GradebookSnapshot
from tests.predictor.helpers import build_class_rows, build_past_rows
from tests.support.clock import skew_local_clock
from tests.support.helpers import get_text, run_queued_jobs, store_upload, submit_form
from xuejian import tasks
from xuejian.erasure import services
from xuejian.erasure.notices import get_notices

URL = reverse("erasure")


def get_term(terms_ago):
    return get_term_code(timezone.localdate(), terms_ago)


def find_tables_containing(text):
    return {
        model.__name__
        for model in apps.get_models()
        if text.lower() in str(list(model.objects.values_list())).lower()
    }


@pytest.fixture
def gradebooks(office):
    for address in ("old-zed@example.edu", "zed@example.edu"):
        store_upload(office, "students", [["学号", "姓名", "邮箱"], ["zed", "Zed", address]])
    store_upload(office, "gradebook", build_past_rows(), term=get_term(2), course="M1")
    store_upload(office, "gradebook", build_class_rows({"zed": 40}), term=get_term(0), course="M1")


def test_one_student_is_erased_from_every_table(office, gradebooks):
    assert {"Student", "GradebookRow", "Notification", "Upload"} <= find_tables_containing("zed")
    assert "No student has both" in get_text(
        submit_form(office, URL, "erase", number="zed", name="Zoe")
    )
    submit_form(office, URL, "erase", number="zed", name="Zed")
    assert find_tables_containing("zed") == set()
    assert Student.objects.filter(number="m0").exists()


def test_an_opt_out_outlives_erasure(office, gradebooks):
    OptOut.objects.create(student=Student.objects.get(number="zed"), topic="warning")
    submit_form(office, URL, "erase", number="zed", name="Zed")
    assert list(
        OptOut.objects.values_list("student__number", "student__name", "student__email")
    ) == [("zed", "", "")]


def get_stored_terms():
    return sorted(GradebookSnapshot.objects.values_list("teaching_class__term__code", flat=True))


def test_each_expired_term_is_erased_only_when_the_office_confirms_it(users, office, gradebooks):
    older, newer = get_term(2), get_term(0)
    submit_form(office, URL, "keep", years=1)
    assert list(get_notices(users.office)) == []
    with time_machine.travel(timezone.now() + timedelta(days=4 * 365)):
        office.force_login(users.office)
        assert [notice.url for notice in get_notices(users.office)] == [URL]
        office.post(URL, {"erase-term": newer})
        run_queued_jobs()
        assert get_stored_terms() == [older, newer]
        submit_form(office, URL, "erase-term")
        run_queued_jobs()
        assert get_stored_terms() == [newer]


def test_retention_erases_advice_and_finished_plans_but_no_score(users, office):
    for code, text in ((get_term(6), "expired"), (get_term(0), "retained")):
        round_ = open_round(code)
        Observation.objects.create(
            term=round_.term, teacher=users.teacher, rater=users.peer, points={"total": 90},
            advice=f"{text} text", reply=f"{text} text",
        )  # fmt: skip
        for status, measures in (("closed", f"{text} text"), ("active", "")):
            plan = ImprovementPlan.objects.create(
                round=round_, teacher=users.teacher, stored_criteria={}, status=status,
                measures=measures, conclusion=measures,
            )  # fmt: skip
            plan.talks.create(date=round_.term.ends, notes=measures, author=users.office)
    submit_form(office, URL, "keep", years=1)
    submit_form(office, URL, "erase-term")
    run_queued_jobs()
    assert (find_tables_containing("expired text"), list(get_notices(users.office))) == (set(), [])
    assert len(find_tables_containing("retained text")) == 3
    statuses = ImprovementPlan.objects.order_by("pk").values_list("status", flat=True)
    assert list(statuses) == ["erased", "active", "closed", "active"]
    assert [visit.points for visit in Observation.objects.all()] == [{"total": 90}] * 2


def test_a_wrong_local_clock_makes_no_term_expire(users, office, gradebooks):
    submit_form(office, URL, "keep", years=1)
    oldest_term = get_term(2)
    with skew_local_clock(timedelta(days=4 * 365)):
        with pytest.raises(ActionNotAllowedError):
            services.confirm_term_erasure(oldest_term, users.office)
        with pytest.raises(JobFailedError):
            services.erase_term(oldest_term)
    assert GradebookSnapshot.objects.count() == 2


def test_the_services_refuse_anyone_but_the_office(users):
    student = Student.objects.create(number="zed", college=users.science)
    for service, argument in (
        (services.set_retention, 1),
        (services.confirm_term_erasure, get_term(4)),
        (services.erase_student, student),
    ):
        with pytest.raises(PermissionDenied):
            service(argument, users.college)


def test_an_undone_roster_file_does_not_keep_an_erased_students_name(office, gradebooks):
    for upload in Upload.objects.filter(kind="students"):
        page = get_text(office.post(reverse("uploads:undo", args=[upload.pk]), follow=True))
    assert "marks or mail now belong to them: 1." in page
    submit_form(office, URL, "erase", number="zed", name="Zed")
    assert find_tables_containing("zed") == set()


def test_removing_the_rule_stops_a_confirmed_erasure_that_has_not_run(users, office, gradebooks):
    submit_form(office, URL, "keep", years=1)
    with time_machine.travel(timezone.now() + timedelta(days=200)):
        office.force_login(users.office)
        submit_form(office, URL, "erase-term")
        assert "every term is kept" in get_text(submit_form(office, URL, "keep-all"))
        run_queued_jobs(may_fail=True)
    assert GradebookSnapshot.objects.count() == 2
    assert tasks.erase_term.get_jobs().get().has_failed


@pytest.mark.parametrize(
    ("days", "expected"), [(0, [1, 1, 1]), (2, [0, 0, 1]), (183, [0, 0, 1]), (185, [0, 0, 0])]
)
def test_expired_sessions_and_old_sign_in_records_are_purged(users, client, days, expected):
    users.teacher.set_password("a made-up password")
    users.teacher.save()
    client.post("/sign-in/", {"username": "nobody", "password": "wrong"})
    client.post("/sign-in/", {"username": "teacher", "password": "a made-up password"})
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        tasks.purge_sign_in_records()
    assert [model.objects.count() for model in (Session, AccessAttempt, AccessLog)] == expected
