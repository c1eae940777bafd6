"""Made-up ratings files, and rounds made from them."""

import numpy as np

from evaluation.calculation import builtin_schemes
from evaluation.models import Round
from grading.calculation.rule import Rule
from grading.models import Result
from grading.services import publication, rules
from tests.support.helpers import run_queued_jobs, store_upload

TERM = "2026-2027-1"
LEAVES = [leaf.name for leaf in builtin_schemes.SCHEMES["classroom"].leaves]
HEADER = ["学号", "教师工号", "教师姓名", "课程代码", "教学班", *LEAVES, "评语"]


def make_responses(teacher, answers, class_name="1", comment="", name=""):
    """Return a row for each of `answers`: one number for all indicators, or a list of numbers."""
    return [
        [f"S{index:04}", teacher, name, f"K-{teacher}", class_name]
        + (answer if isinstance(answer, list) else [answer] * len(LEAVES))
        + [comment]
        for index, answer in enumerate(answers)
    ]


def make_ratings_table(*classes):
    return [HEADER, *(row for rows in classes for row in rows)]


def make_varied_classes(teachers, seed=0, classes=2, size=12):
    """Return `classes` classes of noisy responses for each teacher, around a random mean."""
    rng = np.random.default_rng(seed)
    responses = []
    for teacher in teachers:
        means = rng.uniform(3.2, 4.9) + rng.normal(0, 0.3, len(LEAVES))
        for number in range(classes):
            answers = (means + rng.normal(0, 0.6, (size, len(LEAVES)))).round().clip(1, 5)
            responses.append(make_responses(teacher, answers.astype(int).tolist(), str(number + 1)))
    return responses


def upload_ratings(client, *classes, term=TERM, **target):
    store_upload(client, "ratings", make_ratings_table(*classes), term=term, **target)
    return Round.objects.get(term__code=term)


def apply_rule(round_, **rule):
    rules.set_rule(round_, Rule(**rule), None)
    run_queued_jobs()


def publish_round(round_, user, reason=""):
    publication.publish_draft(round_, user, round_.result_versions.first().digest, reason)


def get_results(round_, *fields):
    """Return the latest version's results by staff number: one field, or a tuple of several."""
    rows = Result.objects.filter(version=round_.result_versions.first())
    return {
        number: values[0] if len(values) == 1 else tuple(values)
        for number, *values in rows.values_list("teacher__username", *fields)
    }
