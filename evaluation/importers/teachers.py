"""Matching a file's teachers to staff, within the uploader's scope, and creating the new ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from core.campus import role_changes, staff_numbers
from core.campus.bulk import insert_rows
from core.campus.models import College, Role, RoleGrant, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.identities import PersonReference, resolve_upload_ids
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.parsers.teachers import RatedClass

_MAX_EXAMPLES = 5
_MAX_FIELD_LENGTH = 150  # of `User.username` and `User.name`

OWN_RESULT = TranslatableText(
    N_("Nobody may change their own result. Ask a colleague in the office.")
)
_NAMESAKES = TranslatableText(N_("Several members of staff have this name."))
_OUT_OF_SCOPE = TranslatableText(N_("This teacher is not in your college."))
_TOO_LONG = TranslatableText(N_("This is too long for a staff number or a name."))
_REMEDIES = {
    OWN_RESULT: TranslatableText(N_("You can upload the file without your own rows.")),
    _NAMESAKES: TranslatableText(
        N_("Choose who is meant in the preview, or add a column of staff numbers.")
    ),
    _OUT_OF_SCOPE: TranslatableText(N_("Delete their rows, or ask the office to upload the file.")),
}


class StaffRecord(NamedTuple):
    pk: int
    name: str
    college_id: int | None


@dataclass(frozen=True)
class TeacherMatch:
    """The result of matching a file's rows to staff, before anything is written."""

    rows: Sequence[RatedClass]
    numbers: Sequence[str]
    """The staff number for each row. It is the name for a new teacher with no number."""
    names: Mapping[str, str]
    """The name in the file, by staff number."""
    staff: Mapping[str, StaffRecord]
    """The stored staff by number, including those who get their number from this file."""
    notes: Sequence[TranslatableText]

    @property
    def teacher_ids(self) -> tuple[int | None, ...]:
        """The primary key for each row, or None for a new teacher."""
        return tuple(
            record.pk if (record := self.staff.get(number)) else None for number in self.numbers
        )


def match_teachers(rows: Sequence[RatedClass], upload: Upload) -> TeacherMatch:
    """Match `rows` to staff without writing to the database.

    Raise `InputError` for a teacher who is ambiguous or outside the owner's scope. Questions for
    the preview are put in `upload.options`.
    """
    reject_rows(
        (
            row
            for row in rows
            if max(len(row.teacher_id), len(row.teacher_name)) > _MAX_FIELD_LENGTH
        ),
        _TOO_LONG,
    )
    records = User.objects.unmerged().order_by().values_list("username", "pk", "name", "college")
    staff = {number: StaffRecord(pk, name, college) for number, pk, name, college in records}
    notes: list[TranslatableText] = []
    numbers = _resolve_staff_numbers(rows, staff, upload, notes)
    names = dict.fromkeys(numbers, "")
    names |= {
        number: row.teacher_name
        for number, row in zip(numbers, rows, strict=True)
        if row.teacher_name
    }
    for number, user in staff_numbers.find_unnumbered_users(names).items():
        staff[number] = staff[user.username]
    match = TeacherMatch(rows, numbers, names, staff, notes)
    _check_scope(match, upload.owner)
    notes += _describe_name_conflicts(match) + _describe_unnumbered(match)
    return match


def store_teachers(match: TeacherMatch, owner: User | None, result: ImportResult) -> list[int]:
    """Create or number the teachers of `match`, and return the primary key for each row."""
    result.notes += match.notes
    result.record_change("teachers", match.numbers)
    if numbered := staff_numbers.assign_staff_numbers(match.names):
        result.undo_data["numbered"] = [user.pk for user in numbered]
        result.changes.append(staff_numbers.describe_assignment(numbered))
    college_names = {number: "" for number in match.names if number not in match.staff}
    for number, row in zip(match.numbers, match.rows, strict=True):
        if number in college_names and row.teacher_college:
            college_names[number] = row.teacher_college
    college_ids = resolve_colleges(college_names.values(), owner, result)
    insert_rows(
        User,
        [
            {"username": number, "name": match.names[number], "college_id": college_ids[college]}
            for number, college in college_names.items()
        ],
    )
    pks = dict(User.objects.order_by().values_list("username", "pk"))
    pks |= {number: record.pk for number, record in match.staff.items()}
    if college_names:
        result.undo_data["teachers"] = [pks[number] for number in college_names]
        count = len(college_names)
        result.changes.append(TranslatableText(N_("New teachers: %(count)s."), {"count": count}))
    teacher_ids = [pks[number] for number in match.numbers]
    _grant_teacher_role(match, result.undo_data.get("teachers", []), owner, result)
    return teacher_ids


