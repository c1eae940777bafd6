"""The teacher and the class that each row is about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.identifiers import normalize_identifier
from core.spreadsheets import cells
from core.spreadsheets.book import IntArray
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.non_data_rows import FILL_IN
from core.spreadsheets.normalization import normalize_text
from core.spreadsheets.parse_report import AddressedRecord
from core.spreadsheets.table import ColumnValues, Table
from evaluation.parsers.grouping import group_rows
from evaluation.parsers.terms import read_term

type TeacherIdentity = tuple[str, str]
"""A staff id and a name, of which one may be blank."""

_MAX_LISTED_NAMES = 10
_EQUAL_DIGIT_GROUPS = re.compile(r"\d{3}(?:[,\s]\d{3})+")


@dataclass(frozen=True, order=True)
class RatedClass(AddressedRecord):
    """`college` offers the course. `teacher_id` is "" for a teacher given by name only.

    `term` is the result of `parse_term_code` for the term that the file names.
    """

    teacher_id: str
    teacher_name: str
    course: str = ""
    course_name: str = ""
    class_name: str = ""
    college: str = ""
    teacher_college: str = ""
    term: str = ""
    course_type: str = ""


def resolve_name_column(table: Table) -> Table:
    """Return `table` with a column headed only 姓名 as the teacher's, if it follows their id."""
    column, id_column = table.get_column("student_name"), table.get_column("teacher_id")
    if not column or not id_column or column.is_user_assigned:
        return table
    names_student = any(word in column.header.lower() for word in ("学生", "评价人", "student"))
    if names_student or table.get_columns("teacher_name", "student_id"):
        return table
    ids, names = table.get_codes(id_column), table.get_codes(column)
    pair_count = len(group_rows(ids, names).first_rows)
    if pair_count == len(np.unique(ids)) and len(np.unique(names)) > pair_count / 2:
        return table.replace_column(column, role="teacher_name")
    return table


def read_teachers(table: Table) -> tuple[ColumnValues[TeacherIdentity], list[Diagnostic]]:
    """Return each row's teacher. A blank id or name is completed from the teacher's other rows."""
    ids, id_errors = table.parse_role("teacher_id", _parse_teacher_id)
    names, name_errors = table.parse_role("teacher_name", cells.parse_label)
    first_rows, pair_indexes = group_rows(ids.index, names.index)
    pairs = _unify_id_spellings([(ids[row], names[row]) for row in first_rows])
    name_rows_by_id: dict[str, dict[str, int]] = defaultdict(dict)
    ids_by_name: dict[str, set[str]] = defaultdict(set)
    for (staff_id, name), row in zip(pairs, first_rows.tolist(), strict=True):
        if staff_id and name:
            name_rows_by_id[staff_id].setdefault(name, row)
            ids_by_name[name].add(staff_id)
    shared_names = {name for name, staff_ids in ids_by_name.items() if len(staff_ids) > 1}
    is_ambiguous = ColumnValues(pairs, pair_indexes).match_rows(
        lambda pair: not pair[0] and pair[1] in shared_names
    )
    name_column = table.get_column("teacher_name")
    diagnostics = [
        *id_errors,
        *name_errors,
        table.make_cell_errors(
            [row for rows in name_rows_by_id.values() if len(rows) > 1 for row in rows.values()],
            name_column,
            TranslatableText(N_("One teacher ID has different names in different rows.")),
            TranslatableText(N_("Correct the ID or the name.")),
        ),
        table.make_cell_errors(
            np.flatnonzero(is_ambiguous),
            name_column,
            TranslatableText(N_("Several teachers have this name, and the row has no teacher ID.")),
            TranslatableText(N_("Fill in the teacher ID.")),
        ),
    ]
    if shared_names:
        text = N_("These names belong to more than one teacher ID: %(names)s.")
        listed = tuple(sorted(shared_names)[:_MAX_LISTED_NAMES])
        diagnostics.append(TranslatableText(text, {"names": listed}))
    teachers = [
        (
            staff_id or min(ids_by_name[name], default=""),
            name or min(name_rows_by_id[staff_id], default=""),
        )
        for staff_id, name in pairs
    ]
    return ColumnValues(teachers, pair_indexes).deduplicate(), diagnostics


def _parse_teacher_id(text: str) -> str:
    """Return the id in `text`. Raise for 101,102, which may be two co-teachers or one number."""
    if _EQUAL_DIGIT_GROUPS.fullmatch(normalize_text(text)):
        raise InvalidValueError(
            TranslatableText(N_("This may be one teacher ID with separators, or several IDs.")),
            TranslatableText(N_("Write an ID without separators, and give each teacher a row.")),
        )
    return cells.parse_identifier(text)


