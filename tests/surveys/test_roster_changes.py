"""An open survey crossed with roster changes, undo, publication and erasure."""

import pytest
from django.urls import reverse
from django.utils import timezone

from core.campus.models import AuditEvent, Enrolment, Role, RoleGrant, Student, User
from core.campus.terms import get_term_code
from core.exceptions import ActionNotAllowedError
from core.uploads.models import Upload
from core.uploads.services import undo_upload
from evaluation.models import ClassRatings, Round
from evaluation.services.rounds import open_round
from roster.services import merging
from surveys.models import FeedbackAllegation, Participation, SurveyState
from surveys.services import closing
from surveys.services.allegations import rescreen_feedback
from tests.support.helpers import get_text, run_queued_jobs, upload_file
from tests.support.ratings import LEAVES, TERM, make_responses, publish_round, upload_ratings
from tests.surveys.helpers import (
    build_answers,
    close_survey,
    create_class,
    open_survey,
    submit_answers,
)
from xuejian.erasure import services as erasure


def list_participants():
    return sorted(Participation.objects.values_list("student__number", flat=True))


def upload_enrolments(office, *indexes):
    rows = [[f"S{index:04}", "K1", "1"] for index in indexes]
    return upload_file(office, "enrolments", [["学号", "课程代码", "教学班"], *rows], term=TERM)


def test_questionnaires_follow_a_students_status_and_its_undo(users, office, survey):
    submit_answers(0, build_answers(users.teacher))
    rows = [[number, f"示例{number}", "休学"] for number in ("S0000", "S0001")]
    upload = upload_file(office, "students", [["学号", "姓名", "学籍状态"], *rows])
    assert list_participants() == ["S0000", "S0002", "S0003", "S0004", "S0005"]
    undo_upload(upload, users.office)
    assert len(list_participants()) == 6
    assert Participation.objects.get(is_done=True).student.number == "S0000"


def test_a_merged_student_has_no_second_response(users, survey):
    submit_answers(0, build_answers(users.teacher))
    source, target = (Student.objects.get(number=number) for number in ("S0000", "S0001"))
    merging.merge_students(source, target, users.office)
    assert "already submitted" in get_text(submit_answers(1, build_answers(users.teacher)))


@pytest.mark.parametrize("is_merged_first", [True, False])
def test_a_student_who_rated_two_records_of_a_teacher_counts_once(users, is_merged_first):
    duplicate = User.objects.create(username="duplicate")
    create_class("K1", [users.teacher, duplicate], student_count=2)
    survey = open_survey()
    submit_answers(0, build_answers(users.teacher, 4) | build_answers(duplicate, 5))
    steps = [
        lambda: close_survey(survey),
        lambda: merging.merge_staff(duplicate, users.teacher, users.office),
    ]
    for step in reversed(steps) if is_merged_first else steps:
        step()
    assert [row.response_count for row in ClassRatings.objects.filter_current()] == [1]


def test_a_class_that_lost_its_teacher_accepts_no_empty_response(users, teaching_class, survey):
    teaching_class.teachers.clear()
    assert "no teacher on record" in get_text(submit_answers(0, build_answers(users.teacher)))
    teaching_class.teachers.add(users.other_teacher)
    assert "1 of 1 submitted" in get_text(submit_answers(0, build_answers(users.other_teacher)))


def test_a_class_whose_enrolments_are_undone_gets_no_size_of_zero(users, office):
    teaching_class = create_class("K1", [users.teacher], student_count=0)
    upload = upload_enrolments(office, 0, 1)
    survey = open_survey()
    undo_upload(upload, users.office)
    close_survey(survey)
    teaching_class.refresh_from_db()
    assert (list_participants(), teaching_class.enrolment) == ([], None)


def test_a_round_is_first_published_only_after_its_survey_closes(users, office, survey):
    upload_ratings(office, make_responses("teacher", [[4] * len(LEAVES)] * 6))
    with pytest.raises(ActionNotAllowedError, match="survey is not closed"):
        publish_round(survey.round, users.office)
    assert "not published yet" not in get_text(office.get("/"))
    close_survey(survey)
    assert "not published yet" in get_text(office.get("/"))
    publish_round(survey.round, users.office)
    assert survey.round.result_versions.get().published


