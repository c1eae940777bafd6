"""Made-up ratings for six regulations, and their arithmetic in exact fractions.

The arithmetic works on the parsed TOML, and shares no code with the application.
"""

import math
import random
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from tests.support.ratings import LEAVES

FOUR_GRADES = """
[[grades]]
name = "优秀"
min_score = 90
{}
[[grades]]
name = "良好"
min_score = 80
{}
[[grades]]
name = "合格"
min_score = 60
[[grades]]
name = "不合格"
"""
DEFAULT_GRADES = [
    {"name": name, "min_score": score}
    for name, score in {"excellent": 90, "good": 80, "average": 70, "pass": 60, "fail": 0}.items()
]
COURSE_TYPES = ("理论课", "个别课", "重修", "辅修", "实验课", "体育课", "实习")
REGULATIONS = {
    "trimmed-panel": """
trim = 0.10
weights = { students = 70, "评审组" = 30 }
sources."评审组".trim = 0.10
course_types."个别课".weights = { students = 40, "评审组" = 60 }
"""
    + FOUR_GRADES.format("max_share = 0.2", "max_share = 0.8"),
    "college-out-of-five": 'weights = { students = 70, "听课" = 10, "学院" = 20 }',
    "missing-supervisor": """
weights = { students = 30, "督导" = 20, "系部" = 50 }
sources."督导".if_missing = "系部"
course_types."个别课".weights = { students = 10, "督导" = 30, "系部" = 60 }
"""
    + FOUR_GRADES.format("", ""),
    "uncounted-classes": """
course_types = { "重修" = { counted = false }, "辅修" = { counted = false } }
uncounted_classes = [{ course = "K03-0", class = "1班" }]
""",
    "leaders": 'weights = { students = 60, "督导" = 20, "同行" = 10, "领导" = 10 }',
    "college-and-peers": 'weights = { students = 40, "同行" = 20, "学院" = 40 }',
}


@dataclass
class SampleRatings:
    classes: list
    """(teacher, course, course type, answers), where each answer is given to every indicator."""
    sources: dict
    """(full marks, [(teacher, score)]) by name. Full marks of None mean rating by the scheme."""

    def build_student_table(self, course_types=COURSE_TYPES):
        header = ["学号", "教师工号", "课程代码", "教学班", "课程类型", *LEAVES]
        rows = [
            [f"S{index:04}", teacher, course, "1班", course_type, *[answer] * len(LEAVES)]
            for teacher, course, course_type, answers in self.classes
            if course_type in course_types
            for index, answer in enumerate(answers)
        ]
        return [header, *rows]

    def build_source_table(self, name):
        full_marks, scores = self.sources[name]
        if full_marks is None:
            rows = [[teacher, *[score] * len(LEAVES)] for teacher, score in scores]
            return [["教师工号", *LEAVES], *rows]
        header = "总分" if full_marks == 100 else f"总分（满分{full_marks}分）"
        return [["教师工号", header], *([teacher, float(score)] for teacher, score in scores)]


def load_rule(text):
    return tomllib.loads(text, parse_float=Fraction)


def make_ratings(rule, seed=0, teacher_count=15):
    rng = random.Random(seed)
    teachers = [f"T{index:02}" for index in range(teacher_count)]
    classes = []
    for number, teacher in enumerate(teachers):
        mean = rng.uniform(2.8, 5.4)
        for index in range(1 + number % 3):
            size = rng.choice([4, 5, 10, 20, 21])
            answers = [max(1, min(5, round(rng.gauss(mean, 0.8)))) for _ in range(size)]
            course_type = COURSE_TYPES[(number + index) % len(COURSE_TYPES)]
            classes.append((teacher, f"K{number:02}-{index}", course_type, answers))
    sources = {}
    for name in [name for name in rule.get("weights", {}) if name != "students"]:
        full_marks = {"学院": 5, "同行": None}.get(name, 100)
        choices = {5: [Fraction(n, 10) for n in range(30, 51)], None: [3, 4, 5, 5]}
        scores = [
            (teacher, rng.choice(choices.get(full_marks, range(70, 101))))
            for teacher in teachers
            for _ in range(rng.choice([0, 1, 2, 10]))
        ]
        sources[name] = full_marks, scores
    return SampleRatings(classes, sources)


def compute_trimmed_mean(values, trim):
    count = math.floor(len(values) * trim)
    kept = sorted(values)[count : len(values) - count]
    return Fraction(sum(kept), len(kept))


def combine_sources(scores, weights, settings):
    total = available = 0
    for source, weight in weights.items():
        target, visited = source, set()
        while target is not None and target not in scores and target not in visited:
            visited.add(target)
            target = settings.get(target, {}).get("if_missing")
        if target in scores:
            total, available = total + weight * scores[target], available + weight
    return total / available


def compute_score(teacher, ratings, rule):
    settings, types = rule.get("sources", {}), rule.get("course_types", {})
    scores = {}
    for name, (full_marks, rows) in ratings.sources.items():
        if values := [Fraction(100 * s, full_marks or 5) for who, s in rows if who == teacher]:
            scores[name] = compute_trimmed_mean(values, settings.get(name, {}).get("trim", 0))
    uncounted = {entry["course"] for entry in rule.get("uncounted_classes", [])}
    by_type = defaultdict(list)
    for who, course, course_type, answers in ratings.classes:
        is_counted = types.get(course_type, {}).get("counted", True) and course not in uncounted
        if who == teacher and is_counted and len(answers) >= 5:
            mean = 20 * compute_trimmed_mean(answers, rule.get("trim", Fraction(1, 20)))
            by_type[course_type] += [mean] * len(answers)
    total = 0
    for name, means in by_type.items():
        weights = types.get(name, {}).get("weights", rule.get("weights", {"students": 1}))
        own_scores = scores | {"students": sum(means) / len(means)}
        total += len(means) * combine_sources(own_scores, weights, settings)
    if not by_type:
        return None
    score = total / sum(map(len, by_type.values()))
    return Fraction(math.floor(100 * score + Fraction(1, 2)), 100)


def compute_expected(ratings, rule):
    """Return (score, rank, grade) for each teacher who has a score."""
    teachers = {teacher for teacher, *_ in ratings.classes}
    scores = {teacher: compute_score(teacher, ratings, rule) for teacher in teachers}
    scores = {teacher: score for teacher, score in scores.items() if score is not None}
    round_limit = {
        "down": math.floor,
        "up": math.ceil,
        "half-up": lambda count: math.floor(count + Fraction(1, 2)),
    }[rule.get("share_rounding", "down")]
    expected = {}
    for teacher, score in scores.items():
        rank = 1 + sum(other > score for other in scores.values())
        grade = next(
            grade["name"]
            for grade in rule.get("grades", DEFAULT_GRADES)
            if score >= grade.get("min_score", 0)
            and rank <= round_limit(grade.get("max_share", 1) * len(scores))
        )
        expected[teacher] = float(score), rank, grade
    return expected
