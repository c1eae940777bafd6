import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.urls import reverse

from core.campus.models import Enrolment, Student, User
from core.ui.templatetags import render_message
from core.uploads import storage
from core.uploads.importers import IMPORTERS
from core.uploads.models import Upload
from evaluation.services import schemes
from tests.predictor.helpers import build_class_rows
from tests.support.api import ApiClient, get_error
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    to_csv,
)
from tests.support.sample_data import CURRENT_TERM
from tests.surveys.helpers import create_class
from tools.fault_injection.servers import wait_until
from xuejian.api.errors import ErrorCode

MANUAL = (Path(__file__).resolve().parents[3] / "docs/integration.md").read_text(encoding="utf-8")
STUDENTS = [["学号", "姓名"], ["2026001", "学生甲"], ["2026002", "学生乙"]]
INVALID_STUDENTS = [["学号", "姓名"], ["2026001", "学生甲"], ["", "学生乙"]]
ENROLMENTS = [["学号", "课程代码", "教学班"], ["2026001", "C1", "1班"]]


@pytest.fixture
def api(users):
    return ApiClient(users.office)


def preview_file(api, kind, rows, **options):
    return api.complete_upload_job(api.post_file(kind, rows, **options))


def confirm_upload(api, upload):
    return api.complete_upload_job(api.post_action(upload, "confirm"))


def list_column_roles(upload):
    return [column["role"] for column in upload.parse_report["columns"]]


def test_the_office_can_send_every_kind_that_the_pages_take(api):
    expected = sorted(kind for kind, importer in IMPORTERS.items() if "office" in importer.roles)
    assert [item["kind"] for item in api.fetch_items("importers")] == expected


@pytest.mark.parametrize("kind", sorted(IMPORTERS.keys() - {"survey"}))  # no file has that kind
def test_each_kinds_template_gets_the_preview_of_the_page(api, users, office, kind):
    create_class("K1", [users.office], student_count=1)
    schemes.get_builtin_scheme("classroom")
    [importer] = [item for item in api.fetch_items("importers") if item["kind"] == kind]
    options = {
        option["name"]: option["value"] or max(option["choices"])
        for option in importer["options"]
        if option["required"]
    } | ({"course": "F1"} if kind == "gradebook" else {})
    template = office.post(reverse("uploads:new", args=[kind]), options | {"template": ""})
    rows = read_workbook_rows(template)
    upload, expected = (
        preview_file(api, kind, rows, **options),
        preview_upload(office, kind, rows, **options),
    )
    assert (upload["status"], upload["changes"], upload["problem_count"]) == (
        expected.status,
        list(map(render_message, expected.changes)),
        (expected.input_error or {}).get("count", 0),
    )
    assert api.post_action(upload, "preview").status_code == 202

    chinese_template = office.post(
        reverse("uploads:new", args=[kind]),
        options | {"template": ""},
        headers={"accept-language": "zh-hans"},
    )
    chinese_rows = read_workbook_rows(chinese_template)
    chinese = preview_upload(office, kind, chinese_rows, **options)
    assert (str(rows).isascii(), str(chinese_rows).isascii()) == (True, False)
    assert chinese.status == expected.status
    assert list_column_roles(chinese) == list_column_roles(expected)


def test_a_file_is_previewed_stored_once_and_undone(api):
    upload = preview_file(api, "students", STUDENTS)
    assert (upload["status"], upload["report"]["row_count"]) == ("previewed", 2)
    assert not Student.objects.exists()
    for _attempt in range(2):
        stored = confirm_upload(api, upload)
        assert (stored["status"], stored["changes"]) == ("stored", upload["changes"])
    assert Student.objects.count() == 2
    repeated = preview_file(api, "students", STUDENTS)
    assert get_error(api.post_action(repeated, "confirm")) == (409, "nothing_to_store")
    assert get_error(api.post_action(repeated, "undo")) == (409, "wrong_upload_status")
    assert get_error(api.post_action(upload, "abandon")) == (409, "wrong_upload_status")
    assert api.post_action(upload, "undo").json()["status"] == "undone"
    assert not Student.objects.exists()


def test_an_invalid_file_has_the_problems_of_the_page(api, office):
    upload = preview_file(api, "students", INVALID_STUDENTS)
    [problem] = upload["problems"]
    page_url = preview_upload(office, "students", INVALID_STUDENTS).get_absolute_url()
    assert problem["message"] in get_text(office.get(page_url))
    assert (upload["status"], [cell["cell"] for cell in problem["cells"]]) == ("refused", ["A3"])
    assert get_error(api.post_action(upload, "confirm")) == (409, "wrong_upload_status")
    report = api.get(f"/api/v1/uploads/{upload['id']}/error-report")
    assert "学生乙" in str(read_workbook_rows(report))


