"""The size limits of one gradebook file. They keep every write transaction well under 2 s."""

from collections import Counter

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.models import Upload
from predictor.parsers.gradebook import ParsedGradebook

MAX_CLASSES = 200
MAX_STUDENTS = 5000
MAX_CLASS_SIZE = 2000  # a class's forecasts and mail are saved in one transaction
MAX_MARKS = 150_000

_SPLIT_FILE = TranslatableText(N_("Split it into smaller files, each with its own classes."))


def check_gradebook_size(gradebook: ParsedGradebook, upload: Upload) -> None:
    """Raise `InputError` if the file exceeds a limit. A command has only the limit on classes."""
    chosen_class = upload.options.get("class_name", "").strip()
    student_count, mark_count = len(gradebook.students), gradebook.marks.size
    class_sizes = Counter(student.class_name for student in gradebook.students)
    if len(class_sizes.keys() - {""}) <= 1:
        class_sizes = Counter({"": student_count})
    elif chosen_class:
        class_sizes = Counter({chosen_class: class_sizes[chosen_class] or student_count})
    checks = (
        (
            len(class_sizes),
            MAX_CLASSES,
            N_("The file has %(count)s classes. The limit is %(limit)s."),
        ),
        (
            student_count,
            MAX_STUDENTS,
            N_("The file has %(count)s students. The limit is %(limit)s."),
        ),
        (mark_count, MAX_MARKS, N_("The file has %(count)s marks. The limit is %(limit)s.")),
        (
            max(class_sizes.values()),
            MAX_CLASS_SIZE,
            N_("A class in the file has %(count)s students. The limit is %(limit)s."),
        ),
    )
    for count, limit, text in checks if upload.owner else checks[:1]:
        if count > limit:
            message = TranslatableText(text, {"count": count, "limit": limit})
            raise InputError([Problem(message, _SPLIT_FILE)])