def _grant_teacher_role(
    match: TeacherMatch, new_ids: Sequence[int], owner: User | None, result: ImportResult
) -> None:
    """Give the role to the new teachers and, if `owner` may give roles, to the stored ones."""
    with_role = set(RoleGrant.objects.filter(role=Role.TEACHER).values_list("user", flat=True))
    numbers_by_pk = {
        record.pk: number
        for number in match.names
        if (record := match.staff.get(number)) and record.pk not in with_role
    }
    if numbers_by_pk and not permissions.has_full_scope(owner):
        text = N_("Only the office gives roles. People whose roles stay as they are: %(count)s.")
        result.notes.append(TranslatableText(text, {"count": len(numbers_by_pk)}))
        numbers_by_pk = {}
    insert_rows(
        RoleGrant,
        [{"user_id": pk, "role": Role.TEACHER.value} for pk in (*new_ids, *numbers_by_pk)],
        unique_fields=["user_id", "role"],
        update_fields=["role"],
    )
    if numbers_by_pk:
        changes = [
            role_changes.RoleChange(number, Role.TEACHER.value, gained=True)
            for number in numbers_by_pk.values()
        ]
        role_changes.audit_role_changes(owner, changes)
        result.changes += role_changes.summarize_role_changes(changes)
        result.undo_data["teacher_roles"] = list(numbers_by_pk)


def resolve_colleges(
    names: Iterable[str], owner: User | None, result: ImportResult
) -> dict[str, int | None]:
    """Return the college id for each of `names`, which the caller has checked against the scope.

    Everything that college staff create belongs to their college. For the office, a missing
    college is created and a blank name means no college.
    """
    if owner and not owner.is_office:
        return dict.fromkeys(names, owner.college_id)
    college_ids: dict[str, int | None] = {
        "": None,
        **dict(College.objects.values_list("name", "pk")),
    }
    missing = sorted(set(names) - college_ids.keys())
    if created := College.objects.bulk_create(College(name=name) for name in missing):
        result.undo_data.setdefault("colleges", []).extend(college.pk for college in created)
        college_ids |= {college.name: college.pk for college in created}
    return college_ids


def is_other_college(name: str, owner: User | None) -> bool:
    """Return whether a file's college `name` is outside the scope of `owner`."""
    if owner is None or owner.is_office or not name:
        return False
    return owner.college is None or name != owner.college.name


def format_row_label(row: RatedClass) -> str:
    """Return the teacher's name with the course and class, which tell namesakes' rows apart."""
    return " ".join(filter(None, [row.teacher_name, row.course_name, row.course, row.class_name]))


def build_problem(message: TranslatableText, row: RatedClass) -> Problem:
    value = row.teacher_id or format_row_label(row)
    return Problem(message, _REMEDIES.get(message), row.sheet, row.cell, value)


def reject_rows(rows: Iterable[RatedClass], message: TranslatableText) -> None:
    """Raise `InputError` with `message` for each of `rows`, if there is any."""
    if problems := [build_problem(message, row) for row in rows]:
        raise InputError(problems)


def _resolve_staff_numbers(
    rows: Sequence[RatedClass],
    staff: Mapping[str, StaffRecord],
    upload: Upload,
    notes: list[TranslatableText],
) -> list[str]:
    identities = (
        PersonReference(row.teacher_id, row.teacher_name, row.sheet, row.cell) for row in rows
    )
    numbers_by_id = resolve_upload_ids(upload, User, identities, notes)
    numbers_by_name = defaultdict(list)
    for number in sorted(staff):
        numbers_by_name[staff[number].name].append(number)
    numbers, ambiguous_rows = [], []
    for row in rows:
        if row.teacher_id:
            numbers.append(numbers_by_id[row.teacher_id])
            continue
        candidates = numbers_by_name.get(row.teacher_name, [row.teacher_name])
        number = candidates[0]
        if len(candidates) > 1:
            label = format_row_label(row)
            upload.options.setdefault("namesakes", {})[label] = candidates
            number = upload.options.get("namesake_answers", {}).get(label, "")
            if number not in candidates:
                ambiguous_rows.append(row)
        numbers.append(number)
    reject_rows(ambiguous_rows, _NAMESAKES)
    return numbers


def _check_scope(match: TeacherMatch, owner: User | None) -> None:
    if owner is None or owner.is_office:
        return
    out_of_scope = {}
    for number, row in zip(match.numbers, match.rows, strict=True):
        college_id = match.staff[number].college_id if number in match.staff else owner.college_id
        is_managed = permissions.can_manage_college(owner, college_id)
        if not is_managed or is_other_college(row.teacher_college, owner):
            out_of_scope[number] = row
    reject_rows(out_of_scope.values(), _OUT_OF_SCOPE)


def _describe_name_conflicts(match: TeacherMatch) -> list[TranslatableText]:
    conflicts = [
        f"{number} {name} ({record.name})"
        for number, name in match.names.items()
        if (record := match.staff.get(number)) and record.name and name not in {"", record.name}
    ]
    text = N_(
        "Teachers whose name differs from the staff list's: %(count)s, such as %(names)s. "
        "They were matched by staff number, so check those numbers."
    )
    return describe_examples(text, conflicts)


def _describe_unnumbered(match: TeacherMatch) -> list[TranslatableText]:
    names = dict.fromkeys(
        number
        for number, row in zip(match.numbers, match.rows, strict=True)
        if not row.teacher_id and number not in match.staff
    )
    text = N_(
        "Names that no member of staff has: %(count)s, such as %(names)s. They are taken for "
        "new teachers with no staff number, so check their spelling."
    )
    return describe_examples(text, list(names))


def describe_examples(text: str, names: Sequence[str]) -> list[TranslatableText]:
    """Return `text` with the `count` of `names` and the first few `names`, or nothing if empty."""
    message = TranslatableText(text, {"count": len(names), "names": tuple(names[:_MAX_EXAMPLES])})
    return [message] if names else []
