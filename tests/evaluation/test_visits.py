from datetime import date
from importlib import import_module

import pytest
import time_machine
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.urls import reverse
from django.utils import timezone
from lxml import html

from core.campus.models import AuditEvent, Term, User
from core.campus.terms import get_term_code
from core.exceptions import ActionNotAllowedError
from core.outbox.models import Notification
from evaluation import tasks
from evaluation.models import Observation, Round, VisitQuota
from evaluation.queries.visit_progress import get_managed_progress, get_visit_summary
from evaluation.services import rounds, scheme_assignments, schemes
from evaluation.services.observations import withdraw_observation
from evaluation.services.visits import VisitRecord, save_reply, save_visit
from roster.services.merging import merge_staff
from tests.evaluation.factories import (
    TERM,
    build_url,
    create_class,
    create_rated_round,
    get_form_data,
    get_notice_texts,
    get_score,
    get_upload_text,
    mark_published,
    undo_upload,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    upload_file,
)
from tests.support.ratings import apply_rule

DAY = date(2026, 10, 12)
HEADERS = ["听课人", "教师工号", "课程名称", "教学班", "听课日期", "节次", "教室"]


@pytest.fixture
def teaching_class(users):
    return create_class(users.teacher)


@pytest.fixture
def url(users, teaching_class):
    return build_url("new-visit", teaching_class.pk, users.teacher.pk)


@pytest.fixture
def supervisor(users, create_client):
    return create_client(users.supervisor)


def assign_total_scheme(round_, source, users):
    version = schemes.get_total_scheme().latest
    return scheme_assignments.assign_scheme(round_, source, version, users.office)


@pytest.fixture
def round_(users):
    """Students gave 72, and count half. Supervisors give a bare total."""
    round_ = create_rated_round()
    assign_total_scheme(round_, "supervisor", users)
    apply_rule(round_, source_weights={"student": 0.5, "supervisor": 0.5})
    return round_


def build_visit_data(client, url, total=None, **values):
    page = html.fromstring(client.get(url).text)
    names = page.xpath("//input[starts-with(@name, 'leaf-')]/@name") if total else []
    return get_form_data(client, url) | {"date": DAY} | dict.fromkeys(names, total) | values


def log_visit(client, url, total=None, **values):
    response = client.post(url, build_visit_data(client, url, total, **values), follow=True)
    run_queued_jobs()
    return get_text(response)


def create_visit(rater, teacher, day=DAY, **values):
    term = Term.objects.get_or_create_by_code(TERM)
    values = {"answered": timezone.now(), "advice": "Slow down."} | values
    return Observation.objects.create(term=term, rater=rater, teacher=teacher, date=day, **values)


def test_each_visit_gives_one_score_and_advice_gives_none(supervisor, office, round_, url):
    log_visit(supervisor, url, 90, first_period=1, last_period=2, room="A1", present_count=38)
    log_visit(supervisor, url, 70, first_period=3)
    log_visit(supervisor, url, date="2026-10-13", advice="Face the class.")
    assert get_score(round_) == 76  # 72 and the mean of 90 and 70
    first, second, _third = Observation.objects.order_by("pk")
    page = get_text(office.get(build_url("visit", first.pk)))
    assert "2026-10-12 Periods 1–2 A1 Present / expected 38 / 40 Score 90.00 Supervisors" in page
    log_visit(supervisor, second.get_absolute_url(), 80)
    assert get_score(round_) == 78.5
    supervisor.post(build_url("delete-visit", first.pk))
    run_queued_jobs()
    assert get_score(round_) == 76


def test_the_list_is_searched_and_downloads_with_scores_and_advice(supervisor, office, round_, url):
    log_visit(supervisor, url, 88.5, advice="Slow down.")
    rows_by_search = {
        text: read_workbook_rows(
            office.get(build_url("visits", term=TERM, q=text, download="xlsx"))
        )
        for text in ("optics supervisor teacher", "optics peer")
    }
    assert [[row[-5:] for row in rows[1:]] for rows in rows_by_search.values()] == [
        [["Science", "Supervisors", 88.5, "Slow down.", ""]],
        [],
    ]


