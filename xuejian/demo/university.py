"""The made-up university's staff, students and classes. 某 in a name means "so-and-so"."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from core.campus.models import Role

COLLEGES = {
    "示例理学院": ["高等数学", "大学物理", "线性代数", "概率论", "普通化学", "数学建模"],
    "示例信息学院": ["程序设计", "数据结构", "操作系统", "数据库", "计算机网络", "数字电路"],
    "示例文学院": ["大学语文", "古代文学", "现代汉语", "写作", "中国通史", "逻辑学"],
    "示例外语学院": ["大学英语", "英语听说", "翻译", "基础日语", "语言学", "跨文化交际"],
    "示例经管学院": ["微观经济学", "管理学", "会计学", "统计学", "市场营销", "金融学"],
}
HOME_COLLEGE = next(iter(COLLEGES))
"""The college of the demo's accounts."""

TEACHERS_PER_COLLEGE = 24
_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹"
_GIVEN_NAMES = "华明平芳军丽伟静强敏磊洁涛燕超娟鹏霞辉玲刚萍峰红波云斌琳宁欣"
_NAMES = [f"{surname}某{given_name}" for given_name, surname in product(_GIVEN_NAMES, _SURNAMES)]


@dataclass(frozen=True)
class SamplePerson:
    number: str
    name: str
    college: str

    @property
    def email(self) -> str:
        return f"{self.number}@example.edu"


@dataclass(frozen=True)
class SampleClass:
    teacher: SamplePerson
    course: str
    course_name: str
    name: str
    enrolment: int


def generate_name(serial: int) -> str:
    return _NAMES[serial * 37 % len(_NAMES)]  # 37 is coprime with the number of names


ACCOUNTS = {
    role: SamplePerson(role.value, generate_name(500 + index), HOME_COLLEGE)
    for index, role in enumerate(Role)
}
"""One person in each role, whose staff number is the role's name."""

TEACHERS = [ACCOUNTS[Role.TEACHER]] + [
    SamplePerson(
        f"T{1000 + serial}", generate_name(serial), list(COLLEGES)[serial // TEACHERS_PER_COLLEGE]
    )
    for serial in range(1, TEACHERS_PER_COLLEGE * len(COLLEGES))
]


def generate_classes() -> list[SampleClass]:
    """Return two classes for each teacher, the same in every term."""
    sizes = np.random.default_rng(1).integers(28, 56, (len(TEACHERS), 2))
    sizes[0] = 90  # the demo teacher's, large enough to give their courses a history
    sizes[17], sizes[40, 1] = 4, 4  # seminars, whose ratings are withheld
    classes = []
    for (serial, teacher), class_index in product(enumerate(TEACHERS), range(2)):
        courses = COLLEGES[teacher.college]
        course_index = (serial + class_index) % len(courses)
        code = f"C{list(COLLEGES).index(teacher.college) + 1}0{course_index + 1}"
        name = f"{serial % TEACHERS_PER_COLLEGE + 1}班"
        classes.append(
            SampleClass(teacher, code, courses[course_index], name, int(sizes[serial, class_index]))
        )
    return classes


def generate_demo_teacher_classes() -> list[SampleClass]:
    return [entry for entry in generate_classes() if entry.teacher == ACCOUNTS[Role.TEACHER]]


def generate_students(sample_class: SampleClass, term: str) -> list[SamplePerson]:
    number_prefix = f"{term[:4]}{term[-1]}{sample_class.course[1:]}{sample_class.name[:-1]:0>2}"
    return [
        SamplePerson(
            f"{number_prefix}{index:02}",
            generate_name(int(number_prefix) + index),
            sample_class.teacher.college,
        )
        for index in range(1, sample_class.enrolment + 1)
    ]
