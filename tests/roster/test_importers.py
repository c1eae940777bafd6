import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from core.campus.models import AuditEvent, Course, Role, Student, TeachingClass, Term, User
from core.campus.signals import roster_changed
from core.campus.terms import get_term_code
from core.ui.templatetags import render_message
from roster.services.merging import merge_staff
from tests.predictor.helpers import build_class_rows
from tests.roster import snapshots
from tests.support.accounts import set_password
from tests.support.helpers import get_text, preview_upload, submit_preview, to_csv, upload_file

TERM = "2026-2027-1"
STAFF = [
    ["工号", "姓名", "学院", "邮箱", "职称", "角色"],
    ["007", "Ann", "Law", "ann@example.edu", "Lecturer", "教师、督导"],
    ["008", "Bo", "Science", "", "", ""],
]
STUDENTS = [
    ["学号", "姓名", "邮箱", "班级", "学院", "辅导员工号", "辅导员", "家长邮箱", "学籍状态"],
    ["01", "Cy", "cy@example.edu", "L1", "Law", "C9", "Di", "mum@example.com", "在读"],
    ["02", "Ed", "", "", "Science", "", "", "", ""],
]
CLASSES = [
    ["课程代码", "教学班", "课程名称", "课程类型", "开课学院", "教师工号", "选课人数"],
    ["M1", "A", "Maths", "理论课", "Science", "teacher、T9", 40],
    ["M1", "B", "Maths", "理论课", "Science", "", 0],
]
FILES = {"staff": STAFF, "students": STUDENTS, "classes": CLASSES}


@pytest.fixture
def college(users, create_client):
    return create_client(users.college)


@pytest.fixture
def sent_signals():
    signals = []

    def record_signal(**signal):
        signals.append(signal)

    roster_changed.connect(record_signal)
    yield signals
    roster_changed.disconnect(record_signal)


def store_file(client, kind, rows, name="file.csv"):
    return upload_file(client, kind, rows, name, term=TERM)


def render_all(messages):
    return [render_message(message) for message in messages]


def get_rejection_text(client, kind, rows):
    before = snapshots.snapshot_roster()
    upload = preview_upload(client, kind, rows, term=TERM)
    assert (upload.status, snapshots.snapshot_roster()) == ("refused", before)
    return get_text(client.get(upload.get_absolute_url()))


def undo_upload(client, upload):
    return get_text(client.post(reverse("uploads:undo", args=[upload.pk]), follow=True))


def test_staff_are_stored_and_those_with_no_role_become_teachers(office):
    assert render_all(store_file(office, "staff", STAFF).changes) == [
        "Colleges created: 1.",
        "Staff created: 2.",
        "People who gain the role “Supervisor”: 1.",
    ]
    assert snapshots.snapshot_staff("007", "008") == {
        "007": ("Ann", "Law", "ann@example.edu", "Lecturer", {"teacher", "supervisor"}),
        "008": ("Bo", "Science", "", "", {"teacher"}),
    }
    assert "Gave 007 the role “Supervisor”." in map(str, AuditEvent.objects.all())


def test_students_create_their_counsellors(office):
    store_file(office, "students", STUDENTS)
    assert snapshots.snapshot_students() == {
        "01": ("Cy", "cy@example.edu", "L1", "Law", "C9", "mum@example.com", "在读"),
        "02": ("Ed", "", "", "Science", None, "", ""),
    }
    assert snapshots.snapshot_staff("C9") == {"C9": ("Di", "", "", "", {"counsellor"})}


def test_classes_create_their_courses_and_teachers(office):
    store_file(office, "classes", [*CLASSES, ["M1", "C", "Sums", "", "", "peer", ""]])
    assert snapshots.snapshot_classes() == {
        (TERM, "M1", "A"): (["T9", "teacher"], 40),
        (TERM, "M1", "B"): ([], 0),
        (TERM, "M1", "C"): (["peer"], None),
    }
    assert snapshots.snapshot_roster()[3] == [("M1", "Maths", "理论课", "Science")]
    assert User.objects.get(username="peer").roles == {"peer", "teacher"}


