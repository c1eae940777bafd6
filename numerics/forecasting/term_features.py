"""Student and course effects, and the other inputs of a start-of-term forecast."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import lsqr

from numerics.arrays import Floats, Indexes, Mask

RIDGE_PENALTY = 5.0
RECENCY_DECAY = 0.5
"""In a recent mean, each term has this share of the weight of the next."""


@dataclass(frozen=True)
class CourseRecords:
    """A row per student, course and term. Terms are half-years: even for autumn, odd for spring.

    A mark is NaN if there is none, as for an absence or an enrolment that is to be forecast.
    """

    students: Indexes
    courses: Indexes
    subjects: Indexes
    """The course's group, such as MATH for MATH101."""
    terms: Indexes
    credits: Floats
    marks: Floats
    failed: Mask

    def __len__(self) -> int:
        return len(self.students)

    def __getitem__(self, rows: Mask | Indexes) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})


def fit_effects(
    past: CourseRecords, student_count: int, course_count: int
) -> tuple[float, Floats, Floats]:
    """Return the mean and the ridge estimates of mark = mean + student effect + course effect."""
    row_count, mean = len(past), float(past.marks.mean())
    columns = np.column_stack([past.students, student_count + past.courses]).ravel()
    design = sparse.csr_array(
        (np.ones(2 * row_count), columns, np.arange(0, 2 * row_count + 1, 2)),
        shape=(row_count, student_count + course_count),
    )
    effects = lsqr(design, past.marks - mean, damp=RIDGE_PENALTY**0.5, atol=1e-5, btol=1e-5)[0]
    return mean, effects[:student_count], effects[student_count:]


def compute_features(past: CourseRecords, rows: CourseRecords) -> Floats:
    """Return the inputs of `rows`, whose marks are not read. Column 0 is the additive baseline."""
    student_count = int(max(past.students.max(), rows.students.max())) + 1
    course_count = int(max(past.courses.max(), rows.courses.max())) + 1
    marked = past[~np.isnan(past.marks)]
    mean, student_effects, course_effects = fit_effects(marked, student_count, course_count)
    residuals = (
        marked.marks - mean - student_effects[marked.students] - course_effects[marked.courses]
    )
    recency = RECENCY_DECAY ** (marked.terms.max() - marked.terms)
    squares = residuals**2 - np.mean(residuals**2)
    failures = past.failed - past.failed.mean()
    student_effect, course_effect = student_effects[rows.students], course_effects[rows.courses]
    columns: list[NDArray[Any]] = [mean + student_effect + course_effect, student_effect]
    columns += [course_effect, rows.credits]
    for marked_keys, past_keys, keys, count in (
        (marked.students, past.students, rows.students, student_count),
        (marked.courses, past.courses, rows.courses, course_count),
    ):
        columns += [
            (1 + np.bincount(marked_keys, minlength=count)[keys]) ** -0.5,
            _compute_shrunk_means(marked_keys, residuals, recency, count)[keys],
            _compute_shrunk_means(marked_keys, squares, np.ones(len(marked)), count)[keys],
            _compute_shrunk_means(past_keys, failures, np.ones(len(past)), count)[keys],
        ]
    is_retake = np.isin(
        rows.students * course_count + rows.courses, past.students * course_count + past.courses
    )
    columns += [is_retake, rows.terms % 2, _compute_subject_residuals(marked, residuals, rows)]

    # A new student has no effect of their own, but earlier new students in their courses had.
    first_terms = np.full(student_count, np.inf)
    np.minimum.at(first_terms, marked.students, marked.terms.astype(float))
    is_first_term = (marked.terms == first_terms[marked.students]).astype(float)
    effects = student_effects[marked.students]
    course_deviations, peer_effects = (
        _compute_shrunk_means(marked.courses, values, is_first_term, course_count)[rows.courses]
        for values in (effects + residuals, effects)
    )
    course_counts = np.bincount(rows.students)[rows.students]
    mean_peer_effects = np.bincount(rows.students, peer_effects)[rows.students] / course_counts
    is_new = np.isinf(first_terms)[rows.students]
    return np.column_stack([*columns, is_new * course_deviations, is_new * mean_peer_effects])


def _compute_subject_residuals(
    marked: CourseRecords, residuals: Floats, rows: CourseRecords
) -> Floats:
    """Return, for each of `rows`, its student's shrunk mean residual in its subject."""
    subject_count = int(max(marked.subjects.max(), rows.subjects.max())) + 1
    pairs = [records.students * subject_count + records.subjects for records in (marked, rows)]
    distinct_pairs, keys = np.unique(np.concatenate(pairs), return_inverse=True)
    count = len(marked)
    means = _compute_shrunk_means(keys[:count], residuals, np.ones(count), len(distinct_pairs))
    return means[keys[count:]]


def _compute_shrunk_means(keys: Indexes, values: Floats, weights: Floats, count: int) -> Floats:
    """Return each key's weighted mean, shrunk towards 0. A key with no values gets 0."""
    totals = np.bincount(keys, values * weights, count)
    return np.asarray(totals / (np.bincount(keys, weights, count) + RIDGE_PENALTY), float)
