"""Matching a gradebook's students to stored ones, and adding those who are new."""

from collections.abc import Mapping, Sequence
from typing import Any

from core.campus.bulk import delete_unreferenced, insert_rows
from core.campus.models import Student
from core.i18n import N_, TranslatableText
from core.uploads.identities import PersonReference, resolve_upload_ids
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from predictor.importers.classes import build_error
from predictor.parsers.students import ParsedStudent

_NO_ROSTER_DETAILS = {
    "email": "",
    "cohort": "",
    "college": None,
    "counsellor": None,
    "parent_email": "",
    "parent_phone": "",
    "major": "",
    "entry_year": None,
    "status": "",
}


def resolve_students(
    students: Sequence[ParsedStudent],
    upload: Upload,
    result: ImportResult,
    *,
    is_overseer: bool,
    is_past_term: bool,
) -> dict[str, int]:
    """Return the primary key for each id in the file, and record what changed in `result`.

    Only an overseer's file for a running term adds students to the roster. In any other, an
    unknown id gets an unconfirmed record with no name, which the roster does not list.
    """
    adds_to_roster = is_overseer and not is_past_term
    # An earlier cohort's ids differ from today's by one digit, and nobody in it is mailed. So for
    # a past term the names are withheld, and an id is matched only by its normalised form.
    identities = (
        PersonReference(
            student.student_id, "" if is_past_term else student.name, student.sheet, student.cell
        )
        for student in students
    )
    numbers = resolve_upload_ids(upload, Student, identities, result.notes, one_row_per_person=True)
    names = {numbers[student.student_id]: student.name for student in students}
    if len(names) < len(students):
        raise build_error(N_("Two of the file's student IDs stand for one student. Keep one row."))
    listed = Student.objects.filter(number__in=names).order_by()
    was_confirmed = dict(listed.values_list("number", "is_confirmed"))
    off_roster = sorted(number for number in names if not was_confirmed.get(number))
    rows: list[dict[str, object]]
    if adds_to_roster:
        rows = [{"number": number, "name": names[number]} for number in off_roster]
        insert_rows(Student, rows, unique_fields=["number"], update_fields=["name", "is_confirmed"])
        text = N_("Students who are not on the roster, and are added to it: %(count)s")
    else:
        # Another course's upload may insert the same number first. The no-op update allows that.
        rows = [{"number": number, "is_confirmed": False} for number in off_roster]
        insert_rows(Student, rows, unique_fields=["number"], update_fields=["number"])
        text = N_(
            "Students who are not on the roster, and are listed only in this class: %(count)s"
        )
    if off_roster:
        messages = result.changes if adds_to_roster else result.notes
        messages.append(TranslatableText(text, {"count": len(off_roster)}))
    student_ids = dict(listed.values_list("number", "pk"))
    result.undo_data["students"] = [
        student_ids[number] for number in off_roster if number not in was_confirmed
    ]
    result.undo_data["confirmed_students"] = [
        student_ids[number] for number in off_roster if adds_to_roster and number in was_confirmed
    ]
    return {file_id: student_ids[number] for file_id, number in numbers.items()}


def remove_added_students(undo_data: Mapping[str, Any], *, is_overseer: bool) -> None:
    """Take an upload's students off the roster again, unless they have been used or edited."""
    unedited = Student.objects.filter(**_NO_ROSTER_DETAILS)
    created = unedited.filter(pk__in=undo_data.get("students", []))
    delete_unreferenced(created if is_overseer else created.filter(is_confirmed=False))
    if is_overseer:
        confirmed = unedited.filter(pk__in=undo_data.get("confirmed_students", []))
        confirmed.update(is_confirmed=False, name="", pinyin="")