def _unify_id_spellings(pairs: Sequence[TeacherIdentity]) -> list[TeacherIdentity]:
    """Give ids with one matching key one spelling, unless they have different names.

    The spelling with no punctuation, the most leading zeros and capital letters is preferred.
    """
    names_by_key = defaultdict(set)
    for staff_id, name in pairs:
        if name:
            names_by_key[normalize_identifier(staff_id)].add(name)

    def get_person_key(staff_id: str, name: str) -> tuple[str, str]:
        key = normalize_identifier(staff_id)
        return key, name if len(names_by_key[key]) > 1 else ""

    ranked = sorted(pairs, key=lambda pair: (pair[0].isalnum(), len(pair[0]), pair[0].swapcase()))
    spellings = {get_person_key(staff_id, name): staff_id for staff_id, name in ranked}
    return [(spellings[get_person_key(staff_id, name)], name) for staff_id, name in pairs]


def read_classes(table: Table) -> tuple[ColumnValues[RatedClass], list[Diagnostic]]:
    """Return each row's class. The distinct classes are sorted."""
    term, term_errors = read_term(table)
    teachers, teacher_diagnostics = read_teachers(table)
    diagnostics = [*term_errors, *teacher_diagnostics]
    parsers = {
        "course": cells.parse_course_code,
        "course_name": cells.parse_text,
        "class": cells.parse_label,
        "college": cells.parse_label,
        "teacher_college": cells.parse_label,
        "course_type": cells.parse_label,
    }
    values = {}
    for role, parse in parsers.items():
        parsed, errors = table.parse_role(role, parse)
        values[role] = parsed.deduplicate()
        diagnostics += errors
    course_role, courses = "course", values["course"]
    if not table.get_column("course"):
        course_role, titles = "course_name", values["course_name"]
        courses = ColumnValues(list(map(cells.parse_label, titles.values)), titles.index)
        courses = courses.deduplicate()
    course_indexes = group_rows(teachers.index, courses.index).indexes
    diagnostics += _check_blanks(table, course_role, courses, teachers.index)
    diagnostics += _check_blanks(table, "class", values["class"], course_indexes)
    first_rows, class_indexes = group_rows(course_indexes, values["class"].index)
    details = [
        _find_most_common(values[role], class_indexes)
        for role in ("course_name", "college", "teacher_college", "course_type")
    ]
    diagnostics += _check_course_types(values["course_type"], class_indexes)
    key_column = table.get_column("teacher_id") or table.get_column("teacher_name")
    classes = []
    for row, title, *colleges, course_type in zip(first_rows.tolist(), *details, strict=True):
        sheet, cell = table.locate_cell(row, key_column)
        fields = (values["course"][row], title, values["class"][row], *colleges, term, course_type)
        classes.append(RatedClass(*teachers[row], *fields, sheet=sheet, cell=cell))
    order = sorted(range(len(classes)), key=classes.__getitem__)
    sorted_classes = [classes[index] for index in order]
    return ColumnValues(sorted_classes, np.argsort(order)[class_indexes]), diagnostics


def _find_most_common(values: ColumnValues[str], class_indexes: IntArray) -> list[str]:
    """Return each class's most common non-blank value, whatever the order of the rows."""
    if len(values.values) == 1:  # usually a column that the file lacks
        return values.values * (int(class_indexes.max(initial=-1)) + 1)
    first_rows, pair_indexes = group_rows(class_indexes, values.index)
    texts = [values.values[index] for index in values.index[first_rows].tolist()]
    counts, classes = np.bincount(pair_indexes).tolist(), class_indexes[first_rows].tolist()
    ranked = sorted(zip(map(bool, texts), counts, texts, classes, strict=True))
    best = {class_index: text for _, _, text, class_index in ranked}
    return [best[index] for index in range(len(best))]


def _check_course_types(types: ColumnValues[str], class_indexes: IntArray) -> Iterator[Diagnostic]:
    has_type = types.match_rows(bool)
    first_rows = group_rows(class_indexes[has_type], types.index[has_type]).first_rows
    if count := int((np.bincount(class_indexes[has_type][first_rows]) > 1).sum()):
        text = N_(
            "Classes whose rows give several course types: %(count)s. "
            "Each class has the type of most of its rows."
        )
        yield TranslatableText(text, {"count": count})


def _check_blanks(
    table: Table, role: str, values: ColumnValues[str], group_indexes: IntArray
) -> Iterator[Diagnostic]:
    """Yield errors for blank cells in a group that has filled ones. They would split a class."""
    if column := table.get_column(role):
        is_in_filled_group = np.isin(group_indexes, group_indexes[values.match_rows(bool)])
        rows = np.flatnonzero((table.get_codes(column) == 0) & is_in_filled_group)
        text = N_("This cell is blank, though other rows of this teacher have it filled.")
        yield table.make_cell_errors(rows, column, TranslatableText(text), FILL_IN)