def test_a_resubmission_counts_once_and_a_changed_one_overwrites_nothing(supervisor, round_, url):
    data = build_visit_data(supervisor, url, 90, advice="Good.\r\nSlow down.")
    for _ in range(2):
        assert "The visit is saved." in get_text(supervisor.post(url, data, follow=True))
    page = get_text(supervisor.post(url, data | {"advice": "Changed.", "first_period": 3}))
    assert "already logged this lesson" in page
    assert "Changed." in page
    assert [visit.advice for visit in Observation.objects.all()] == ["Good.\r\nSlow down."]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"date": "2099-01-01"}, "in the future"),
        ({"date": "2026-07-31"}, "Choose a date in 2026-2027-1"),
        ({"first_period": 4, "last_period": 3}, "before the first"),
        ({"advice": " "}, "Write your advice."),
        ({"option": "supervisor/"}, "have just changed"),
    ],
)
def test_an_invalid_visit_is_rejected(supervisor, url, values, expected):
    assert expected in log_visit(supervisor, url, **{"advice": "Slow down."} | values)
    assert not Observation.objects.exists()


def test_the_first_score_opens_the_round_of_the_current_term(users, supervisor):
    today = timezone.localdate()
    assign_total_scheme(rounds.open_round(get_term_code(today, 1)), "supervisor", users)
    teaching_class = create_class(users.teacher, get_term_code(today))
    url = build_url("new-visit", teaching_class.pk, users.teacher.pk)
    log_visit(supervisor, url, date=today, first_period=1, advice="Slow down.")
    assert Round.objects.count() == 1
    log_visit(supervisor, url, 88, date=today, first_period=2)
    scored = Observation.objects.latest("pk")
    assert (scored.assignment.round.term, [*scored.points.values()]) == (teaching_class.term, [88])


def test_publication_freezes_scores_but_advice_is_still_taken(supervisor, round_, url):
    log_visit(supervisor, url, 90)
    visit = Observation.objects.get()
    stale_data = build_visit_data(supervisor, url, 10, date="2026-10-13")
    mark_published(round_)
    assert "have just changed" in get_text(supervisor.post(url, stale_data))
    assert supervisor.get(visit.get_absolute_url()).status_code == 404
    supervisor.post(build_url("delete-visit", visit.pk))
    log_visit(supervisor, url, date="2026-10-13", advice="Slow down.")
    assert [bool(row.points) for row in Observation.objects.order_by("pk")] == [True, False]


def test_the_teacher_reads_and_answers_advice_without_score_or_observer(
    users, create_client, supervisor, round_, url
):
    log_visit(supervisor, url, 61.25, advice="Face the class.")
    visit = Observation.objects.get()
    assert get_notice_texts(users.teacher) == ["New advice from classroom visits: 1."]
    users.teacher.set_roles(["teacher", "college", "office"])
    teacher = create_client(users.teacher)
    for page_url in (build_url("advice"), build_url("advice-reply", visit.pk)):
        page = get_text(teacher.get(page_url))
        assert [text in page for text in ("Face the", "61.25", "Supervisor")] == [
            True,
            False,
            False,
        ]
    assert teacher.get(build_url("visit", visit.pk)).status_code == 404
    assert (
        read_workbook_rows(teacher.get(build_url("visits", term=TERM, download="xlsx")))[1:] == []
    )
    round_list = teacher.get(build_url("round-observations", round_.pk, download="xlsx"))
    assert (read_workbook_rows(round_list)[1:], get_notice_texts(users.teacher)) == ([], [])
    submit_form(teacher, build_url("advice-reply", visit.pk), reply="I will.")
    assert "I will." in get_text(supervisor.get(build_url("visit", visit.pk)))
    log_visit(supervisor, visit.get_absolute_url(), 70, advice="Rewritten.")
    supervisor.post(build_url("delete-visit", visit.pk))
    assert Observation.objects.get().advice == "Face the class."
    recipients = Notification.objects.values_list("addressee__username", flat=True)
    assert sorted(recipients) == ["supervisor", "teacher"]


def test_a_clerk_who_teaches_cannot_identify_their_observer(users, office, create_client, round_):
    users.teacher.set_roles(["teacher", "office"])
    clerk = create_client(users.teacher)
    visit = create_visit(users.supervisor, users.teacher)
    VisitQuota.objects.create(name="All", role="supervisor", visit_count=1, created=DAY)
    submit_form(clerk, build_url("advice-reply", visit.pk), reply="I will.")
    notification_url = Notification.objects.get().get_absolute_url()
    for client, user, expected in ((clerk, users.teacher, 0), (office, users.office, 1)):
        assert len(client.get(reverse("outbox:messages")).context["table"].data) == expected
        assert (client.get(notification_url).status_code == 200) == expected
        assert (
            get_managed_progress(user, visit.term).get(pk=visit.rater_id).logged_count == expected
        )
    withdraw_observation(round_, visit, users.office)
    assert AuditEvent.objects.first().hidden_from == users.teacher


