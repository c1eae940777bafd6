"""Rounds of several schemes, scales and sources, and rounds whose inputs change."""

from dataclasses import replace
from fractions import Fraction
from math import floor

import numpy as np
import pytest
from django.urls import reverse

from core.training.models import TrainedModel
from core.training.services import runs
from evaluation.models import Round
from evaluation.services import schemes
from grading.services import decisions
from numerics.learning import Recipe
from tests.grading.helpers import (
    build_scale,
    build_url,
    get_report_text,
    move_teacher,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    submit_preview,
    upload_file,
)
from tests.support.ratings import (
    LEAVES,
    TERM,
    apply_rule,
    get_results,
    make_ratings_table,
    make_responses,
    make_varied_classes,
    publish_round,
    upload_ratings,
)


def upload_means(client, *rows):
    header = ["工号", "课程代码", "教学班", "参评人数", *LEAVES]
    upload_file(client, "ratings", [header, *rows], term=TERM)


def compute_mean(values, weights=None):
    weights = weights or [1] * len(values)
    return sum(Fraction(v) * w for v, w in zip(values, weights, strict=True)) / sum(weights)


def test_added_responses_class_means_and_supervisors_agree_with_exact_fractions(office):
    rng, teachers = np.random.default_rng(1), "ABCDEFGH"

    def draw_answers(min_count, max_count):
        return rng.choice(
            6, (rng.integers(min_count, max_count), 10), p=[0.1, 0, 0.1, 0.1, 0.3, 0.4]
        )

    def build_table(classes):
        return make_ratings_table(
            *(
                make_responses(t, [[n or "" for n in f] for f in responses], c)
                for (t, c), responses in classes
            )
        )

    def compute_response_scores(answers):
        return sorted(
            20 * compute_mean([answer for answer in response if answer]) for response in answers
        )

    first = {(t, c): draw_answers(2, 30).tolist() for t in teachers for c in "12"}
    late = {(t, "1"): draw_answers(1, 12).tolist() for t in teachers[::2]}
    visits = {(t, "1"): draw_answers(1, 4).tolist() for t in teachers[2:]}
    upload_file(office, "ratings", build_table(first.items()), term=TERM)
    added = submit_preview(
        office,
        preview_upload(office, "ratings", build_table(late.items()), term=TERM),
        "again",
        mode="add",
    )
    submit_preview(office, added, "confirm")
    upload_means(office, ["A", "M", "1", 17, *[4.25] * 10], ["B", "M", "2", 4, *[1.5] * 10])
    upload_file(office, "ratings", build_table(visits.items()), term=TERM, source="supervisor")
    round_ = Round.objects.get()
    apply_rule(round_, trim=0.1, source_weights={"student": 0.7, "supervisor": 0.3})

    expected = {}
    for teacher in teachers:
        classes = [(85, 17)] * (teacher == "A")
        for key in ((teacher, "1"), (teacher, "2")):
            scores = compute_response_scores(first[key] + late.get(key, []))
            size, trim_count = len(scores), len(scores) // 10
            classes += [(compute_mean(scores[trim_count : size - trim_count]), size)] * (size >= 5)
        score = compute_mean(*zip(*classes, strict=True))
        if observed := visits.get((teacher, "1")):
            score = compute_mean([score, compute_mean(compute_response_scores(observed))], [7, 3])
        expected[teacher] = floor(score * 100 + Fraction(1, 2)) / 100
    assert get_results(round_, "score", "rank") == {
        teacher: (score, 1 + sum(other > score for other in expected.values()))
        for teacher, score in expected.items()
    }


def test_a_fuzzy_result_does_not_depend_on_the_scales_of_other_files(office):
    round_ = upload_ratings(office, make_responses("T1", [5, 3, 3, 3, 2]))
    upload_ratings(office, make_responses("T2", ["良好"] * 5))
    flipped = schemes.get_builtin_scheme("flipped").latest
    round_.assignments.create(source="student", course_type="Flipped", version=flipped)
    rows = [["工号", *(leaf.name for leaf in flipped.tree.leaves)], *[["T3", *[5] * 36]] * 5]
    upload_file(office, "ratings", rows, term=TERM)
    apply_rule(round_, method="fuzzy")
    assert get_results(round_, "score", "grade") == {
        "T1": (64, "average"),
        "T2": (85, "good"),
        "T3": (100, "excellent"),
    }


def test_the_points_of_students_answers_do_not_apply_to_supervisors(office):
    round_ = upload_ratings(office, make_responses("T1", [4] * 5))
    upload_file(
        office,
        "ratings",
        make_ratings_table(make_responses("T1", [4])),
        term=TERM,
        source="supervisor",
    )
    apply_rule(round_, points={"4": 90}, source_weights={"student": 0.5, "supervisor": 0.5})
    assert get_results(round_, "score") == {"T1": 85}


def test_a_round_rated_only_by_supervisors_says_that_the_rule_gives_them_no_weight(office):
    round_ = upload_ratings(office, make_responses("T1", [4, 5]), source="supervisor")
    assert get_results(round_, "grade") == {"T1": "ungraded"}
    assert "no weight to the ratings from: Supervisors" in get_text(
        office.get(build_url("results", round_))
    )
    apply_rule(round_, source_weights={"supervisor": 1})
    assert "no weight" not in get_text(office.get(build_url("results", round_)))
    assert "Supervisors 90.0000 × 100% = 90.00" in get_report_text(office, round_, "T1")


