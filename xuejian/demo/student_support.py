"""The demo's cases and talk records, and a class that is forecast from other courses."""

from django.utils import timezone

from core.campus.models import Role, Student, User
from core.outbox.models import Notification, generate_token
from core.outbox.services import decisions
from predictor.models import AlertKind, Case, CaseNote, GradebookSnapshot
from predictor.services import cases
from xuejian.demo import sample_tables, university
from xuejian.demo.sample_files import import_sample_file

_TALK = {
    "summary": "（示例）学生反映前几周因社团活动较多，作业完成不及时，对近期章节理解不够。",
    "measures": "每周参加一次课程答疑；两周内补齐作业；一个月后再次谈话。",
}
_PARENT_LETTER = (
    "（示例）学业情况告知",
    "（示例）家长您好！该生近期课程学习有些吃力，我们已安排答疑，请您一同关心督促。",
)


def create_sample_student_support(term: str) -> None:
    """Add to the demo teacher's gradebooks of `term`, which must be stored already."""
    sample_class = university.generate_classes()[6]  # of a course that has no history
    table = sample_tables.build_students_table([sample_class], [term])
    import_sample_file("students", f"students-{sample_class.course}.csv", table)
    import_sample_file(
        "gradebook",
        f"marks-{sample_class.course}-{term}-5.csv",
        sample_tables.build_gradebook_table(sample_class, term, column_count=5),
        term=term,
        course=sample_class.course,
        class_name=sample_class.name,
    )
    # Skip the waiting time, during which students cannot read their forecasts.
    GradebookSnapshot.objects.exclude(release_after=None).update(release_after=timezone.now())
    Notification.objects.filter(due__gt=timezone.now()).update(due=timezone.now())

    counsellor = User.objects.get(username=university.ACCOUNTS[Role.COUNSELLOR].number)
    for index, case in enumerate(Case.objects.filter(student__counsellor=counsellor)[:5]):
        cases.record_talk(case, counsellor, _TALK)
        cases.add_note(case, counsellor, CaseNote.NoteKind.OTHER, "（示例）下周留意出勤情况。")
        if index == 0:
            cases.record_consent(case.student, timezone.localdate(), counsellor)
            cases.send_parent_letter(case, counsellor, *_PARENT_LETTER, generate_token())
        if index >= 2:
            cases.close_case(case, counsellor)
    students = Student.objects.filter(counsellor=counsellor)
    student = students.exclude(pk__in=Case.objects.values("student")).latest("number")
    cases.open_case(student, counsellor, "（示例）连续两周缺勤")
    decisions.record_opt_out(student, AlertKind.ENCOURAGEMENT, None)