def test_the_roster_decides_whether_a_comma_separates_teachers_or_thousands(office):
    User.objects.create(username="101102")
    header = ["课程代码", "教学班", "教师工号"]
    store_file(office, "classes", [header, ["M1", "A", "101,102"], ["M1", "B", "201,202"]])
    assert snapshots.snapshot_classes() == {
        (TERM, "M1", "A"): (["101102"], None),
        (TERM, "M1", "B"): (["201", "202"], None),
    }


@pytest.mark.parametrize("kind", FILES)
def test_the_same_file_a_narrower_one_or_blank_cells_change_nothing(office, kind):
    header, *rows = FILES[kind]
    store_file(office, kind, FILES[kind])
    blanked = [header, *(row[:2] + [""] * len(row[2:]) for row in rows)]
    for repeated in (FILES[kind], [row[:2] for row in FILES[kind]], blanked):
        upload = preview_upload(office, kind, repeated, term=TERM)
        assert (upload.status, upload.changes) == ("previewed", [])


@pytest.mark.parametrize("kind", FILES)
def test_a_template_can_be_uploaded(office, kind):
    template = office.post(reverse("uploads:new", args=[kind]), {"template": "", "term": TERM})
    assert f"{kind.title()} created: 1." in render_all(
        store_file(office, kind, template.getvalue()).changes
    )


def test_a_change_keeps_the_password_and_replaces_the_roles(users, office):
    set_password(users.peer)
    upload = store_file(office, "staff", [["工号", "姓名", "角色"], ["peer", "Pia", "专家"]])
    assert render_all(upload.changes) == [
        "Staff changed: 1.",
        "People who gain the role “Expert”: 1.",
        "People who lose the role “Peer”: 1.",
    ]
    assert User.objects.get(name="Pia").password == users.peer.password


def test_queries_do_not_grow_with_each_row(office):
    rows = [["学号", "姓名", "辅导员工号"], *([n, f"S{n}", f"C{n % 50}"] for n in range(1, 1001))]
    with CaptureQueriesContext(connection) as queries:
        store_file(office, "students", rows)
    assert (Student.objects.count(), len(queries) < 250) == (1000, True)


def test_text_too_long_to_store_is_refused(office):
    store_file(office, "staff", [["工号", "姓名"], ["1", "n" * 150]])
    assert "longer than 150" in get_rejection_text(
        office, "staff", [["工号", "姓名"], ["1", "n" * 151]]
    )


def test_a_file_cannot_remove_the_last_administrator(users, office):
    both = [["工号", "姓名", "角色"], ["office", "O", "教师"], ["other_office", "P", "教师"]]
    assert "leave nobody" in get_rejection_text(office, "staff", both)
    set_password(users.other_office)
    assert "leave nobody" in get_rejection_text(office, "staff", [both[0], both[2]])


def test_a_counsellor_with_no_number_is_matched_by_name_or_created(users, office):
    User.objects.filter(username="peer").update(name="Counsellor")
    rows = [["学号", "姓名", "辅导员"], ["1", "A", "Counsellor"], ["2", "B", "Newcomer"]]
    assert "no staff number: 1" in render_all(store_file(office, "students", rows).notes)[0]
    assert [values[4] for values in snapshots.snapshot_students().values()] == [
        "counsellor",
        "Newcomer",
    ]


