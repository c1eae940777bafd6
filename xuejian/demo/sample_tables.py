"""The headers and rows of the made-up university's input files."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any
from zlib import crc32

import numpy as np
from django.utils import timezone

from core.campus.models import Role
from core.campus.terms import get_term_code
from evaluation.calculation import builtin_schemes
from xuejian.demo import university
from xuejian.demo.university import ACCOUNTS, TEACHERS, SampleClass

type SampleTable = tuple[list[str], list[list[Any]]]

MARK_HEADERS = ["考勤", "课堂表现", "作业1", "作业2", "期中", "作业3"]

_INDICATOR_NAMES = [
    leaf.name for leaf in builtin_schemes.SCHEMES[builtin_schemes.DEFAULT_SCHEME].leaves
]
_ROLE_LABELS = dict(
    zip(Role, ["教务处", "教学秘书", "专家", "督导", "同行", "教师", "辅导员", "领导"], strict=True)
)
_COMMENTS = [
    "讲得很清楚，例子也贴近实际。",
    "希望板书再慢一点，后排看不太清。",
    "作业批改很认真，每次都有评语。",
    "课上讨论的时间可以再多一些。",
    "答疑很耐心，谢谢老师。",
    "后半学期进度偏快，建议加一次习题课。",
    "课件能提前发给我们就更好了。",
]
_COMMENTS_TO_REVIEW = [
    ("很好", 0.5),
    ("很好", 0.5),
    ("（虚构示例）出售复习资料，电话 138 0000 0000", 0.03),
    ("（虚构示例）这个老师就是个废物", 0.02),
    ("（虚构示例）听说给老师送礼才能拿高分", 0.02),
]
"""Texts, and the share of the classes that get each."""


def _create_rng(*seed_parts: str) -> np.random.Generator:
    """Return a generator seeded by `seed_parts`, so that every file gets the same values."""
    return np.random.default_rng(crc32(" ".join(seed_parts).encode()))


def _generate_true_scores(teacher: university.SamplePerson, term: str) -> np.ndarray:
    """Return the teacher's latent score on each indicator, on the five-point scale."""
    rng = _create_rng(teacher.name)
    level = 4.45 - 0.45 * rng.gamma(1.6, 0.6) + rng.normal(0.15, 0.15)
    drift = _create_rng(teacher.number, term).normal(0, 0.08)
    if teacher == ACCOUNTS[Role.TEACHER] and term == get_term_code(timezone.localdate(), 2):
        drift -= 1.2  # a failing first term, which gives the demo's teacher an improvement plan
    return np.asarray(level + drift + rng.normal(0, 0.2, len(_INDICATOR_NAMES)))


def build_staff_table() -> SampleTable:
    roles = {person: role for role, person in ACCOUNTS.items()}
    labels = {
        person: _ROLE_LABELS[roles.get(person, Role.TEACHER)] for person in [*roles, *TEACHERS]
    }
    return ["工号", "姓名", "学院", "邮箱", "角色"], [
        [person.number, person.name, person.college, person.email, label]
        for person, label in labels.items()
    ]


def build_classes_table() -> SampleTable:
    rows = []
    for sample_class in university.generate_classes():
        teacher = sample_class.teacher
        identity = [sample_class.course, sample_class.name, sample_class.course_name]
        rows.append([*identity, teacher.college, teacher.number, sample_class.enrolment])
    return ["课程代码", "教学班", "课程名称", "开课学院", "教师工号", "选课人数"], rows


def build_students_table(classes: Sequence[SampleClass], terms: Sequence[str]) -> SampleTable:
    counsellor, rows = ACCOUNTS[Role.COUNSELLOR].number, []
    for term, sample_class in product(terms, classes):
        for student in university.generate_students(sample_class, term):
            identity = [student.number, student.name, student.email, sample_class.name]
            rows.append([*identity, student.college, counsellor, f"parent-{student.email}"])
    return ["学号", "姓名", "邮箱", "班级", "学院", "辅导员工号", "家长邮箱"], rows


def build_enrolments_table(classes: Sequence[SampleClass], term: str) -> SampleTable:
    return ["学号", "课程代码", "教学班"], [
        [student.number, sample_class.course, sample_class.name]
        for sample_class in classes
        for student in university.generate_students(sample_class, term)
    ]


