from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from lxml import html

from core.campus import terms
from core.campus.models import AuditEvent, College, Course, Student, TeachingClass, Term, User
from core.i18n import N_
from roster.notices import get_notices
from tests.roster import snapshots
from tests.support.accounts import run_concurrently, set_password
from tests.support.helpers import get_text, read_workbook_rows, submit_form

LISTS = ["people", "students", "classes", "courses"]


def get_url(name, *arguments):
    return reverse(f"roster:{name}", args=arguments)


def create_records(cast, start=0):
    """Create a student and a class in each college. Those of Arts have no counsellor or teacher."""
    term = Term.objects.get_or_create_by_code(terms.get_term_code(timezone.localdate()))
    for number, college in enumerate([cast.science, cast.arts], start):
        has_owners = college == cast.science
        counsellor = cast.counsellor if has_owners else None
        Student.objects.create(number=f"S{number}", college=college, counsellor=counsellor)
        course = Course.objects.create(code=f"C{number}", college=college)
        teaching_class = TeachingClass.objects.create(term=term, course=course, name=f"K{number}")
        teaching_class.teachers.set([cast.teacher, cast.other_teacher] if has_owners else [])
        User.objects.create(username=f"U{number}", college=college).set_roles(["peer"])


@pytest.fixture
def office(users, create_client):
    create_records(users)
    return create_client(users.office)


def list_first_column(client, page, **query):
    return [
        row[0] for row in read_workbook_rows(client.get(page, query | {"download": "xlsx"}))[1:]
    ]


def list_audit_texts():
    return [str(event) for event in AuditEvent.objects.order_by("pk")]


def test_college_staff_see_only_their_college_and_edit_nothing(users, office, create_client):
    client = create_client(users.college)
    own_staff = [user.username for user in users.science.user_set.all()]
    shown = [list_first_column(client, get_url(name), college=users.arts.pk) for name in LISTS]
    assert shown == [own_staff, ["S0"], ["K0"], ["C0"]]
    assert get_url("person", users.teacher.pk) not in client.get(get_url("people")).text
    forbidden = [
        get_url("person", users.teacher.pk),
        get_url("account", users.teacher.pk),
        get_url("invitations"),
    ]
    forbidden += [get_url("campus"), get_url("audit"), get_url("new-student")]
    assert {client.post(page).status_code for page in forbidden} == {403}
    assert {create_client(users.teacher).get(get_url(name)).status_code for name in LISTS} == {403}


def test_lists_are_searched_and_filtered(users, office):
    assert list_first_column(office, get_url("classes"), q="teacher") == ["K0"]
    assert list_first_column(office, get_url("people"), role="peer", college=users.arts.pk) == [
        "U1",
        "other_peer",
    ]
    assert list_first_column(office, get_url("students"), college="no such") == []
    assert read_workbook_rows(office.get(get_url("campus"), {"download": "xlsx"}))[1] == [
        "Arts",
        9,
        1,
    ]


@pytest.mark.parametrize("name", [*LISTS, "campus", "invitations", "audit"])
def test_a_longer_list_takes_no_more_queries(users, office, name):
    counts = []
    for start in (10, 20, 30):
        create_records(users, start)
        AuditEvent.record(User.objects.get(username=f"U{start}"), N_("Saved."))
        with CaptureQueriesContext(connection) as queries:
            assert office.get(get_url(name)).status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_each_notice_leads_to_what_has_no_owner(users, create_client):
    create_records(users)
    set_password(*User.objects.exclude(username="U0"))
    office = create_client(User.objects.get(username="office"))
    User.objects.filter(username="other_teacher").update(college=None)
    User.objects.filter(username="counsellor").update(is_active=False)
    TeachingClass.objects.create(
        term=Term.objects.get_or_create_by_code("2001-2002-1"), course=Course.objects.first()
    )
    rows_by_notice = {
        notice.text: [
            row[0] for row in read_workbook_rows(office.get(f"{notice.url}&download=xlsx"))[1:]
        ]
        for notice in list(get_notices(users.office))[1:]
    }
    assert rows_by_notice == {
        "Teachers with no college to be ranked in: 1": ["other_teacher"],
        "Classes with no teacher: 1": ["K1"],
        "Students with no counsellor to follow them up: 2": ["S0", "S1"],
    }
    assert next(get_notices(users.office)).text == "Staff who have no password yet: 1"
    assert [notice.text for notice in get_notices(users.college)] == [
        "Students with no counsellor to follow them up: 1"
    ]
    assert list(get_notices(users.teacher)) == []