def test_an_outdated_preview_stores_nothing(api):
    upload = preview_file(api, "students", STUDENTS)
    Student.objects.create(number="2026001", name="学生甲")
    assert confirm_upload(api, upload)["status"] == "previewed"
    assert Student.objects.count() == 1


def test_columns_and_identity_questions_are_answered_in_a_new_preview(api):
    User.objects.create(username="T1002", name="教师甲")
    rows = [["X", "姓名", "职称"], ["T1020", "教师甲", "讲师"]]
    upload = preview_file(api, "staff", rows)
    role = "staff_id"
    assert role in upload["report"]["roles"], upload
    for columns in ({"Y": role}, {"X": "no-such-role"}):
        response = api.post_action(upload, "preview", columns=columns)
        assert get_error(response) == (422, "invalid_parameters")
    upload = api.complete_upload_job(api.post_action(upload, "preview", columns={"X": role}))
    [question] = upload["settings"]
    assert list(question["choices"]) == ["", "T1002", "T1020"]
    response = api.post_action(upload, "preview", settings={question["name"]: "T1002"})
    assert confirm_upload(api, api.complete_upload_job(response))["status"] == "stored"
    assert list(User.objects.filter(name="教师甲").values_list("username", "title")) == [
        ("T1002", "讲师")
    ]


def test_a_teacher_sends_a_gradebook_but_no_roster(users):
    api = ApiClient(users.teacher)
    rows = build_class_rows({"low": 40}, 2)
    upload = preview_file(api, "gradebook", rows, term=CURRENT_TERM, course="F1")
    upload = api.complete_upload_job(api.post_action(upload, "preview"))  # keeps the defaults
    assert confirm_upload(api, upload)["status"] == "stored"
    assert len(api.fetch_items("forecasts", term=CURRENT_TERM)) == len(rows) - 1
    assert get_error(api.post_file("students", STUDENTS)) == (403, "permission_denied")


def test_college_staff_cannot_change_another_colleges_student(users):
    Student.objects.create(number="2026001", college=users.arts)
    assert preview_file(ApiClient(users.college), "students", STUDENTS)["status"] == "refused"


@pytest.mark.parametrize(
    ("options", "field"), [({}, "term"), ({"term": CURRENT_TERM, "trem": "1"}, "trem")]
)
def test_a_missing_or_unknown_option_is_named(api, options, field):
    response = api.post_file("enrolments", ENROLMENTS, **options)
    assert (response.status_code, list(response.json()["fields"])) == (422, [field])
    assert not Upload.objects.exists()


def test_a_read_only_token_and_a_full_quota_send_nothing(api, users, monkeypatch):
    read_only = ApiClient(users.office, is_read_only=True)
    assert get_error(read_only.post_file("students", STUDENTS)) == (403, "read_only_token")
    upload = preview_file(api, "students", STUDENTS)
    assert get_error(read_only.post_action(upload, "confirm")) == (403, "read_only_token")
    monkeypatch.setattr(storage, "MAX_PENDING_FILES", 1)
    assert get_error(api.post_file("students", STUDENTS)) == (409, "upload_quota_exceeded")
    assert [item["status"] for item in read_only.fetch_items("uploads")] == ["previewed"]


def test_a_failed_job_is_a_problem(api, monkeypatch):
    monkeypatch.setattr(storage, "read_pending_file", lambda _upload: 1 / 0)
    upload_id = api.post_file("students", STUDENTS).json()["id"]
    run_queued_jobs(may_fail=True)
    upload = api.get(f"/api/v1/uploads/{upload_id}").json()
    assert (upload["is_busy"], upload["problem_count"]) == (False, 1)


def test_the_manuals_script_pushes_files(live_server, api, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)

    def run_script(kind, rows, *options):
        (file_path := tmp_path / "file.csv").write_bytes(to_csv(rows))
        with subprocess.Popen(
            [sys.executable, "-c", script, kind, file_path, *options],
            env={"SITE_URL": live_server.url, "TOKEN": api.token},
        ) as process:
            wait_until(lambda: run_queued_jobs() or process.poll() is not None)
        return process.returncode

    Student.objects.create(number="2026001")
    classes = [["课程代码", "教学班", "教师工号"], ["C1", "1班", "teacher"]]
    confirm_upload(api, preview_file(api, "classes", classes, term=CURRENT_TERM))
    assert [run_script("enrolments", ENROLMENTS, f"term={CURRENT_TERM}") for _ in range(2)] == [
        0,
        0,
    ]
    assert run_script("students", INVALID_STUDENTS) == 1
    assert Enrolment.objects.get().student.number == "2026001"
    statuses = [upload["status"] for upload in api.fetch_items("uploads")]
    assert statuses == ["abandoned", "abandoned", "stored", "stored"]


def test_the_manual_lists_every_error_code():
    assert [code for code in ErrorCode if f"`{code}`" not in MANUAL] == []