def build_ratings_table(classes: Sequence[SampleClass], term: str) -> SampleTable:
    identity_headers = ["学号", "教师工号", "教师姓名", "课程代码", "课程名称", "教学班"]
    rows = [row for sample_class in classes for row in _generate_responses(sample_class, term)]
    return [*identity_headers, *_INDICATOR_NAMES, "评语"], rows


def generate_unrated_classes() -> list[SampleClass]:
    """Return classes with no stored ratings, so that uploading theirs changes something."""
    return [
        replace(sample_class, name=f"{60 + index}班")
        for index, sample_class in enumerate(university.generate_classes()[::12])
    ]


def _generate_responses(sample_class: SampleClass, term: str) -> list[list[Any]]:
    rng, teacher = _create_rng(sample_class.course, sample_class.name, term), sample_class.teacher
    count = round(sample_class.enrolment * rng.uniform(0.42, 0.98))
    raters = university.generate_students(sample_class, term)[:count]
    leniency = rng.normal(0, 0.4, (count, 1))
    noise = rng.normal(0, 0.5, (count, len(_INDICATOR_NAMES)))
    answers = (_generate_true_scores(teacher, term) + leniency + noise).round().clip(1, 5)
    comments = dict(zip(range(0, count, 20), rng.permutation(_COMMENTS).tolist(), strict=False))
    comments |= {
        index: text
        for index, (text, share) in enumerate(_COMMENTS_TO_REVIEW, 1)
        if rng.random() < share
    }
    class_cells = [sample_class.course, sample_class.course_name, sample_class.name]
    return [
        [
            raters[index].number,
            teacher.number,
            teacher.name,
            *class_cells,
            *response,
            comments.get(index),
        ]
        for index, response in enumerate(answers.astype(int).tolist())
    ]


def build_supervisor_ratings_table(term: str) -> SampleTable:
    """Return a visit for each teacher but the first four, who have a pending visit request."""
    rng, rows = _create_rng("visits", term), []
    for teacher in TEACHERS[4:]:
        answers = _generate_true_scores(teacher, term) + rng.normal(0, 0.3, len(_INDICATOR_NAMES))
        rows.append(
            [teacher.number, teacher.name, *answers.round().clip(1, 5).astype(int).tolist()]
        )
    return ["教师工号", "教师姓名", *_INDICATOR_NAMES], rows


def build_supervisor_grades_table(term: str) -> SampleTable:
    """Return grades for about 70% of the teachers, based on the content and method indicators."""
    rng, rows = _create_rng("supervisors", term), []
    for teacher in TEACHERS:
        score = _generate_true_scores(teacher, term)[3:8].mean() + rng.normal(0, 0.07)
        if rng.random() < 0.7:
            rows.append(
                [
                    teacher.number,
                    teacher.name,
                    "优秀" if score > 4.45 else "良好" if score > 3.95 else "一般",
                ]
            )
    return ["教师工号", "教师姓名", "督导等级"], rows


def build_gradebook_table(
    sample_class: SampleClass, term: str, column_count: int | None = None
) -> SampleTable:
    """Return the first `column_count` mark columns, or all of them with the final exam for None."""
    rng = _create_rng("marks", sample_class.course, sample_class.name, term)
    students = university.generate_students(sample_class, term)
    ability = rng.normal(0, 1, (len(students), 1))
    means, slopes = np.array([90, 80, 80, 78, 73, 79, 74]), np.array([6, 8, 9, 10, 12, 10, 12])
    marks = (means + slopes * ability + rng.normal(0, 5, (len(students), 7))).round().clip(0, 100)
    cells = marks.astype(int).astype(object)
    cells[:, 2:4][rng.random((len(students), 2)) < 0.03] = "未交"
    columns = [*MARK_HEADERS, "期末"][:column_count]
    return ["学号", "姓名", *columns], [
        [student.number, student.name, *row[:column_count]]
        for student, row in zip(students, cells, strict=True)
    ]


def build_mark_pairs_table(sample_class: SampleClass, term: str) -> SampleTable:
    headers, rows = build_gradebook_table(sample_class, term)
    indexes = [headers.index(name) for name in ("学号", "姓名", "期中", "期末")]
    return [headers[index] for index in indexes], [
        [row[index] for index in indexes] for row in rows
    ]