def test_the_sum_of_the_sources_gives_the_score_to_the_last_decimal(office):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5))
    upload_file(
        office, "ratings", make_ratings_table(make_responses("T1", [1])), term=TERM, source="peer"
    )
    apply_rule(round_, source_weights={"student": 0.6, "supervisor": 0.3, "peer": 0.1})
    assert "100.0000 × 85.7143% + Peers 20.0000 × 14.2857% = 88.57" in get_report_text(
        office, round_, "T1"
    )


def test_a_teacher_whom_the_method_cannot_score_blocks_publication(office, users):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5))
    upload_means(office, ["teacher", "M", "1", 30, *[4.5] * 10])
    apply_rule(round_, method="fuzzy")
    assert "method of record cannot score: 1" in get_text(
        submit_form(office, build_url("publish", round_))
    )
    report = get_report_text(office, round_, "teacher")
    assert ("cannot be applied" in report, "too little of the rule" in report) == (True, False)
    decisions.create_decision(
        round_, users.teacher, "excellent", "By the class's mean", users.office
    )
    run_queued_jobs()
    assert "The results are published." in get_text(
        submit_form(office, build_url("publish", round_))
    )


@pytest.mark.parametrize("change", [{"weight": 0}, {"name": "Prepared"}])
def test_a_network_of_record_stops_applying_when_its_scheme_changes(office, change):
    round_ = upload_ratings(office, *make_varied_classes("ABCDEF"))
    runs.start_run(
        "weighted-scores", str(round_.assignments.get().pk), None, Recipe("least-squares")
    )
    run_queued_jobs()
    apply_rule(round_, method="network", network=TrainedModel.objects.get().pk)
    assert None not in get_results(round_, "score").values()
    scheme = schemes.get_builtin_scheme()
    root = scheme.latest.tree
    schemes.revise_scheme(scheme, root.replace_node(replace(root.leaves[0], **change)))
    run_queued_jobs()
    assert set(get_results(round_, "score", "network_score").values()) == {(None, None)}
    assert "method of record cannot score: 6" in get_text(
        submit_form(office, build_url("publish", round_))
    )


def test_an_override_that_the_rule_no_longer_knows_blocks_publication(office, users):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    decisions.create_decision(round_, users.teacher, "average", "By the committee", users.office)
    apply_rule(round_, scale=build_scale(85, 75))
    assert "no longer has: 1" in get_text(submit_form(office, build_url("publish", round_)))


def test_a_wrong_college_can_be_corrected_while_appeals_are_open(office, users):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("other_teacher", [4] * 5)
    )
    publish_round(round_, users.office)
    move_teacher(users.other_teacher, users.science)
    assert get_results(round_, "version__stage", "college_rank")["other_teacher"] == ("draft", 2)


def test_a_later_move_to_another_college_does_not_reach_a_final_round(office, users):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("other_teacher", [4] * 5)
    )
    publish_round(round_, users.office)
    round_.result_versions.update(stage="final", appeals_until=None)
    move_teacher(users.other_teacher, users.science)
    decisions.create_decision(round_, users.teacher, "good", "Found later", users.office)
    run_queued_jobs()
    assert get_results(round_, "college__name", "college_rank")["other_teacher"] == ("Arts", 1)


@pytest.mark.parametrize(
    ("other_count", "rows"), [(4, ["Science"]), (5, ["University", "Science"])]
)
def test_college_staff_cannot_subtract_a_few_other_teachers_from_the_university(
    office, users, create_client, other_count, rows
):
    round_ = upload_ratings(
        office, *(make_responses(n, [5] * 5) for n in ["teacher", *"ABCDE"[:other_count]])
    )
    college = create_client(users.college)

    def get_row_names():
        ((_, figure),) = college.get(build_url("results", round_)).context["heat_maps"]
        return [name for name in ("University", "Science") if name in str(figure)]

    assert get_row_names() == ["Science"]
    publish_round(round_, users.office)
    assert get_row_names() == rows
    upload_ratings(office, make_responses("A", [3] * 5))
    assert get_row_names() == ["Science"]
    publish_round(round_, users.office, "A corrected file")
    assert get_row_names() == ["Science"]


def test_a_download_gives_the_weights_of_two_schemes_with_the_same_indicators(office, users):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5))
    copy = schemes.copy_scheme(schemes.get_builtin_scheme().latest, "Lab", users.office)
    round_.assignments.create(source="student", course_type="Lab", version=copy.latest)
    upload_ratings(office, make_responses("T2", [4] * 5), scheme=copy.pk)
    about = read_workbook_rows(
        office.get(build_url("results", round_), {"download": "xlsx"}), sheet=1
    )
    assert sum(row[1] == "0.100000" for row in about) == 20


def test_every_page_of_a_round_that_was_published_and_then_emptied_opens(office, users):
    upload = upload_file(
        office, "ratings", make_ratings_table(make_responses("teacher", [5] * 5)), term=TERM
    )
    round_ = Round.objects.get()
    publish_round(round_, users.office)
    office.post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()
    for name in ("results", "rule", "publish", "printout", "comments", "decisions", "appeals"):
        assert str(round_) in get_text(office.get(build_url(name, round_), {"version": "9" * 30}))
    assert "Score 100.00" in get_text(
        office.get(build_url("report", round_, users.teacher.pk), {"version": 1})
    )
