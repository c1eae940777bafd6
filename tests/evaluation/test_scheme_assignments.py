from dataclasses import replace

from core.campus.models import Course
from evaluation.models import SchemeAssignment
from evaluation.services import rounds, scheme_editing, schemes
from tests.evaluation.factories import (
    HALVING,
    TERM,
    build_cell_data,
    build_url,
    create_rated_round,
    get_score,
    mark_published,
)
from tests.support.helpers import get_text, read_workbook_rows, run_queued_jobs, submit_form


def assign_flipped_scheme(office, round_, **assignment):
    version = schemes.get_builtin_scheme("flipped").latest.pk
    return get_text(
        submit_form(
            office, build_url("round-schemes", round_.pk), "set", version=version, **assignment
        )
    )


def get_assignments(round_):
    return list(round_.assignments.values_list("source", "course_type", "version__scheme__builtin"))


def test_each_source_and_each_course_type_has_its_scheme(office):
    Course.objects.create(code="C1", kind="实验")
    round_ = rounds.open_round(TERM)
    assign_flipped_scheme(office, round_, source="student", course_type="实验")
    assign_flipped_scheme(office, round_, source="peer")
    assert "Only students" in assign_flipped_scheme(
        office, round_, source="self", course_type="实验"
    )
    flipped = "Flipped classroom (lower levels are examples) v1"
    listed = read_workbook_rows(office.get(build_url("round-schemes", round_.pk, download="xlsx")))
    assert [row[:3] for row in listed[1:]] == [
        ["Students", "Any type", "Classroom teaching v1"],
        ["Students", "实验", flipped],
        ["Peers", "Any type", flipped],
    ]
    for assignment in SchemeAssignment.objects.all():
        office.post(build_url("remove-assignment", assignment.pk))
    round_.refresh_from_db()
    assert (get_assignments(round_), round_.revision) == ([("student", "", "classroom")], 4)


def test_an_assignment_that_holds_ratings_is_neither_swapped_nor_removed(office):
    round_ = create_rated_round()
    assert "do not fit the indicators" in assign_flipped_scheme(office, round_, source="student")
    removal = office.post(build_url("remove-assignment", round_.assignments.get().pk), follow=True)
    assert get_text(removal).startswith("It holds ratings, so it cannot be removed")
    assert get_assignments(round_) == [("student", "", "classroom")]


def test_a_published_round_moves_only_when_told_to_the_newest_version_that_fits(office):
    round_, pk = create_rated_round(), schemes.get_builtin_scheme().pk
    mark_published(round_)
    rounds.open_round("2026-2027-2")
    submit_form(office, build_url("scheme-matrix", pk), "adopt", **build_cell_data(HALVING))
    submit_form(office, build_url("scheme-edit", pk), "save", **{"4-name": "思政"})
    run_queued_jobs()
    assert get_score(round_) == 72
    assert "Move to version 2" in get_text(office.get(build_url("round-schemes", round_.pk)))
    office.post(build_url("upgrade-assignment", round_.assignments.get().pk, 2))
    run_queued_jobs()
    assert get_score(round_) == 81.33


def test_the_first_round_starts_with_the_offices_own_scheme(users):
    own, observers = (
        scheme_editing.create_flat_scheme(name, ["A", "B"], users.office)
        for name in ("Students", "Observers")
    )
    round_ = rounds.open_round("2026-2027-1")
    assert round_.assignments.get().version == own.latest

    # A term before every round has no previous round either.
    round_.assignments.update(version=observers.latest)
    round_.assignments.create(source="supervisor", version=own.latest)
    assert rounds.open_round("2025-2026-1").assignments.get().version == observers.latest


def test_the_first_round_keeps_a_built_in_scheme_that_the_office_edited(users):
    builtin = schemes.get_builtin_scheme()
    schemes.revise_scheme(builtin, replace(builtin.latest.tree, name="Renamed"))
    scheme_editing.create_flat_scheme("Observers", ["A", "B"], users.office)
    assert rounds.open_round(TERM).assignments.get().version.scheme == builtin


def test_a_scheme_lists_each_of_its_rounds_once(office):
    version = schemes.get_builtin_scheme().latest
    earlier, later = map(rounds.open_round, ("2025-2026-1", "2025-2026-2"))
    for source in ("peer", "supervisor"):
        for round_ in (earlier, later):
            round_.assignments.create(source=source, version=version)
    text = get_text(office.get(version.get_absolute_url()))
    assert (text.count(str(earlier)), text.count(str(later))) == (1, 1)