@pytest.mark.parametrize(
    ("references", "cause"),
    [
        ([["", "Twin", ""]], "could be more than one person"),
        ([["", "Teacher", "namesake@example.edu"]], "could be more than one person"),
        ([["teacher", "Somebody Else", ""]], "differs from the staff list"),
        ([["", "New", "a@example.edu"], ["", "New", "b@example.edu"]], "differ between rows"),
    ],
)
def test_a_counsellor_who_may_be_someone_else_is_refused(office, references, cause):
    User.objects.filter(username__endswith="counsellor").update(name="Twin")
    rows = [[number, "A", *reference] for number, reference in enumerate(references, 1)]
    header = ["学号", "姓名", "辅导员工号", "辅导员", "辅导员邮箱"]
    assert cause in get_rejection_text(office, "students", [header, *rows])


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("staff", [["工号", "姓名"], ["other_teacher", "Mine now"]]),
        ("staff", [["工号", "姓名", "学院"], ["teacher", "Theirs now", "Arts"]]),
        ("students", [["学号", "姓名"], ["01", "Mine now"]]),
        ("classes", [["课程代码", "教学班", "开课学院"], ["X1", "A", "Arts"]]),
        ("classes", [["课程代码", "教学班"], ["N1", "A"]]),
    ],
)
def test_college_staff_cannot_reach_outside_their_college(office, college, kind, rows):
    store_file(office, "students", STUDENTS)
    store_file(office, "classes", [["课程代码", "教学班"], ["N1", "Of no college"]])
    page = get_rejection_text(college, kind, rows)
    assert "outside yours" in page
    assert f"A2 {rows[1][0]}" in page


def test_college_staff_give_no_role_and_set_no_address(college):
    rows = [
        ["工号", "姓名", "邮箱", "角色"],
        ["college", "Me", "", "教务处"],
        ["office", "Office", "me@example.edu", ""],
        ["N1", "New", "me@example.edu", "教务处"],
    ]
    assert render_all(store_file(college, "staff", rows).notes) == [
        "Only the office sets the addresses of staff. Addresses left out: 2.",
        "Only the office gives roles. People whose roles stay as they are: 2.",
    ]
    student_rows = [
        ["学号", "姓名", "辅导员工号", "辅导员邮箱"],
        ["1", "A", "office", "me@example.edu"],
    ]
    store_file(college, "students", student_rows)
    store_file(college, "classes", [["课程代码", "教学班", "教师工号"], ["M1", "A", "college"]])
    assert snapshots.snapshot_staff("college", "office", "N1") == {
        "college": ("Me", "Science", "college@example.edu", "", {"college"}),
        "office": ("Office", "Science", "office@example.edu", "", {"office"}),
        "N1": ("New", "Science", "", "", {"teacher"}),
    }
    assert snapshots.snapshot_students()["1"][3] == "Science"


def test_undoing_in_reverse_restores_each_earlier_state(office):
    files = [
        *FILES.items(),
        ("staff", [STAFF[0], ["007", "Anne", "Music", "a@example.edu", "Professor", "专家"]]),
        ("students", [STUDENTS[0], ["02", "Eddy", "e@example.edu", "S", "Law", "007", "", "", ""]]),
        ("classes", [CLASSES[0], ["M1", "A", "Algebra", "", "Drama", "peer", 41]]),
    ]
    history = [
        (snapshots.snapshot_roster(), store_file(office, kind, rows)) for kind, rows in files
    ]
    for before, upload in reversed(history):
        assert "Undone" in undo_upload(office, upload)
        assert snapshots.snapshot_roster() == before


def test_undo_is_refused_by_name_under_a_later_upload_or_edit(office):
    first = store_file(office, "students", STUDENTS)
    later = store_file(
        office, "students", [["学号", "姓名"], ["01", "Cy"], ["03", "Flo"]], "later.csv"
    )
    Student.objects.filter(number="03").update(email="flo@example.edu")
    before = snapshots.snapshot_roster()
    assert "The later upload of later.csv" in undo_upload(office, first)
    assert "changed since, so nothing was undone: Flo" in undo_upload(office, later)
    assert snapshots.snapshot_roster() == before


def test_undo_keeps_people_who_are_in_use_and_says_so(users, office):
    upload = store_file(office, "staff", [*STAFF, ["009", "Cai", "", "", "", "教务处"]])
    store_file(office, "classes", [["课程代码", "教学班", "教师工号"], ["M1", "A", "007"]])
    set_password(users.other_office, User.objects.get(username="009"))
    assert "belongs to them: Ann, Cai." in undo_upload(office, upload)
    assert {
        number: values[4]
        for number, values in snapshots.snapshot_staff("007", "008", "009").items()
    } == {
        "007": {"teacher"},
        "009": set(),
    }


