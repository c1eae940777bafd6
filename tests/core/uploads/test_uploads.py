"""The upload workflow, tested with ratings files."""

from datetime import timedelta

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from core.campus.models import Term, User
from core.campus.terms import get_term_code
from core.jobs.attempts import INTERRUPTED_MESSAGE
from core.jobs.models import Job
from core.uploads import services, storage
from core.uploads.models import PendingFile, Upload
from core.uploads.notices import get_notices
from evaluation.models import ClassRatings, Round
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    submit_preview,
    upload_file,
)
from tests.support.ratings import HEADER, TERM, get_results, make_ratings_table, make_responses

ROWS = make_ratings_table(make_responses("T1", [5, 5, 4, 4, 3], name="Made Up"))


def get_page_text(client, upload):
    return get_text(client.get(upload.get_absolute_url()))


def test_a_preview_shows_what_would_change_and_stores_nothing(office):
    upload = preview_upload(
        office, "ratings", [["Title"], *ROWS, ["平均"] + [""] * 4 + [4.2] * 10], term=TERM
    )
    page = get_page_text(office, upload)
    assert "New teachers: 1. New courses: 1. New classes: 1. Responses: 5, in classes: 1" in page
    assert "Rows read: 5" in page
    assert "Skipped" in page
    assert not Term.objects.exists()
    assert not User.objects.filter(username="T1").exists()


def test_confirming_stores_scores_and_deletes_the_file(office):
    upload = upload_file(office, "ratings", ROWS, "autumn.csv", term=TERM)
    assert get_results(Round.objects.get(), "score", "grade") == {"T1": (84.0, "good")}
    assert (PendingFile.objects.count(), upload.parse_report) == (0, None)
    _, row = read_workbook_rows(office.get(reverse("uploads:history"), {"download": "xlsx"}))
    assert row[:4] + row[5:6] == ["autumn.csv", "Ratings of teaching", TERM, "Office", "Stored"]


def test_a_double_click_or_the_same_file_again_changes_nothing(office):
    first, duplicate = (preview_upload(office, "ratings", ROWS, term=TERM) for _ in range(2))
    for upload in (first, first, duplicate):
        services.confirm_upload(upload)
    run_queued_jobs()
    again = preview_upload(office, "ratings", ROWS, term=TERM)
    assert ClassRatings.objects.count() == 1
    for upload in (duplicate, again):
        assert "Everything in this file is stored already" in get_page_text(office, upload)


def test_what_is_stored_is_what_was_previewed(office):
    pending = preview_upload(
        office, "ratings", make_ratings_table(make_responses("T1", [3, 3, 3, 3, 5])), term=TERM
    )
    upload_file(office, "ratings", ROWS, term=TERM)
    assert submit_preview(office, pending, "confirm").status == "previewed"
    assert "Classes whose stored responses these replace: 1." in get_page_text(office, pending)
    assert get_results(Round.objects.get(), "score") == {"T1": 84.0}


def test_a_changed_setting_is_previewed_before_it_is_confirmed(office):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    assert submit_preview(office, upload, "confirm", reverse="on").status == "previewed"
    assert submit_preview(office, upload, "confirm").status == "stored"
    assert get_results(Round.objects.get(), "score") == {"T1": 36.0}


def test_whoever_confirms_with_a_changed_setting_is_told_that_nothing_is_stored(office):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    assert "Nothing is stored yet" not in get_page_text(office, upload)
    pending = submit_form(office, upload.get_absolute_url(), "confirm", reverse="on")
    run_queued_jobs()
    assert "Nothing is stored yet" in get_text(office.get(pending.wsgi_request.get_full_path()))


def test_invalid_cells_are_reported_together_and_in_a_download_without_student_ids(office):
    rows = [list(row) for row in ROWS]
    rows[2][6], rows[4][9] = 7, "=good"
    upload = preview_upload(office, "ratings", rows, term=TERM)
    page = get_page_text(office, upload)
    error_report = str(
        read_workbook_rows(office.get(reverse("uploads:marked-rows", args=[upload.pk])))
    )
    assert upload.status == "refused"
    assert all(word in page for word in ("G3 7", "J5 =good"))
    assert "=good" in error_report
    assert "S000" not in page + error_report
    assert not Round.objects.exists()


