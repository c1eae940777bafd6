"""Whole regulations, on the pages and by the command, against an independent calculation."""

import ast
import operator
import random
import re

import pytest
import tomli_w
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluation.models import Round
from evaluation.services import rounds, scheme_assignments, schemes
from grading.models import Result
from grading.queries.calculation_steps import explain_result
from tests.grading.helpers import build_url, get_report_text
from tests.grading.regulations import (
    COURSE_TYPES,
    REGULATIONS,
    compute_expected,
    load_rule,
    make_ratings,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form, to_csv, upload_file
from tests.support.ratings import TERM, get_results

OWN_SCHEMES = {"uncounted-classes": COURSE_TYPES[:1], "leaders": COURSE_TYPES[1:]}
EXPECTED_STEPS = {
    "trimmed-panel": [
        "Scores from 评审组: 10. Dropped at each end: 1, which is 10% rounded down.",
        "个别课: The sources are weighted.",
        "The course types are averaged, each counting by its number of responses.",
        "Excellent ≤ 20% × {count} → ",
        "Rank 1 / {count},",
    ],
    "college-out-of-five": ["Scores from The college, which are averaged: 1."],
    "missing-supervisor": ["There is no score from Supervisors, so its 20% goes to 系部."],
    "uncounted-classes": ["These classes are rated but not counted: K03-0 1班 (辅修)."],
    "leaders": ["Scores from 领导, which are averaged: 2."],
    "college-and-peers": ["The other weights are scaled up to make 100%."],
}


def adopt_rule_file(office, round_, text):
    url = build_url("rule", round_)
    submit_form(office, url, "import", file=SimpleUploadedFile("rule.toml", text.encode()))
    run_queued_jobs()
    assert "The rule is adopted." in get_text(submit_form(office, url, "adopt"))
    run_queued_jobs()


def run_grade_command(command, ratings, text):
    (command.directory / "rule.toml").write_text(text)
    (command.directory / "students.csv").write_bytes(to_csv(ratings.build_student_table()))
    options = []
    for name in ratings.sources:
        (command.directory / f"{name}.csv").write_bytes(to_csv(ratings.build_source_table(name)))
        options += ["--source", f"{name}={name}.csv"]
    return command.read_table("grade", "students.csv", "--rule", "rule.toml", *options)


def select_graded(rows):
    return {
        row["teacher_id"]: (float(row["score"]), int(row["rank"]), row["grade"])
        for row in rows
        if row["score"]
    }


def upload_by_course_type(office, users, round_, ratings, course_types):
    """Give each of `course_types` its own scheme, and upload every class under its scheme."""
    other_types = set(COURSE_TYPES) - set(course_types)
    upload_file(office, "ratings", ratings.build_student_table(other_types), term=TERM)
    for course_type in course_types:
        scheme = schemes.copy_scheme(schemes.get_builtin_scheme().latest, course_type, users.office)
        scheme_assignments.assign_scheme(
            round_, "student", scheme.latest, users.office, course_type
        )
        table = ratings.build_student_table([course_type])
        upload_file(office, "ratings", table, term=TERM, scheme=scheme.pk)


def evaluate_expression(node):
    if isinstance(node, ast.Constant):
        return node.value
    apply = {ast.Add: operator.add, ast.Mult: operator.mul, ast.Div: operator.truediv}
    return apply[type(node.op)](evaluate_expression(node.left), evaluate_expression(node.right))


def check_equations(steps):
    for step in steps:
        left, separator, right = step.formula.partition(" = ")
        if separator:
            text = left.translate({ord("×"): "*", ord("÷"): "/", ord("%"): "/100"})
            expression = ast.parse(re.sub(r"[^\d.+*/()]", "", text), mode="eval").body
            assert evaluate_expression(expression) == pytest.approx(float(right), abs=0.0052), step


@pytest.mark.parametrize("name", REGULATIONS)
def test_a_regulation_gives_the_same_results_everywhere(name, office, users, command):
    text = REGULATIONS[name]
    ratings = make_ratings(load_rule(text))
    round_ = rounds.open_round(TERM)
    if name in OWN_SCHEMES:
        upload_by_course_type(office, users, round_, ratings, OWN_SCHEMES[name])
    else:
        upload_file(office, "ratings", ratings.build_student_table(), term=TERM)
    adopt_rule_file(office, round_, text)
    for source in ratings.sources:
        key = {"督导": "supervisor", "同行": "peer"}.get(source, source)
        upload_file(office, "ratings", ratings.build_source_table(source), term=TERM, source=key)

    expected = compute_expected(ratings, load_rule(text))
    assert len({grade for _score, _rank, grade in expected.values()}) >= 3
    exported = command.read_table("export", "results", "--term", TERM)
    assert select_graded(exported) == expected
    assert run_grade_command(command, ratings, text) == exported

    steps = [
        step
        for result in Result.objects.all()
        for step in explain_result(result, None, combines_staff_sources=False)
    ]
    check_equations(steps)
    shown = " ".join(f"{step.text} {step.formula}" for step in steps)
    lines = [line.format(count=len(expected)) for line in EXPECTED_STEPS[name]]
    assert [line for line in lines if line not in shown] == []
    teacher, (score, _rank, _grade) = min(expected.items())
    assert f"{score:.2f} →" in get_report_text(office, round_, teacher)


def make_random_rule(rng):
    names = ["students", "督导", "学院", "同行", "领导"]

    def make_weights():
        cuts = [0, *sorted(rng.sample(range(1, 100), len(names) - 1)), 100]
        return {name: cuts[index + 1] - cuts[index] for index, name in enumerate(names)}

    scores = sorted(rng.sample(range(65, 92), rng.randint(1, 5)), reverse=True)
    grades = [{"name": f"第{rank}等", "min_score": score} for rank, score in enumerate(scores)]
    shares = sorted(rng.choices([0.05, 0.15, 0.25, 0.29, 0.35, 0.55, 0.7], k=len(grades) - 1))
    for grade, share in zip(grades, shares, strict=False):
        grade |= {"max_share": share} if rng.random() < 0.8 else {}
    return {
        "trim": rng.choice([0, 0.05, 0.1, 0.3]),
        "share_rounding": rng.choice(["down", "half-up", "up"]),
        "grades": [*grades, {"name": "末等"}],
        "weights": make_weights(),
        "sources": {
            name: {"trim": rng.choice([0, 0.1, 0.3])}
            | ({"if_missing": rng.choice(sorted({*names} - {name}))} if rng.random() < 0.8 else {})
            for name in names[1:]
        },
        "course_types": {
            name: {"weights": make_weights()} if rng.random() < 0.7 else {"counted": False}
            for name in rng.sample(COURSE_TYPES, 4)
        },
    }


@pytest.mark.parametrize("seed", range(12))
def test_random_regulations_agree_with_exact_fractions(seed, command):
    text = tomli_w.dumps(make_random_rule(random.Random(seed)))
    ratings = make_ratings(load_rule(text), seed, teacher_count=22)
    actual = select_graded(run_grade_command(command, ratings, text))
    assert actual == compute_expected(ratings, load_rule(text))


def test_the_roster_gives_the_course_type_where_the_file_has_none(office):
    text = REGULATIONS["uncounted-classes"]
    ratings = make_ratings(load_rule(text))
    roster = [[course, "1班", kind, teacher] for teacher, course, kind, _ in ratings.classes]
    table = [row[:4] + row[5:] for row in ratings.build_student_table()]
    upload_file(office, "ratings", table, term=TERM)
    upload_file(
        office, "classes", [["课程代码", "教学班", "课程类型", "教师工号"], *roster], term=TERM
    )
    round_ = Round.objects.get()
    adopt_rule_file(office, round_, text)
    results = get_results(round_, "score", "rank", "grade")
    expected = compute_expected(ratings, load_rule(text))
    assert {teacher: row for teacher, row in results.items() if row[0]} == expected
    assert results["T03"] == (None, None, "ungraded")