@pytest.mark.parametrize("source", ["领导", "Leaders"])
def test_a_leader_scores_the_source_named_for_leaders(users, create_client, round_, url, source):
    assign_total_scheme(round_, source, users)
    log_visit(create_client(users.leader), url, 80)
    assert Observation.objects.get().assignment.source == source


def test_quotas_set_the_scope_and_the_source(users, create_client, round_, teaching_class, url):
    def get_status(user):
        return create_client(user).get(url).status_code

    for source in ("领导", "学院"):
        assign_total_scheme(round_, source, users)
    colleague = User.objects.create(username="colleague", college=users.science)
    colleague.set_roles(["teacher"])
    assert list(map(get_status, [users.leader, users.other_leader, colleague])) == [200, 404, 404]
    VisitQuota.objects.create(name="Teachers", role="teacher", visit_count=3)
    VisitQuota.objects.create(
        name="Leaders", role="leader", visit_count=4, is_university_wide=True, source="学院"
    )
    assert list(map(get_status, [users.other_leader, colleague, users.teacher])) == [200, 200, 404]
    log_visit(create_client(users.other_leader), url, 80)
    assert Observation.objects.get().assignment.source == "学院"
    visit = Observation(term=round_.term, teacher=users.teacher, rater=colleague)
    record = VisitRecord(date=DAY, teaching_class_id=teaching_class.pk, points={"1": 1})
    with pytest.raises(PermissionDenied):
        save_visit(visit, record, colleague, round_.assignments.get(source="supervisor"))
    teaching_class.teachers.add(colleague)
    assert get_status(colleague) == 404


@time_machine.travel(DAY)
def test_quotas_by_role_and_by_list_give_each_person_one_requirement(users, office, create_client):
    head = User.objects.create(username="head", college=users.science)
    head.set_roles(["leader", "teacher"])
    for name, role, count, weeks, members in [
        ("College leaders", "leader", 5, "", []),
        ("University leaders", "leader", 4, "", [users.other_leader]),
        ("Section heads", "leader", 6, "", [head]),
        ("Teachers", "teacher", 3, "", []),
        ("Supervisors", "supervisor", 8, 16, []),
    ]:
        data = {"name": name, "role": role, "visit_count": count, "week_count": weeks}
        response = office.post(build_url("new-quota"), data | {"is_for_whole_role": not members})
        if members:
            submit_form(office, response.url, members=[user.pk for user in members])
            submit_form(office, response.url)
    for day in (1, 2, 3):
        create_visit(users.teacher, users.other_teacher, DAY.replace(day=day))
    create_visit(users.leader, users.teacher, answered=None)
    progress = get_managed_progress(users.office, Term.objects.get())
    assert {row.username: (row.required_count, row.logged_count) for row in progress} == {
        "leader": (5, 0),
        "other_leader": (4, 0),
        "head": (6, 0),
        "teacher": (3, 3),
        "other_teacher": (3, 0),
        "supervisor": (128, 0),
        "other_supervisor": (128, 0),
    }
    for _ in range(2):
        submit_form(create_client(users.college), build_url("quota-progress", term=TERM), "remind")
    recipients = Notification.objects.values_list("addressee__username", flat=True)
    assert sorted(recipients) == ["leader", "supervisor"]


@pytest.mark.parametrize("is_worker_running", [True, False])
def test_an_ended_term_keeps_its_requirements(users, create_client, is_worker_running):
    def get_requirements(code):
        rows = get_managed_progress(users.office, Term.objects.get(code=code))
        return {row.username: row.required_count for row in rows}

    for code in ("2025-2026-2", TERM, "2026-2027-2"):
        Term.objects.get_or_create_by_code(code)
    quota = VisitQuota.objects.create(name="Leaders", role="leader", visit_count=5, created=DAY)
    with time_machine.travel(date(2027, 2, 2)):
        office = create_client(users.office)
        if is_worker_running:
            tasks.archive_visit_quotas()
            users.peer.set_roles(["leader"])
        submit_form(office, build_url("quota", quota.pk), visit_count=8)
        users.peer.set_roles(["leader"])
        User.objects.filter(username="other_leader").update(is_active=False)
        assert get_requirements("2026-2027-2") == {"leader": 8, "peer": 8}
        office.post(build_url("delete-quota", quota.pk))
    assert get_requirements(TERM) == {"leader": 5, "other_leader": 5}
    assert get_requirements("2025-2026-2") == get_requirements("2026-2027-2") == {}
    merge_staff(users.other_leader, users.leader, users.office)
    assert get_requirements(TERM) == {"leader": 5}


