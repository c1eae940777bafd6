import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from core.campus import signals
from core.campus.models import AuditEvent, Course, Student, TeachingClass, Term, User
from core.exceptions import ActionNotAllowedError
from core.uploads.models import ColumnMapping, Upload
from roster.services.merging import merge_staff, merge_students
from tests.roster import snapshots
from tests.support.accounts import set_password
from tests.support.helpers import get_text, read_workbook_rows, submit_form, upload_file
from xuejian.erasure.services import erase_student

TERM = "2026-2027-1"


@pytest.fixture
def duplicate(users):
    user = User.objects.create(
        username="TEACHER.", name="Teacher", title="Reader", email="t@example.edu"
    )
    user.set_roles(["teacher"])
    return user


def create_class(name, *teachers):
    teaching_class = TeachingClass.objects.create(
        term=Term.objects.get_or_create_by_code(TERM),
        course=Course.objects.get_or_create(code="M1")[0],
        name=name,
    )
    teaching_class.teachers.set(teachers)


def get_merge_url(kind, source, target):
    return reverse(f"roster:merge-{kind}", query={"source": source, "target": target})


def list_pairs(client, kind):
    download = client.get(reverse(f"roster:merge-{kind}"), {"download": "xlsx"})
    return [(row[0], row[2]) for row in read_workbook_rows(download)[1:]]


def test_merging_staff_moves_everything_and_is_audited(users, office, duplicate):
    create_class("Own", duplicate)
    create_class("Shared", duplicate, users.teacher)
    Student.objects.create(number="1", counsellor=duplicate)
    for owner in (duplicate, users.teacher):
        ColumnMapping.objects.create(owner=owner, kind="staff", fingerprint="f", columns={})

    submit_form(office, get_merge_url("staff", "TEACHER.", "teacher"), "merge", email="source")

    assert snapshots.snapshot_staff("teacher") == {
        "teacher": ("Teacher", "Science", "t@example.edu", "Reader", {"teacher"})
    }
    assert list(snapshots.snapshot_classes().values()) == [(["teacher"], None)] * 2
    assert Student.objects.get().counsellor == users.teacher
    assert str(AuditEvent.objects.get(actor=users.office)) == (
        "Merged the member of staff TEACHER. into teacher."
    )


def test_a_merged_duplicate_is_gone_from_pages_and_files_and_frees_its_number(
    users, office, duplicate
):
    merge_staff(duplicate, users.teacher, users.office)
    assert "TEACHER." not in office.get(reverse("roster:people")).text
    assert office.get(reverse("roster:person", args=[duplicate.pk])).status_code == 404
    assert list_pairs(office, "staff") == []
    upload_file(office, "students", [["学号", "姓名", "辅导员"], ["1", "A", "Teacher"]])
    assert Student.objects.get().counsellor == users.teacher
    with pytest.raises(ActionNotAllowedError, match="already"):
        merge_staff(duplicate, users.other_teacher, users.office)
    assert not User.objects.filter(username="TEACHER.").exists()


def test_a_merge_neither_gives_a_role_nor_drops_an_account(users, office, duplicate):
    def get_error_text():
        before = snapshots.snapshot_roster()
        url = get_merge_url("staff", "TEACHER.", "teacher")
        page = office.post(url, {"email": "target"})
        assert snapshots.snapshot_roster() == before
        return get_text(page)

    duplicate.set_roles(["teacher", "office"])
    assert "has roles that teacher lacks: Academic affairs office." in get_error_text()
    duplicate.set_roles(["teacher"])
    set_password(duplicate)
    assert "TEACHER. can sign in" in get_error_text()


def test_only_the_office_merges_and_never_its_own_record(users, duplicate):
    with pytest.raises(PermissionDenied):
        merge_staff(duplicate, users.teacher, users.college)
    with pytest.raises(PermissionDenied):
        merge_students(Student(), Student(), users.college)
    with pytest.raises(ActionNotAllowedError, match="own result"):
        merge_staff(duplicate, users.office, users.office)
    with pytest.raises(ActionNotAllowedError, match="two different"):
        merge_staff(duplicate, duplicate, users.office)


def test_a_conflict_that_no_app_resolves_rolls_the_merge_back(users, duplicate):
    def create_conflict(source, target, **_):
        for owner in (source, target):
            ColumnMapping.objects.create(owner=owner, kind="staff", fingerprint="f", columns={})

    create_class("Own", duplicate)
    before = snapshots.snapshot_roster()
    signals.merging.connect(create_conflict)
    try:
        with pytest.raises(ActionNotAllowedError, match="nothing was merged"):
            merge_staff(duplicate, users.teacher, users.office)
    finally:
        signals.merging.disconnect(create_conflict)
    assert snapshots.snapshot_roster() == before


def test_merging_students_keeps_the_values_of_both_and_logs_no_name(users, office):
    source = Student.objects.create(number="77", name="Di", email="di@example.edu", cohort="Old")
    target = Student.objects.create(number="0077", cohort="New", is_confirmed=False)
    submit_form(office, get_merge_url("students", "77", "0077"), "merge")
    assert snapshots.snapshot_students() == {
        "0077": ("Di", "di@example.edu", "New", None, None, "", "")
    }
    assert Student.objects.get().is_confirmed
    assert str(AuditEvent.objects.get()) == f"Merged the student #{source.pk} into #{target.pk}."


def test_likely_duplicates_are_listed_with_the_better_record_to_keep(users, office, duplicate):
    set_password(users.teacher)
    for number, name in [
        ("Nia", "Nia"),
        ("N1", "Nia"),
        ("T1002", "Cai"),
        ("T1020", "Cai"),
        ("T1003", "Di"),
    ]:
        User.objects.create(username=number, name=name)
    Student.objects.create(number="77", is_confirmed=False)
    Student.objects.create(number="0077", name="Di")
    assert list_pairs(office, "staff") == [
        ("T1020", "T1002"),
        ("TEACHER.", "teacher"),
        ("Nia", "N1"),
    ]
    assert list_pairs(office, "students") == [("77", "0077")]


def test_after_a_merge_no_undo_deletes_the_student_and_erasure_finds_the_duplicate(users, office):
    header = ["学号", "姓名", "邮箱"]
    for address in ("old@example.edu", "new@example.edu"):
        upload_file(office, "students", [header, ["S1020", "Di", address]])
    last = upload_file(office, "students", [header, ["S7", "Di", "new@example.edu"]])
    submit_form(office, get_merge_url("students", "S1020", "S7"), "merge")
    office.post(reverse("uploads:undo", args=[last.pk]))
    erase_student(Student.objects.get(number="S7"), users.office)
    assert "example.edu" not in str(list(Upload.objects.values_list("undo_data")))
