"""Synthetic ratings files, which the invariants can regenerate from their seed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evaluation.calculation import builtin_schemes

STUDENT_PREFIX = "STU77"  # in every student id, and nowhere else
LEAVES = [leaf.name for leaf in builtin_schemes.SCHEMES["classroom"].leaves]


@dataclass(frozen=True)
class GeneratedRatingsFile:
    seed: int
    teachers: int = 150
    responses_per_teacher: int = 200

    @property
    def staff_numbers(self) -> list[str]:
        return [f"T{number:04}" for number in range(self.teachers)]

    def generate_answers(self) -> NDArray[np.int8]:
        """Return answers of shape (teachers, responses, indicators)."""
        rng = np.random.default_rng(self.seed)
        skill = rng.uniform(3, 4.8, (self.teachers, 1, 1))
        noise = rng.normal(0, 0.7, (self.teachers, self.responses_per_teacher, len(LEAVES)))
        return (skill + noise).round().clip(1, 5).astype(np.int8)

    def to_csv(self) -> bytes:
        teachers = np.repeat(self.staff_numbers, self.responses_per_teacher)
        students = [f"{STUDENT_PREFIX}{row % 40_000:05}" for row in range(len(teachers))]
        table = pd.DataFrame(self.generate_answers().reshape(-1, len(LEAVES)), columns=LEAVES)
        table = table.assign(学号=students, 教师工号=teachers, 课程代码=teachers, 教学班="1")
        return table.to_csv(index=False).encode()