def test_a_person_is_added_changed_and_deleted_on_the_record(users, office):
    submit_form(office, get_url("new-person"), username="N1", name="Nia")
    page = get_url("person", User.objects.get(username="N1").pk)
    assert "need a college" in get_text(submit_form(office, page, roles=["college"]))
    submit_form(office, page, roles=["college"], college=users.arts.pk)
    assert snapshots.snapshot_staff("N1") == {"N1": ("Nia", "Arts", "", "", {"college"})}
    submit_form(office, page, "delete")
    assert snapshots.snapshot_staff("N1") == {}
    assert list_audit_texts() == [
        "Member of staff: added N1.",
        "Gave N1 the role “Teacher”.",
        "Member of staff: changed N1.",
        "Gave N1 the role “College staff”.",
        "Took the role “Teacher” from N1.",
        "Member of staff: deleted N1.",
    ]


def test_saving_an_untouched_form_changes_nothing(users, office):
    before = snapshots.snapshot_roster()
    kinds = {"person": User, "student": Student, "class": TeachingClass, "course": Course}
    for name, model in (kinds | {"college": College, "term": Term}).items():
        assert "Saved." in get_text(submit_form(office, get_url(name, model.objects.first().pk)))
    assert (snapshots.snapshot_roster(), list_audit_texts()) == (before, [])


def test_a_class_takes_teachers_by_number_and_keeps_its_name(office):
    term = Term.objects.get()
    new = {"term": term.pk, "course": "C0", "name": "K9"}
    assert "already exists" in get_text(
        submit_form(office, get_url("new-class"), **new | {"name": "K0"})
    )
    response = submit_form(office, get_url("new-class"), **new, teachers="teacher peer")
    assert "No teacher has this staff number: peer" in get_text(response)
    submit_form(office, get_url("new-class"), **new, teachers="teacher，other_teacher")
    submit_form(
        office, get_url("class", TeachingClass.objects.get(name="K9").pk), name="K8", enrolment=9
    )
    assert snapshots.snapshot_classes()[term.code, "C0", "K9"] == (["other_teacher", "teacher"], 9)


def test_a_typed_student_number_is_normalized_as_in_a_file(office):
    assert "already exists" in get_text(
        submit_form(office, get_url("new-student"), number=" Ｓ０ ")
    )
    assert "lost digits" in get_text(
        submit_form(office, get_url("new-student"), number="2.02401E+11")
    )


def test_a_term_needs_a_code_and_dates_in_order(office):
    term = {"code": "2040-2041-1", "starts": "2040-09-01", "ends": "2041-01-15"}
    assert "written like" in get_text(
        submit_form(office, get_url("new-term"), **term | {"code": "2040"})
    )
    assert "before it" in get_text(
        submit_form(office, get_url("new-term"), **term | {"ends": "2040-08-31"})
    )
    submit_form(office, get_url("new-term"), **term)
    assert Term.objects.get(code="2040-2041-1").ends == date(2041, 1, 15)


def test_what_is_in_use_is_not_deleted(users, office):
    before = snapshots.snapshot_roster()
    for page in (get_url("college", users.arts.pk), get_url("person", users.teacher.pk)):
        assert "Delete" not in get_text(office.get(page))
        assert "cannot be deleted" in get_text(office.post(page, {"delete": ""}, follow=True))
    assert snapshots.snapshot_roster() == before


