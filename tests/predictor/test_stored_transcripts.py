"""Uploading, correcting, undoing, merging and erasing transcripts. All people are made up."""

import random

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from core.campus.models import Student
from core.campus.terms import get_term_code
from core.spreadsheets import ParseOptions, load_book
from core.uploads import pipeline
from core.uploads import services as upload_services
from core.uploads.models import Upload
from predictor.calculation.credit_rules import PRESETS
from predictor.calculation.credit_warnings import compute_credit_warnings
from predictor.calculation.transcript_storage import compute_changes, decode_attempts
from predictor.models import TranscriptBatch, TranscriptPart
from predictor.parsers.transcript import read_transcript
from predictor.queries.credit_warnings import get_transcript_summary
from predictor.queries.transcripts import load_plans, load_student_facts, load_transcript
from predictor.services.warning_lists import compute_warning_list
from roster.services.merging import merge_students
from tests.support.helpers import preview_upload, submit_preview, to_csv, upload_file
from tests.support.skip_markers import needs_shared
from tools.benchmarks import transcript_accuracy
from xuejian.backup.dump import create_backup
from xuejian.backup.restore import restore_backup
from xuejian.erasure import services as erasure
from xuejian.erasure.queries import get_expired_terms

HEADER = ["学号", "学期", "课程代码", "学分", "成绩"]
AUTUMN, SPRING = "2025-2026-1", "2025-2026-2"
FIRST = [HEADER, ["S1", AUTUMN, "A", 4, 80], ["S1", AUTUMN, "B", 3, 50], ["S2", AUTUMN, "A", 4, 70]]


def read_marks():
    numbers = dict(Student.objects.values_list("pk", "number"))
    columns = load_transcript().attempts[["student_id", "term", "course", "mark"]]
    return sorted((numbers[pk], *values) for pk, *values in columns.itertuples(index=False))


def get_counts(messages):
    return {message["text"].partition(":")[0]: message["params"]["count"] for message in messages}


def undo_upload(client, upload):
    client.post(reverse("uploads:undo", args=[upload.pk]))
    upload.refresh_from_db()
    return upload.status


def test_a_cumulative_export_stores_only_its_changes_and_can_be_undone(office):
    first = upload_file(office, "transcripts", FIRST)
    first_marks = read_marks()
    assert preview_upload(office, "transcripts", FIRST).has_nothing_to_store

    rows = [HEADER, ["S1", AUTUMN, "A", 4, 55], *FIRST[2:], ["S1", SPRING, "B", 3, 65]]
    second = upload_file(office, "transcripts", rows)

    assert get_counts(second.changes) == {
        "Marks added": 1,
        "Stored marks that the file corrects": 1,
    }
    assert read_marks() == [
        ("S1", AUTUMN, "A", 55),
        ("S1", AUTUMN, "B", 50),
        ("S1", SPRING, "B", 65),
        ("S2", AUTUMN, "A", 70),
    ]
    assert undo_upload(office, first) == "stored"
    assert (undo_upload(office, second), read_marks()) == ("undone", first_marks)
    assert (undo_upload(office, first), read_marks()) == ("undone", [])
    assert not Student.objects.exists()


def test_omitted_marks_are_kept_unless_the_user_removes_them(office):
    upload_file(office, "transcripts", FIRST)
    upload = preview_upload(office, "transcripts", FIRST[:2])
    assert upload.has_nothing_to_store

    submit_preview(office, upload, "again", mode="replace")
    submit_preview(office, upload, "confirm")

    assert read_marks() == [("S1", AUTUMN, "A", 80), ("S2", AUTUMN, "A", 70)]


def test_a_deferral_removes_a_stored_mark_and_a_blank_does_not(office):
    upload_file(office, "transcripts", FIRST)
    rows = [HEADER, ["S1", AUTUMN, "A", 4, ""], ["S1", AUTUMN, "B", 3, "缓考"]]
    upload_file(office, "transcripts", rows)

    assert read_marks() == [("S1", AUTUMN, "A", 80), ("S2", AUTUMN, "A", 70)]