def test_coverage_counts_teachers_with_classes_by_college(users, create_client, teaching_class):
    create_class(users.peer, name="2班")
    create_class(users.other_teacher)
    create_visit(users.supervisor, users.teacher)
    create_visit(users.leader, users.teacher)
    create_visit(users.leader, users.other_teacher, answered=None)
    summary = get_visit_summary(teaching_class.term)
    assert [
        (row.college.name, row.coverage_percent, row.visit_count, row.pending_count)
        for row in summary.colleges
    ] == [("Arts", 0, 0, 1), ("Science", 50, 2, 0)]
    assert (summary.total.teacher_count, summary.counts_by_source) == (3, {"": 2})
    college = create_client(users.college)
    rows, teachers = (
        read_workbook_rows(college.get(build_url("coverage", term=TERM, download=name)))[1:]
        for name in ("xlsx", "teachers-xlsx")
    )
    assert (rows, [row[1] for row in teachers]) == ([["Science", 2, 1, 50, 2, 0]], ["peer"])


def test_an_arranged_visit_is_stored_once_and_completed_from_either_form(
    users, create_client, supervisor, round_, teaching_class, url
):
    college = create_client(users.college)
    assign_url = build_url("assign-visit", teaching_class.pk, users.teacher.pk)
    for observer in (users.other_supervisor, users.supervisor, users.supervisor):
        submit_form(college, assign_url, rater=observer.pk, date=DAY)
    assert get_notice_texts(users.supervisor) == ["Observations waiting for you: 1."]
    log_visit(supervisor, url, 90)
    visit = Observation.objects.get()
    college.post(build_url("delete-visit", visit.pk))
    assert (visit.is_assigned, get_score(round_), Observation.objects.count()) == (True, 81, 1)


def test_uploaded_assignments_are_not_repeated_and_undo_keeps_logged_visits(
    users, create_client, supervisor, teaching_class
):
    college = create_client(users.college)
    rows = [
        HEADERS,
        ["Supervisor", "TEACHER", "Optics", "1班", "2026年10月12日 周一", "第３-４节", "A101"],
        ["Leader", "teacher", "", "", "1月5日", "3月4日", ""],
        ["Peer", "teacher", "", "", "", "", ""],
    ]
    upload = upload_file(college, "visit-assignments", rows, term=TERM)
    visits = Observation.objects.order_by("pk")
    assert [(visit.teaching_class, visit.date, visit.periods) for visit in visits] == [
        (teaching_class, DAY, "3–4"),
        (None, date(2027, 1, 5), "3–4"),
        (None, None, ""),
    ]
    assert Notification.objects.count() == 3
    log_visit(supervisor, visits[0].get_absolute_url(), advice="Slow down.")
    log_visit(create_client(users.peer), visits[2].get_absolute_url(), advice="Speak up.")
    assert preview_upload(college, "visit-assignments", rows, term=TERM).changes == []
    undo_upload(college, upload)
    assert [visit.advice for visit in visits.all()] == ["Slow down.", "Speak up."]


def test_a_repeated_upload_assigns_no_visit_that_was_logged_with_other_details(
    users, office, supervisor, teaching_class
):
    rows = [
        HEADERS,
        *(["Supervisor", "teacher", "", "", day, "", ""] for day in ("10/12", "10/19")),
    ]
    upload_file(office, "visit-assignments", rows, term=TERM)
    for visit, day in zip(Observation.objects.order_by("pk"), (DAY, "2026-10-20"), strict=True):
        log_visit(supervisor, visit.get_absolute_url(), date=day, first_period=3, advice="Good.")
    assert Observation.objects.filter_logged().count() == 2
    assert preview_upload(office, "visit-assignments", rows, term=TERM).changes == []


def test_undoing_a_corrected_upload_keeps_the_visits_of_its_correction(office, teaching_class):
    def upload_dates(*days):
        rows = [HEADERS, *(["Peer", "teacher", "", "", f"10月{day}日", "", ""] for day in days)]
        return upload_file(office, "visit-assignments", rows, term=TERM)

    first, correction = upload_dates(12, 13), upload_dates(12, 14)
    assert "undo the earlier upload" in get_upload_text(office, correction)
    undo_upload(office, first)
    assert sorted(visit.date.day for visit in Observation.objects.all()) == [12, 14]
    undo_upload(office, correction)
    assert not Observation.objects.exists()


