"""Matching the teachers of several files to one another, where there is no staff list."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.identifiers import names_conflict, resolve_identifiers
from evaluation.parsers.teachers import RatedClass, TeacherIdentity

_NAMESAKES = TranslatableText(N_("Several teachers have this name, and the row has no teacher ID."))
_DOUBTFUL_ID = N_("This teacher ID may be a misspelling of %(ids)s in another file.")


class TeacherDirectory:
    """The teachers seen so far. A teacher's key is their id, or their name if they have none."""

    def __init__(self, rows: Sequence[RatedClass]) -> None:
        self.identities: dict[str, TeacherIdentity] = {}
        self._colleges: dict[str, str] = {}
        self._add_teachers(rows)

    def get_college_ids(self) -> dict[str, int | None]:
        """Return a number for each teacher's college, or None if no file names it."""
        ids = {name: pk for pk, name in enumerate(sorted({*self._colleges.values()} - {""}), 1)}
        return {key: ids.get(college) for key, college in self._colleges.items()}

    def match_rows(self, rows: Sequence[RatedClass]) -> list[RatedClass]:
        """Return `rows` with known teachers' ids and names, and add the other teachers.

        Raise `InputError` for a row that could be about more than one teacher.
        """
        known_names = {number: name for number, name in self.identities.values() if number}
        file_names = {row.teacher_id: row.teacher_name for row in rows if row.teacher_id}
        resolution = resolve_identifiers(file_names, known_names, {})
        keys_by_name = defaultdict(list)
        for key, (_number, name) in self.identities.items():
            keys_by_name[name].append(key)
        matched, problems = [], []
        for row in rows:
            namesakes = keys_by_name[row.teacher_name] if row.teacher_name else []
            if candidates := resolution.questions.get(row.teacher_id):
                message = TranslatableText(_DOUBTFUL_ID, {"ids": tuple(candidates)})
                problems.append(Problem(message, None, row.sheet, row.cell, row.teacher_id))
            elif not row.teacher_id and len(namesakes) > 1:
                problems.append(Problem(_NAMESAKES, None, row.sheet, row.cell, row.teacher_name))
            else:
                number = resolution.resolved.get(row.teacher_id, "")
                matched.append(self._match_row(replace(row, teacher_id=number), namesakes))
        problems += _find_shared_keys(rows, matched) if not problems else []
        if problems:
            raise InputError(problems)
        self._add_teachers(matched)
        return matched

    def find_name_conflicts(self, rows: Sequence[RatedClass]) -> list[str]:
        """Return "id name (known name)" for each of `rows` whose id is known by another name."""
        conflicts = (
            f"{row.teacher_id} {row.teacher_name} ({identity[1]})"
            for row in rows
            if (identity := self.identities.get(row.teacher_id))
            and names_conflict(row.teacher_name, identity[1])
        )
        return list(dict.fromkeys(conflicts))

    def _match_row(self, row: RatedClass, namesakes: Sequence[str]) -> RatedClass:
        key = row.teacher_id
        if key not in self.identities and namesakes and (not key or row.teacher_name in namesakes):
            key = row.teacher_name if key else namesakes[0]  # one of the two files has no ids
        number, name = self.identities.get(key, (row.teacher_id, row.teacher_name))
        return replace(row, teacher_id=number, teacher_name=name)

    def _add_teachers(self, rows: Sequence[RatedClass]) -> None:
        known = set(self.identities)
        for row in rows:
            if (key := row.teacher_id or row.teacher_name) not in known:
                self.identities[key] = row.teacher_id, row.teacher_name
                self._colleges[key] = row.teacher_college or self._colleges.get(key, "")


def _find_shared_keys(rows: Sequence[RatedClass], matched: Sequence[RatedClass]) -> list[Problem]:
    """Return a problem for each of several ids that match one teacher who has only a name."""
    rows_by_name: dict[str, dict[str, RatedClass]] = defaultdict(dict)
    for row, match in zip(rows, matched, strict=True):
        if not match.teacher_id:
            rows_by_name[match.teacher_name][row.teacher_id] = row
    message = TranslatableText(N_("Several teachers have this name, and the ratings have no IDs."))
    return [
        Problem(message, None, row.sheet, row.cell, name)
        for name, by_id in rows_by_name.items()
        if len(by_id) > 1
        for row in by_id.values()
    ]