def test_undo_does_not_restore_a_counsellor_who_was_deleted(office):
    store_file(office, "students", STUDENTS)
    moved = store_file(
        office, "students", [["学号", "姓名", "辅导员工号"], ["01", "Cy", "counsellor"]]
    )
    User.objects.get(username="C9").delete()
    undo_upload(office, moved)
    assert snapshots.snapshot_students()["01"][4] is None


def test_roster_changed_is_sent_only_for_changes_that_affect_results(office, sent_signals):
    store_file(office, "students", STUDENTS)
    store_file(office, "staff", [["工号", "姓名"], ["teacher", "Renamed"]])
    assert len(sent_signals) == 0
    store_file(office, "staff", [["工号", "姓名", "学院"], ["teacher", "Moved", "Arts"]])
    undo_upload(office, store_file(office, "classes", CLASSES))
    assert len(sent_signals) == 3


def test_the_command_line_loads_a_file_once(command):
    (command.directory / "classes.csv").write_bytes(to_csv(CLASSES))
    load = "load", "classes", "classes.csv", "--term", TERM
    assert "Classes created: 2." in command.run(*load).stderr
    assert "stored already" in command.run(*load).stderr


def test_someone_known_by_name_alone_gets_their_number_unless_it_has_namesakes(office):
    ann, bo = (User.objects.create(username=name, name=name) for name in ("Ann", "Bo"))
    upload = upload_file(
        office, "staff", [["工号", "姓名"], ["N1", "Ann"], ["N2", "Bo"], ["N3", "Bo"]]
    )
    assert [User.objects.get(pk=user.pk).username for user in (ann, bo)] == ["N1", "Bo"]
    undo_upload(office, upload)
    assert [User.objects.get(pk=user.pk).username for user in (ann, bo)] == ["Ann", "Bo"]


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_downloaded_staff_list_uploads_again_with_the_sites_own_role_labels(
    users, office, language
):
    users.peer.set_roles(Role.values)
    expected = snapshots.snapshot_staff("peer", "expert")
    page = reverse("roster:people")
    workbook = office.get(page, {"download": "xlsx"}, headers={"accept-language": language})
    User.objects.filter(username__in=expected).delete()
    store_file(office, "staff", workbook.getvalue())
    assert snapshots.snapshot_staff("peer", "expert") == expected


def test_other_spellings_of_stored_ids_create_nobody(office):
    store_file(
        office, "staff", [["工号", "姓名"], ["00123", "Ann"], ["T002", "Bo"], ["T1002", "Cai"]]
    )
    store_file(office, "students", [["学号", "姓名"], ["0077", "Di"]])
    user_count = User.objects.count()

    upload = store_file(office, "staff", [["工号", "姓名", "职称"], ["123", "Ann", "Reader"]])
    store_file(
        office, "classes", [["课程代码", "教学班", "教师工号"], ["M1", "A", "123、t002、T1002."]]
    )
    store_file(office, "students", [["学号", "姓名", "辅导员工号"], ["77", "Di", "t002"]])

    assert render_all(upload.notes) == [
        "Ids that were read as another spelling: 1, such as 123 → 00123."
    ]
    assert (User.objects.count(), User.objects.get(username="00123").title) == (
        user_count,
        "Reader",
    )
    assert snapshots.snapshot_classes() == {(TERM, "M1", "A"): (["00123", "T002", "T1002"], None)}
    assert snapshots.snapshot_students() == {"0077": ("Di", "", "", None, "T002", "", "")}


def test_two_spellings_in_one_file_are_one_person_and_must_agree(office):
    rows = [
        ["学号", "姓名", "班级", "邮箱"],
        ["077", "Di", "L1", ""],
        ["77", "Di", "", "d@example.edu"],
    ]
    assert "disagree here" in get_rejection_text(
        office, "students", [*rows, ["77.", "Di", "L2", ""]]
    )
    store_file(office, "students", rows)
    assert snapshots.snapshot_students() == {
        "077": ("Di", "d@example.edu", "L1", None, None, "", "")
    }