def test_dates_and_periods_are_read_as_colleges_type_them(office, teaching_class):
    def build_rows(headers, *lessons):
        return [["听课人", "教师工号", *headers], *(["Peer", "teacher", *row] for row in lessons)]

    separate = [("2026 年 10 月 12 日", "周一上午3-4节"), ("10.13", "0304")]
    combined = [("10月14日第3-4节",), ("2026-10-15 3、4节",)]
    for rows in (build_rows(["日期", "节次"], *separate), build_rows(["听课时间"], *combined)):
        upload_file(office, "visit-assignments", rows, term=TERM)
    assert [(visit.date.day, visit.periods) for visit in Observation.objects.order_by("pk")] == [
        (day, "3–4") for day in (12, 13, 14, 15)
    ]
    ambiguous = build_rows(["日期", "节次"], ("10.1", ""), ("", "1-2,5-6"))
    page = get_upload_text(
        office, preview_upload(office, "visit-assignments", ambiguous, term=TERM)
    )
    assert ("C2" in page, "D3" in page) == (True, True)


def test_each_faulty_assignment_is_reported_with_its_cell(users, create_client, teaching_class):
    college = create_client(users.college)
    rows = [
        HEADERS[:5],
        ["Nobody", "teacher", "", "", ""],
        ["Peer", "other_teacher", "", "", ""],
        ["Other_Peer", "teacher", "", "", ""],
        ["Teacher", "teacher", "", "", ""],
        ["Peer", "teacher", "Algebra", "", ""],
        ["Peer", "teacher", "", "", "2026-02-30"],
        ["Peer", "college", "", "", ""],
    ]
    page = get_upload_text(college, preview_upload(college, "visit-assignments", rows, term=TERM))
    cells = ["A2", "B3", "A4", "A5", "C6", "E7", "B8"]
    assert ([cell for cell in cells if cell in page], Observation.objects.count()) == (cells, 0)


def test_a_merge_keeps_distinct_visits_and_quota_membership(users):
    duplicate = User.objects.create(username="duplicate")
    quota = VisitQuota.objects.create(name="Heads", role="leader", visit_count=6)
    quota.members.set([duplicate, users.leader])
    create_visit(users.leader, users.teacher)
    repeated = create_visit(duplicate, users.teacher)
    with pytest.raises(ActionNotAllowedError, match="would be a duplicate"):
        merge_staff(duplicate, users.leader, users.office)
    Observation.objects.filter(pk=repeated.pk).update(date=DAY.replace(day=13))
    merge_staff(duplicate, users.leader, users.office)
    assert [visit.rater for visit in Observation.objects.all()] == [users.leader] * 2
    assert list(quota.members.all()) == [users.leader]


def test_a_teacher_has_one_self_assessment(users, round_):
    assessments = assign_total_scheme(round_, "self", users).observations
    assessments.create(teacher=users.teacher, rater=users.teacher)
    with pytest.raises(IntegrityError):
        assessments.create(teacher=users.teacher, rater=users.teacher)


def test_the_migration_gives_a_stored_observation_the_term_of_its_round(users, round_):
    observation = round_.assignments.get(source="supervisor").observations.create(
        term=Term.objects.get_or_create_by_code("2020-2021-1"),
        teacher=users.teacher,
        rater=users.supervisor,
    )
    import_module("evaluation.migrations.0008_fill_observation_terms").fill_terms(apps, None)
    observation.refresh_from_db()
    assert observation.term == round_.term


def test_the_migration_hides_a_stored_reply_notification_from_its_teacher(users):
    save_reply(create_visit(users.supervisor, users.teacher), "I will.", users.teacher)
    Notification.objects.update(author=None)
    migration = import_module("evaluation.migrations.0013_hide_reply_notifications")
    migration.set_reply_authors(apps, None)
    assert Notification.objects.get().author == users.teacher


def test_the_migration_hides_stored_audit_events_from_a_clerk_who_teaches(users):
    migration = import_module("evaluation.migrations.0014_hide_audit_events")
    for text in ("Filled in a form on %(teacher)s in %(round)s.", "Invited %(teacher)s."):
        for teacher in (users.office, users.teacher):
            AuditEvent.record(users.supervisor, text, teacher=str(teacher), round="A")
    migration.hide_events(apps, None)
    hidden_from = AuditEvent.objects.order_by("pk").values_list("hidden_from", flat=True)
    assert list(hidden_from) == [users.office.pk, None, None, None]
