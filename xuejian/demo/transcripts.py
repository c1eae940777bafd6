"""Made-up transcripts for the demo's students, and credit warnings at each step."""

from collections.abc import Sequence

import numpy as np

from core import spreadsheets
from core.campus.models import Role, Student, User
from core.jobs.registry import run_jobs_in_foreground
from core.uploads import pipeline
from core.uploads.models import Upload
from predictor.models import CreditWarning
from predictor.services import credit_warnings
from xuejian.demo import university
from xuejian.demo.sample_files import LOADED_DIRECTORY, import_sample_file, write_sample_file
from xuejian.demo.sample_tables import SampleTable

_MAJORS = ("示例数学专业", "示例物理专业")
_COURSES_PER_TERM = 6


def create_credit_warnings(past_terms: Sequence[str], current_term: str) -> None:
    """Import the transcripts of the enrolled students, and confirm the more severe warnings."""
    enrolled = Student.objects.filter(enrolments__teaching_class__term__code=current_term)
    students = list(enrolled.distinct())
    details = [
        [student.number, student.name, _MAJORS[index % 2], past_terms[0][:4], "010-00000000"]
        for index, student in enumerate(students)
    ]
    headers = ["学号", "姓名", "专业", "入学年份", "家长电话"]
    import_sample_file("students", "students-majors.csv", (headers, details))
    plans = [[major, semester, 18] for major in _MAJORS for semester in range(1, 9)]
    import_sample_file("planned-credits", "credits.csv", (["专业", "学期", "计划学分"], plans))
    records = [[students[1].number, students[1].name, "（示例）警告", "否"]]
    headers = ["学号", "姓名", "处分", "是否解除"]
    import_sample_file("disciplinary-records", "disciplinary-records.csv", (headers, records))
    # Not in the foreground: a worker computes the term's forecasts once the site is up.
    upload = Upload(kind="transcripts", file_name="transcripts.csv")
    table = _build_transcript_table(students, past_terms)
    book = spreadsheets.load_book(write_sample_file(LOADED_DIRECTORY, upload.file_name, table))
    pipeline.commit_import(upload, pipeline.parse_upload(upload, book))

    office, college, counsellor = (
        User.objects.get(username=university.ACCOUNTS[role].number)
        for role in (Role.OFFICE, Role.COLLEGE, Role.COUNSELLOR)
    )
    with run_jobs_in_foreground():
        credit_warnings.request_warning_list(office)
    warnings = list(CreditWarning.objects.all())
    confirmed = warnings[: 2 * len(warnings) // 3]
    credit_warnings.confirm_warnings([warning.pk for warning in confirmed], college)
    for warning in confirmed[::2]:
        credit_warnings.record_receipt(warning, counsellor)


def _build_transcript_table(students: Sequence[Student], terms: Sequence[str]) -> SampleTable:
    names = {entry.course: entry.course_name for entry in university.generate_classes()}
    # The first two courses are those that the students take now.
    codes = sorted(names)[2 : 2 + _COURSES_PER_TERM * len(terms)]
    rng = np.random.default_rng(0)
    abilities, difficulties = rng.normal(0, 9, (len(students), 1)), rng.normal(0, 3, len(codes))
    abilities[1] = -27  # so that the most severe level occurs
    marks = 79 + abilities - difficulties + rng.normal(0, 7, (len(students), len(codes)))
    return ["学号", "姓名", "学期", "课程代码", "课程名称", "课程性质", "学分", "成绩"], [
        [
            student.number,
            student.name,
            terms[index // _COURSES_PER_TERM],
            code,
            names[code],
            "必修" if index % 3 else "选修",
            2 + index % 3,
            round(min(mark, 100)),
        ]
        for student, student_marks in zip(students, marks.tolist(), strict=True)
        for index, (code, mark) in enumerate(zip(codes, student_marks, strict=True))
    ]