def test_the_second_of_two_editors_is_told_and_overwrites_nothing(users, office):
    page = get_url("person", users.peer.pk)
    [initial_hash] = html.fromstring(office.get(page).text).xpath(
        "//input[@name='initial_hash']/@value"
    )
    submit_form(office, page, roles=["expert"])
    assert "Someone else changed this" in get_text(
        submit_form(office, page, name="Late", initial_hash=initial_hash)
    )
    assert snapshots.snapshot_staff("peer")["peer"] == (
        "Peer",
        "Science",
        "peer@example.edu",
        "",
        {"expert"},
    )


def test_the_last_administrator_stays(users, create_client):
    set_password(users.office)
    client, page = (
        create_client(users.office),
        get_url("person", users.office.pk),
    )
    assert "leave nobody" in get_text(submit_form(client, page, roles=["teacher"]))
    assert "leave nobody" in get_text(submit_form(client, page, "deactivate"))
    assert User.objects.get(username="office", is_active=True).roles == {"office"}


@pytest.mark.django_db(transaction=True)
def test_two_administrators_cannot_remove_each_other_at_once(users, create_client):
    set_password(users.office, users.other_office)
    first, second = create_client(users.office), create_client(users.other_office)
    run_concurrently(
        lambda: first.post(get_url("account", users.other_office.pk), {"deactivate": ""}),
        lambda: second.post(get_url("account", users.office.pk), {"deactivate": ""}),
    )
    assert User.objects.with_role("office").filter(is_active=True).count() == 1


def test_the_audit_log_is_searched_by_its_words_and_shows_markup_as_text(users, office):
    AuditEvent.record(users.college, N_("Deactivated %(person)s."), person="<b>张三</b>")
    AuditEvent.record(None, N_("Reactivated %(person)s."), person="李四")
    page = get_text(office.get(get_url("audit"), {"q": "college deactivated 张三"}))
    assert ("Deactivated <b>张三</b>." in page, "李四" in page) == (True, False)
    assert "Reactivated 李四." in get_text(office.get(get_url("audit"), {"q": "启用"}))


def test_classes_are_listed_by_their_number(office, users):
    first = TeachingClass.objects.get(course__college=users.science)
    for name in ("10班", "2班"):
        TeachingClass.objects.create(term=first.term, course=first.course, name=name)
    page = get_text(office.get(get_url("classes")))
    assert page.index("2班") < page.index("10班")


def test_no_select_is_left_in_english_on_a_chinese_page(office):
    page = html.fromstring(
        office.get(get_url("new-student"), headers={"accept-language": "zh"}).text
    )
    assert page.xpath("//main//option[@value='']/text()") == ["—", "—"]


def test_another_spelling_of_a_stored_number_is_added_only_under_another_name(office):
    page = get_url("new-person")
    response = submit_form(office, page, username="PEER.", name="Peer")
    assert "stored already, as peer" in get_text(response)
    submit_form(office, page, username="PEER.", name="Somebody Else")
    assert User.objects.get(username="PEER.").name == "Somebody Else"
    assert "stored already, as S0" in get_text(
        submit_form(office, get_url("new-student"), number="s0")
    )


def test_an_unconfirmed_student_is_listed_only_on_request_until_the_office_confirms_them(office):
    student = Student.objects.create(number="X9", is_confirmed=False)
    page = get_url("students")
    assert list_first_column(office, page) == ["S0", "S1"]
    assert list_first_column(office, page, only="unconfirmed") == ["X9"]
    assert "To confirm it" in get_text(submit_form(office, get_url("new-student"), number="X9"))
    submit_form(office, get_url("student", student.pk), is_confirmed="on")
    assert list_first_column(office, page) == ["S0", "S1", "X9"]