def test_a_file_of_resits_keeps_the_regular_exam(office):
    upload_file(office, "transcripts", FIRST)
    upload_file(office, "transcripts", [[*HEADER, "考试性质"], ["S1", AUTUMN, "B", 3, 61, "补考"]])

    assert [row[3] for row in read_marks() if row[2] == "B"] == [50, 61]


@pytest.mark.parametrize("step", [1, -1])
def test_a_course_counts_once_if_only_one_file_has_its_code(office, step):
    files = [
        [[*HEADER, "课程名称"], ["S1", AUTUMN, "A", 4, 50, "代数"]],
        [["学号", "学期", "课程名称", "学分", "成绩"], ["S1", SPRING, "代数", 4, 70]],
    ]
    for rows in files[::step]:
        upload_file(office, "transcripts", rows)

    assert get_transcript_summary(Student.objects.get()) == (4, 0, 2.0, [])


def test_layers_equal_a_dictionary_that_each_file_updates():
    rng, batches, expected = random.Random(0), [], {}
    keys = [(pk, term, code) for pk in (1, 2, 3) for term in (AUTUMN, SPRING) for code in "ABC"]
    for _file_index in range(12):
        listed = {
            key: rng.choice([40, 70, 90, "缓考"]) for key in rng.sample(keys, rng.randint(1, 9))
        }
        rows = [HEADER, *([f"S{pk}", *key, 2, mark] for (pk, *key), mark in listed.items())]
        transcript = read_transcript(load_book(to_csv(rows)), ParseOptions())
        ids, drops_omitted = {f"S{key[0]}": key[0] for key in listed}, rng.random() < 0.3
        batches.append(compute_changes(batches, transcript, ids, drops_omitted=drops_omitted).batch)
        terms = {key[1] for key in listed}
        expected = {
            key: mark
            for key, mark in (expected | listed).items()
            if mark != "缓考"
            and not (
                drops_omitted and key not in listed and key[0] in ids.values() and key[1] in terms
            )
        }
        actual = decode_attempts(batches)[["student_id", "term", "course", "mark"]]
        assert sorted(actual.itertuples(index=False, name=None)) == sorted(
            (*key, mark) for key, mark in expected.items()
        )


def test_bad_cells_are_all_listed_and_nothing_is_stored(office):
    rows = [*FIRST, ["S3", "soon", "A", 4, 101], ["S3", AUTUMN, "B", "many", 60]]
    upload = preview_upload(office, "transcripts", rows)

    cells = {cell["cell"] for group in upload.input_error["groups"] for cell in group["cells"]}
    assert (upload.status, cells) == ("refused", {"B5", "E5", "D6"})
    assert (TranscriptBatch.objects.count(), Student.objects.count()) == (0, 0)


def test_an_upload_stored_between_reading_and_storing_is_taken_into_account(office):
    upload = Upload(kind="transcripts", file_name="late.csv")
    contents = pipeline.parse_upload(upload, load_book(to_csv(FIRST)))
    upload_file(office, "transcripts", FIRST[:2])

    assert get_counts(
        pipeline.serialize_messages(pipeline.commit_import(upload, contents).changes)
    ) == {
        "Marks added": 2,
        "Students created": 1,
    }


def test_an_older_upload_cannot_be_stored_over_a_later_one(office):
    older = preview_upload(office, "transcripts", FIRST)
    upload_file(office, "transcripts", [HEADER, ["S1", AUTUMN, "A", 4, 99]])

    assert submit_preview(office, older, "confirm").status == "refused"
    assert read_marks() == [("S1", AUTUMN, "A", 99)]


def test_a_merge_joins_two_transcripts_and_an_erasure_deletes_both(office, users):
    upload_file(office, "transcripts", [*FIRST[:3], ["X9", AUTUMN, "C", 2, 90]])
    target, source = Student.objects.all()

    merge_students(source, target, users.office)
    assert get_transcript_summary(target)[:2] == (6, 3)

    erasure.erase_student(target, users.office)
    assert not TranscriptPart.objects.exists()