def test_stored_people_whose_ids_differ_only_in_spelling_are_each_updated(office):
    for number in ("123", "00123"):
        Student.objects.create(number=number, name="Di")
    store_file(
        office, "students", [["学号", "姓名", "班级"], ["123", "Di", "A"], ["00123", "Di", "B"]]
    )
    assert dict(Student.objects.values_list("number", "cohort")) == {"123": "A", "00123": "B"}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("T1002", {"T1002": "Reader"}), ("T1020", {"T1002": "", "T1020": "Reader"})],
)
def test_a_similar_id_with_the_same_name_is_asked_about(office, answer, expected):
    User.objects.create(username="T1002", name="Cai")
    upload = preview_upload(office, "staff", [["工号", "姓名", "职称"], ["T1020", "Cai", "Reader"]])
    assert (upload.status, upload.options["id_questions"]) == ("refused", {"T1020": ["T1002"]})
    submit_preview(office, upload, "again", **{"id-answer-T1020": answer})
    assert submit_preview(office, upload, "confirm").status == "stored"
    assert dict(User.objects.filter(name="Cai").values_list("username", "title")) == expected


def test_the_command_line_names_the_option_that_answers_a_question(command):
    User.objects.create(username="T1002", name="Cai")
    (command.directory / "staff.csv").write_bytes(
        to_csv([["工号", "姓名", "职称"], ["T1020", "Cai", "Reader"]])
    )
    assert "--match T1020=T1002" in command.run("load", "staff", "staff.csv", status=1).stderr
    command.run("load", "staff", "staff.csv", "--match", "T1020=T1002")
    assert list(User.objects.values_list("username", "title")) == [("T1002", "Reader")]


def test_another_spelling_does_not_let_college_staff_reach_another_college(college):
    rows = [["工号", "姓名"], ["OTHER_TEACHER.", "Other_Teacher"]]
    assert "outside yours" in get_rejection_text(college, "staff", rows)


def test_what_college_staff_create_gets_their_college(college):
    store_file(
        college, "classes", [["课程代码", "教学班", "教师工号"], ["M1", "A", "N1、other_teacher"]]
    )
    store_file(college, "students", [["学号", "姓名", "辅导员工号"], ["1", "A", "N2"]])
    store_file(college, "staff", [["工号", "姓名"], ["N1", "Nia"], ["N2", "Noor"]])
    staff = snapshots.snapshot_staff("N1", "N2", "other_teacher")
    assert {number: values[1] for number, values in staff.items()} == {
        "N1": "Science",
        "N2": "Science",
        "other_teacher": "Arts",
    }
    assert Course.objects.get().college.name == "Science"


COLLEGE_FILES = {
    "staff": [["工号", "姓名"], ["N1", "Nia"], ["teacher", "Renamed"]],
    "students": [["学号", "姓名", "辅导员工号"], ["1", "A", "N2"]],
    "classes": [["课程代码", "教学班", "教师工号"], ["M1", "A", "N3"]],
}


@pytest.mark.parametrize("kind", COLLEGE_FILES)
def test_college_staff_undo_an_upload_only_while_they_are_in_its_college(users, college, kind):
    before = snapshots.snapshot_roster()
    upload = store_file(college, kind, COLLEGE_FILES[kind])
    User.objects.filter(username="college").update(college=users.arts)
    moved = snapshots.snapshot_roster()
    assert "may no longer change" in undo_upload(college, upload)
    assert snapshots.snapshot_roster() == moved
    User.objects.filter(username="college").update(college=users.science)
    undo_upload(college, upload)
    assert snapshots.snapshot_roster() == before


@pytest.mark.parametrize(
    "row",
    [
        ["peer", "Peer", "", "", "教师"],
        ["peer", "Peer", "", "new@example.edu", ""],
        ["other_peer", "Other_Peer", "Science", "", ""],
        ["N1", "Nia", "Science", "", "教务处"],
    ],
)
def test_a_former_member_of_the_office_cannot_undo_what_only_the_office_may_do(users, office, row):
    upload = store_file(office, "staff", [["工号", "姓名", "学院", "邮箱", "角色"], row])
    users.office.set_roles([Role.COLLEGE])
    before = snapshots.snapshot_roster()
    assert "may no longer change" in undo_upload(office, upload)
    assert snapshots.snapshot_roster() == before