def test_a_corrupt_file_fails_only_its_own_upload(office):
    broken = preview_upload(office, "ratings", b"PK\x03\x04 cut off", "cut.xlsx", term=TERM)
    assert "damaged" in get_page_text(office, broken)
    assert upload_file(office, "ratings", ROWS, term=TERM).status == "stored"


def test_a_column_mapping_is_saved_only_for_its_user(office, users, create_client):
    def build_rows(teacher):
        return [[HEADER[0], "Who", *HEADER[2:]], *make_responses(teacher, [5] * 5)]

    upload = preview_upload(office, "ratings", build_rows("T1"), term=TERM)
    submit_preview(office, upload, "again", **{"layout-1": "teacher_id"})
    assert submit_preview(office, upload, "confirm").status == "stored"
    assert preview_upload(office, "ratings", build_rows("T2"), term=TERM).status == "previewed"
    colleague = create_client(users.other_office)
    assert preview_upload(colleague, "ratings", build_rows("T2"), term=TERM).status == "refused"


def test_the_template_is_a_file_that_uploads(office):
    response = office.post(reverse("uploads:new", args=["ratings"]), {"term": TERM, "template": ""})
    assert (
        upload_file(office, "ratings", response.getvalue(), "t.xlsx", term=TERM).status == "stored"
    )


@pytest.mark.parametrize(
    ("hours", "status", "file_count"), [(23, "previewed", 1), (25, "abandoned", 0)]
)
def test_an_unconfirmed_file_is_deleted_after_24_hours(office, hours, status, file_count):
    preview_upload(office, "ratings", ROWS, term=TERM)
    with time_machine.travel(timezone.now() + timedelta(hours=hours)):
        storage.abandon_expired_uploads()
    assert (Upload.objects.get().status, PendingFile.objects.count()) == (status, file_count)


def test_abandoning_stops_an_import_that_is_queued(office):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    services.confirm_upload(upload)
    office.post(reverse("uploads:abandon", args=[upload.pk]))
    run_queued_jobs()
    assert (ClassRatings.objects.count(), PendingFile.objects.count()) == (0, 0)


def test_a_preview_is_private_but_the_office_sees_the_history(office, users, create_client):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    colleague, secretary = create_client(users.other_office), create_client(users.college)
    assert colleague.get(upload.get_absolute_url()).status_code == 404
    submit_preview(office, upload, "confirm")
    assert "Responses: 5" in get_page_text(colleague, upload)
    assert secretary.get(upload.get_absolute_url()).status_code == 404


def test_an_import_whose_job_failed_can_be_previewed_and_confirmed_again(office):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    services.confirm_upload(upload)
    Job.objects.filter(status="queued").update(status="failed", error=INTERRUPTED_MESSAGE.to_json())
    assert submit_preview(office, upload, "again").status == "previewed"
    assert submit_preview(office, upload, "confirm").status == "stored"


def test_replacing_a_refused_file_abandons_it_and_prefills_its_term(office):
    refused = preview_upload(
        office, "classes", [["课程代码", "教学班"], ["M1", ""]], term="2025-2026-1"
    )
    form = office.post(reverse("uploads:abandon", args=[refused.pk]), {"replace": ""}, follow=True)
    refused.refresh_from_db()
    assert (refused.status, form.context["target"]["term"].value()) == ("abandoned", "2025-2026-1")


def get_notice_urls(user):
    return [notice.url for notice in get_notices(user)]


def test_the_home_page_lists_only_files_that_are_not_stored(office, users):
    preview_upload(office, "ratings", [*ROWS, ["S9", "T1", "", "K", "1", *[9] * 10]], term=TERM)
    preview_upload(office, "ratings", ROWS, term=TERM)
    other_term = preview_upload(
        office, "ratings", ROWS, term=get_term_code(timezone.localdate(), 3)
    )
    assert len(get_notice_urls(users.office)) == 3
    upload_file(office, "ratings", ROWS, term=TERM)
    preview_upload(office, "ratings", ROWS, "copy.csv", term=TERM)
    assert get_notice_urls(users.office) == [other_term.get_absolute_url()]