def test_retention_erases_a_transcript_whole_once_its_last_term_has_expired(office, users):
    old, recent = (get_term_code(timezone.localdate(), ago) for ago in (6, 1))
    rows = [["S1", old, "A", 4, 80], ["S2", old, "A", 4, 70], ["S2", recent, "B", 4, 60]]
    upload_file(office, "transcripts", [HEADER, *rows])
    erasure.set_retention(1, users.office)
    assert get_expired_terms() == [old]

    erasure.erase_term(old)

    assert read_marks() == [("S2", old, "A", 70), ("S2", recent, "B", 60)]
    assert get_expired_terms() == []


def test_plans_accept_numbers_and_terms_and_are_undone_in_any_order(office):
    header = ["专业", "年级", "学期", "计划学分"]
    rows = [header, ["数学", "", "第一学期", 20], ["数学", "2025级", SPRING, 22.5]]
    first = upload_file(office, "planned-credits", rows)
    upload_file(office, "planned-credits", [header, ["数学", "", 1, 21]])
    assert load_plans() == {("数学", None): {1: 21}, ("数学", 2025): {2: 22.5}}

    undo_upload(office, first)
    assert load_plans() == {("数学", None): {1: 21}}

    rows = [header, ["数学", "", SPRING, 20], ["数学", "", 1, 2], ["数学", "", 1, 3]]
    assert preview_upload(office, "planned-credits", rows).input_error["count"] == 2


def test_the_latest_upload_says_who_has_a_disciplinary_record(office):
    rows = [[*HEADER, "处分"], [*FIRST[1], "警告"], [*FIRST[3], "无"]]
    upload_file(office, "transcripts", rows)
    first, second = Student.objects.values_list("pk", flat=True)
    assert load_student_facts()[1] == {first}

    rows = [
        ["学号", "处分", "是否解除"],
        ["S1", "警告", "是"],
        ["S2", "记过", ""],
        ["S2", "警告", "是"],
    ]
    upload_file(office, "disciplinary-records", rows)
    assert load_student_facts()[1] == {second}

    assert preview_upload(
        office, "disciplinary-records", [rows[0], ["Z77", "警告", ""]]
    ).input_error


def test_a_file_with_no_marks_yet_stores_none(office):
    upload_file(office, "transcripts", [HEADER, ["S1", AUTUMN, "A", 4, ""]])

    assert (read_marks(), get_transcript_summary(Student.objects.get())) == ([], None)
    assert compute_warning_list().due == {}


@pytest.mark.django_db(transaction=True)
def test_a_backup_restores_transcripts_that_can_still_be_undone(office, tmp_path):
    upload = upload_file(office, "transcripts", FIRST)
    expected = read_marks()
    create_backup(tmp_path / "backup.zip")
    call_command("flush", interactive=False)

    restore_backup(tmp_path / "backup.zip")

    assert read_marks() == expected
    upload_services.undo_upload(upload, upload.owner)
    assert read_marks() == []


@needs_shared
def test_public_transcripts_stored_in_overlapping_parts_give_the_levels_of_the_whole_file(db):
    header, *lines = transcript_accuracy.TRANSCRIPT_PATH.read_bytes().splitlines()
    for part in (lines[:70_000], lines[50_000:]):
        upload = Upload(kind="transcripts", file_name="part.csv")
        book = load_book(b"\n".join([header, *part]))
        pipeline.commit_import(upload, pipeline.parse_upload(upload, book))
    whole = read_transcript(load_book(b"\n".join([header, *lines])), ParseOptions())
    students = compute_credit_warnings(whole, PRESETS["default"])

    numbers = dict(Student.objects.values_list("pk", "number"))
    actual = {numbers[pk]: due["level"] for pk, due in compute_warning_list().due.items()}
    assert actual == students.loc[students["level"] != "", "level"].to_dict()