def test_confirming_does_not_overwrite_an_edit_made_after_the_preview(office):
    store_file(office, "students", STUDENTS)
    rows = [["学号", "姓名", "邮箱", "学院"], ["01", "Cy", "file@example.edu", "Music"]]
    upload = preview_upload(office, "students", rows)
    Student.objects.filter(number="01").update(email="edited@example.edu")
    assert submit_preview(office, upload, "confirm").status == "previewed"
    assert Student.objects.get(number="01").email == "edited@example.edu"
    assert submit_preview(office, upload, "confirm").status == "stored"


def test_a_roster_file_confirms_what_a_gradebook_created_and_undo_reverts_that(users, college):
    student = Student.objects.create(number="1", is_confirmed=False)
    teaching_class = TeachingClass.objects.create(
        term=Term.objects.get_or_create_by_code(TERM),
        course=Course.objects.create(code="M1", college=users.science),
        name="A",
        is_confirmed=False,
    )
    for record, kind, rows in [
        (student, "students", [["学号", "姓名"], ["1", "A"]]),
        (teaching_class, "classes", [["课程代码", "教学班"], ["M1", "A"]]),
    ]:
        upload = store_file(college, kind, rows)
        record.refresh_from_db()
        assert record.is_confirmed
        undo_upload(college, upload)
        record.refresh_from_db()
        assert not record.is_confirmed
    assert student.college is None


def test_undo_restores_a_merged_teacher_as_the_record_that_was_kept(users, office):
    header = ["课程代码", "教学班", "教师工号"]
    store_file(office, "classes", [header, ["M1", "A", "N1"]])
    upload = store_file(office, "classes", [header, ["M1", "A", "other_teacher"]])
    merge_staff(User.objects.get(username="N1"), users.teacher, users.office)
    undo_upload(office, upload)
    assert snapshots.snapshot_classes() == {(TERM, "M1", "A"): (["teacher"], None)}


@pytest.mark.parametrize(
    ("columns", "status"),
    [
        ({"学年学期": "2026-2027学年第一学期"}, "previewed"),
        ({"学年学期": "2025-2026-2"}, "refused"),
        ({"学年": "2026-2027", "学期": "2"}, "refused"),
        ({"开课学期": "3"}, "previewed"),
    ],
)
@pytest.mark.parametrize(
    ("kind", "header", "row"),
    [("classes", *CLASSES[:2]), ("enrolments", ["学号", "课程代码", "教学班"], ["01", "M1", "A"])],
)
def test_a_file_that_names_another_term_is_refused(office, kind, header, row, columns, status):
    upload_file(office, "classes", CLASSES, term=TERM)
    upload = preview_upload(
        office, kind, [[*columns, *header], [*columns.values(), *row]], term=TERM
    )
    is_explained = f"being uploaded to {TERM}" in get_text(office.get(upload.get_absolute_url()))
    assert (upload.status, is_explained) == (status, status == "refused")


@pytest.mark.parametrize(
    ("kind", "header", "role"),
    [
        ("classes", ["课程代码", "教学班", "教师工号"], "teacher"),
        ("students", ["学号", "姓名", "辅导员工号"], "counsellor"),
    ],
)
def test_undo_keeps_a_role_that_a_later_file_relies_on(office, kind, header, role):
    first, _second = (
        upload_file(office, kind, [header, [key, "A", "expert"]], term=TERM) for key in ("K1", "K2")
    )
    office.post(reverse("uploads:undo", args=[first.pk]))
    first.refresh_from_db()
    assert (first.status, User.objects.get(username="expert").roles) == ("undone", {"expert", role})


def test_only_its_college_can_list_the_students_that_a_secretary_s_gradebook_added(
    users, college, create_client
):
    term = get_term_code(timezone.localdate())
    upload_file(college, "gradebook", build_class_rows({}), term=term, course="M1")
    rows = [["学号", "姓名"], ["m1", "M1"]]
    assert preview_upload(create_client(users.other_college), "students", rows).status == "refused"
    upload_file(college, "students", rows)
    assert Student.objects.get(number="m1").college == users.science