def test_an_interrupted_closing_stores_each_class_once(users, teaching_class, monkeypatch):
    create_class("K2", [users.teacher], student_count=1)
    survey = open_survey(course_questions=["The textbook helps"])
    for code in ("K1", "K2"):
        submit_answers(0, build_answers(users.teacher) | {"course-0": 3}, code)
    closing.begin_closing(survey, None)

    def interrupt_closing():
        raise InterruptedError

    monkeypatch.setattr(closing, "MAX_CHUNK_LENGTH", 1)
    monkeypatch.setattr(closing, "yield_write_lock", interrupt_closing)
    with pytest.raises(InterruptedError):
        closing.store_responses(survey.pk)
    assert ClassRatings.objects.count() == 1
    close_survey(survey)
    assert survey.state == SurveyState.CLOSED
    stored = ClassRatings.objects.values_list("course", "response_count")
    assert sorted(stored) == [("K1", 1), ("K2", 1)]
    pools = list(survey.classes.values_list("responses", flat=True))
    assert pools == [{"course_answers": {"0": ["3"]}}] * 2


def test_erasure_leaves_no_enrolment_in_undo_data(users, office, survey, monkeypatch):
    upload = upload_enrolments(office, 2, 3, 4, 5, 6)
    erasure.erase_student(Student.objects.get(number="S0000"), users.office)
    upload.refresh_from_db()
    kept_pk = Student.objects.get(number="S0001").pk
    assert [student_pk for _class_pk, student_pk in upload.undo_data["dropped"]] == [kept_pk]

    monkeypatch.setattr(erasure, "get_expired_terms", lambda: [TERM])
    erasure.erase_term(TERM)
    assert not any(Upload.objects.get(pk=upload.pk).undo_data.values())
    undo_upload(upload, users.office)
    assert (Enrolment.objects.count(), list_participants()) == (0, [])


def test_a_round_is_deleted_only_while_it_is_empty(office, survey):
    rated = upload_ratings(
        office, make_responses("teacher", [5] * 5), term=get_term_code(timezone.localdate(), 1)
    )
    empty = open_round(survey.round.term.code, "Mistake")
    for round_ in (survey.round, rated, empty):
        office.post(reverse("grading:delete-round", args=[round_.pk]))
    assert set(Round.objects.all()) == {survey.round, rated}
    assert rated.result_versions.count() == 1
    assert AuditEvent.objects.filter(action__icontains="empty round").count() == 1


def test_a_merge_after_closing_keeps_the_responses_of_different_students(
    users, teaching_class, survey
):
    duplicate = User.objects.create(username="duplicate")
    submit_answers(0, build_answers(users.teacher))
    teaching_class.teachers.set([duplicate])
    submit_answers(1, build_answers(duplicate))
    close_survey(survey)
    merging.merge_staff(duplicate, users.teacher, users.office)
    assert [row.response_count for row in ClassRatings.objects.filter_current()] == [1, 1]


def test_a_round_whose_only_upload_was_undone_can_be_deleted(office, users):
    round_ = open_round(TERM)
    upload_ratings(office, make_responses("teacher", [5] * 5))
    undo_upload(Upload.objects.get(), users.office)
    run_queued_jobs()
    url = reverse("grading:delete-round", args=[round_.pk])
    assert url in office.get(reverse("grading:results", args=[round_.pk])).text
    office.post(url)
    assert not Round.objects.exists()
    assert upload_ratings(office, make_responses("teacher", [5] * 5)).result_versions.exists()


def test_an_unscored_allegation_is_about_the_rated_teacher_only(
    users, office, teaching_class, create_client
):
    header = ["教师工号", "课程代码", "教学班", "参评人数", *LEAVES]
    upload_file(office, "ratings", [header, ["teacher", "K1", "1", 30, *[4.5] * 10]], term=TERM)
    survey = open_survey()
    submit_answers(0, build_answers(users.teacher, comment="他收了红包才给高分"))
    close_survey(survey)
    teaching_class.teachers.set([users.other_teacher])
    [allegation] = office.get(reverse("surveys:allegations")).context["table"].data
    assert "Allegation about Teacher" in get_text(office.get(allegation.get_absolute_url()))
    RoleGrant.objects.create(user=users.teacher, role=Role.OFFICE)
    accused = create_client(User.objects.get(username="teacher"))
    assert accused.get(allegation.get_absolute_url()).status_code == 404
    assert "Allegations with no outcome" not in get_text(accused.get("/"))

    FeedbackAllegation.objects.all().delete()
    rescreen_feedback()
    assert FeedbackAllegation.objects.get().text == allegation.text
