"""Input tables of a synthetic university of any size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaluation.calculation import builtin_schemes
from xuejian.demo import university

MARKS = ["考勤", "课堂表现", "作业1", "作业2", "期中"]
EXAM = "期末"
GRADEBOOK_ROWS = 40

_COLLEGES = np.array([*university.COLLEGES, *(f"示例第{number}学院" for number in range(6, 21))])
_LEAVES = [leaf.name for leaf in builtin_schemes.SCHEMES[builtin_schemes.DEFAULT_SCHEME].leaves]
_STUDENTS_PER_COUNSELLOR = 200
_COMMENT_RATE = 0.02


@dataclass(frozen=True)
class SyntheticUniversity:
    teachers: int
    students: int
    classes: int
    courses: int
    class_size: int
    seed: int

    @property
    def response_count(self) -> int:
        return self.classes * self.class_size

    def build_staff_table(self) -> pd.DataFrame:
        counsellors = np.arange(-(-self.students // _STUDENTS_PER_COUNSELLOR))
        teachers = _build_people("工号", "B", np.arange(self.teachers)).assign(角色="教师")
        return pd.concat([teachers, _build_people("工号", "F", counsellors).assign(角色="辅导员")])

    def build_student_table(self) -> pd.DataFrame:
        """Return the students. The first counsellor's are assigned to the demo's counsellor."""
        serials = np.arange(self.students)
        groups = serials // _STUDENTS_PER_COUNSELLOR
        counsellors = np.where(groups, _format_ids("F", groups), "counsellor")
        colleges = _COLLEGES[groups % len(_COLLEGES)]
        return _build_people("学号", "S", serials).assign(学院=colleges, 辅导员工号=counsellors)

    def build_class_table(self) -> pd.DataFrame:
        serials = np.arange(self.classes)
        courses, teachers = serials % self.courses, serials % self.teachers
        return pd.DataFrame(
            {
                "教师工号": _format_ids("B", teachers),
                "教师姓名": _generate_names(teachers),
                "课程代码": _format_ids("K", courses),
                "教学班": _format_ids("班", serials // self.courses),
                "课程名称": _format_ids("示例课程", courses),
                "开课学院": _COLLEGES[courses % len(_COLLEGES)],
                "选课人数": self.class_size,
            }
        )

    def build_ratings_table(self) -> pd.DataFrame:
        """Return the responses, with sixteen columns, in random order."""
        rng = np.random.default_rng(self.seed)
        class_indexes, students = self._assign_students(self.classes, self.class_size)
        skills = rng.normal(4.2, 0.3, (self.teachers, 1)) + rng.normal(0, 0.2, (self.teachers, 10))
        noise = rng.normal(0, 0.4, (self.response_count, 1)) + rng.normal(
            0, 0.5, (self.response_count, 10)
        )
        responses = self.build_class_table().iloc[class_indexes, :4].reset_index(drop=True)
        responses.insert(0, "学号", _format_ids("S", students))
        responses[_LEAVES] = (
            (skills[class_indexes % self.teachers] + noise).round().clip(1, 5).astype(int)
        )
        commenting = np.flatnonzero(rng.random(self.response_count) < _COMMENT_RATE)
        responses["评语"] = pd.Series(_format_ids("讲得很清楚，示例评语", commenting), commenting)
        return responses.sample(frac=1, random_state=rng)

    def build_gradebooks(self, classes: int, *, finished: bool) -> pd.DataFrame:
        """Return the marks of the first `classes` classes, with the exam if `finished`."""
        rng = np.random.default_rng([self.seed, finished])
        class_indexes, students = self._assign_students(classes, GRADEBOOK_ROWS)
        ability = rng.normal(0, 1, (len(students), 1))
        marks = [90, 80, 80, 78, 73, 74] + ability * [6, 8, 9, 10, 12, 12]
        gradebooks = self.build_class_table().iloc[class_indexes, 2:4].reset_index(drop=True)
        gradebooks["学号"], gradebooks["姓名"] = (
            _format_ids("S", students),
            _generate_names(students),
        )
        gradebooks[[*MARKS, EXAM]] = rng.normal(marks, 5).round().clip(0, 100).astype(int)
        return gradebooks if finished else gradebooks.drop(columns=EXAM)

    def _assign_students(self, classes: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the class and student index of each enrolment. None repeats within a course."""
        class_indexes, position = np.divmod(np.arange(classes * size), size)
        section, course = np.divmod(class_indexes, self.courses)
        first = course * (self.students // self.courses) + section * size
        return class_indexes, (first + position) % self.students


def _build_people(header: str, prefix: str, serials: np.ndarray) -> pd.DataFrame:
    numbers = _format_ids(prefix, serials)
    return pd.DataFrame(
        {
            header: numbers,
            "姓名": _generate_names(serials),
            "学院": _COLLEGES[serials % len(_COLLEGES)],
            "邮箱": numbers + "@example.edu",
        }
    )


def _format_ids(prefix: str, serials: np.ndarray) -> np.ndarray:
    distinct, indexes = np.unique(serials, return_inverse=True)
    return np.asarray(np.array([f"{prefix}{serial:05}" for serial in distinct], object)[indexes])


def _generate_names(serials: np.ndarray) -> np.ndarray:
    names = [university.generate_name(serial) for serial in range(serials.max() + 1)]
    return np.asarray(np.array(names, object)[serials])
