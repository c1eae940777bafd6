"""The classes that an uploaded gradebook belongs to, and whether its owner may change them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db.models import Q

from core.campus.models import Course, Role, TeachingClass, Term, User
from core.campus.queries import filter_unreferenced
from core.exceptions import InputError, Problem
from core.i18n import N_, TextParameter, TranslatableText
from predictor.models import UnverifiedClass, lock_course
from predictor.parsers.students import ParsedStudent
from predictor.permissions import oversees_course


class TeachingClassResolver:
    """Locks the upload's course, and finds or creates the course and its classes in the term."""

    def __init__(self, options: Mapping[str, Any], owner: User | None) -> None:
        self._owner, self._chosen_name = owner, options.get("class_name", "").strip()
        self.changes: list[TranslatableText] = []
        self.created_ids: list[int] = []
        self.confirmed_ids: list[int] = []
        """The existing classes that this upload confirmed."""
        self.term = Term.objects.get_or_create_by_code(options["term"])
        self.course, is_new = Course.objects.get_or_create(
            code=options["course"].strip(), defaults={"college": owner.college if owner else None}
        )
        if is_new:
            text = N_("New course: %(name)s")
            self.changes.append(TranslatableText(text, {"name": self.course.code}))
        lock_course(self.course.pk)
        self.is_overseer = oversees_course(owner, self.course)
        self._classes = TeachingClass.objects.filter(term=self.term, course=self.course)
        self._own_classes = self._classes.visible_to(owner) if owner else self._classes

    def group_rows_by_class(
        self, students: Sequence[ParsedStudent]
    ) -> dict[TeachingClass, list[int]]:
        """Return the indexes of each class's students. Other classes' students are left out."""
        rows_by_name = self._group_rows_by_name(students)
        classes = self._get_existing(rows_by_name)
        classes |= self._create([name for name in rows_by_name if name not in classes])
        return {classes[name]: rows for name, rows in rows_by_name.items()}

    def _group_rows_by_name(self, students: Sequence[ParsedStudent]) -> dict[str, list[int]]:
        """Use the file's class names, unless the upload names a class that the file does not."""
        rows_by_name = defaultdict(list)
        for row, student in enumerate(students):
            rows_by_name[student.class_name].append(row)
        all_rows, chosen = list(range(len(students))), self._chosen_name
        names = [name for name in rows_by_name if name]
        if chosen in names:
            return {chosen: rows_by_name[chosen] if len(names) > 1 else all_rows}
        if chosen:
            if other := self._classes.filter(name__in=names).first():
                text = N_("The file says that it is of the class %(name)s. Upload it there.")
                raise build_error(text, name=other.name)
            return {chosen: all_rows}
        if len(names) > 1 and "" in rows_by_name:
            raise build_error(N_("Some rows name no class. Fill them in, or name one for all."))
        if len(names) > 1:
            return rows_by_name
        return {names[0] if names else self._get_default_name(): all_rows}

    def _get_default_name(self) -> str:
        names = sorted(self._own_classes.values_list("name", flat=True))
        if len(names) > 1 and "" not in names:
            text = N_("This course has several classes (%(names)s). Say which one the file is of.")
            raise build_error(text, names=tuple(names))
        return names[0] if names else ""

    def _get_existing(self, names: Collection[str]) -> dict[str, TeachingClass]:
        own = self._own_classes.filter(name__in=names).select_related("term", "course")
        classes = {teaching_class.name: teaching_class for teaching_class in own}
        if other := self._classes.filter(name__in=names).exclude(name__in=classes).first():
            text = N_(
                "The class “%(name)s” of this course exists and is not yours. Give your own "
                "class another name, or ask the office to enter you as its teacher."
            )
            raise build_error(text, name=other.name)
        for teaching_class in classes.values() if self.is_overseer else ():
            if not teaching_class.is_confirmed:
                teaching_class.is_confirmed = True
                self.confirmed_ids.append(teaching_class.pk)
                text = N_("Class that a teacher added, now confirmed: %(name)s")
                self.changes.append(TranslatableText(text, {"name": str(teaching_class)}))
        TeachingClass.objects.filter(pk__in=self.confirmed_ids).update(is_confirmed=True)
        return classes

    def _create(self, names: Sequence[str]) -> dict[str, TeachingClass]:
        if not names:
            return {}
        teacher = None if self.is_overseer else self._owner
        if teacher and not teacher.has_role(Role.TEACHER):
            raise build_error(N_("This course belongs to another college."))
        is_new_to_course = not TeachingClass.objects.filter(course=self.course).exists()
        classes = TeachingClass.objects.bulk_create(
            TeachingClass(term=self.term, course=self.course, name=name, is_confirmed=not teacher)
            for name in names
        )
        if teacher:
            teacher.classes.add(*classes)
        if teacher and not is_new_to_course:
            UnverifiedClass.objects.bulk_create(
                UnverifiedClass(teaching_class=teaching_class) for teaching_class in classes
            )
        for teaching_class in classes:
            self.created_ids.append(teaching_class.pk)
            text = N_("New class: %(name)s")
            self.changes.append(TranslatableText(text, {"name": str(teaching_class)}))
        return dict(zip(names, classes, strict=True))


def delete_created_classes(class_ids: Collection[int], course: Course, owner: User | None) -> None:
    """Delete the classes that an upload created, unless anything else now refers to them.

    A teacher who is one of the course's own through such a class does not become a guest.
    """
    not_listed_since = Q(is_confirmed=False) | Q(teachers=None)
    created = TeachingClass.objects.filter(not_listed_since, pk__in=class_ids, enrolment=None)
    unused_ids = set(filter_unreferenced(created, [UnverifiedClass]).values_list("pk", flat=True))
    remaining = TeachingClass.objects.filter(course=course).exclude(pk__in=unused_ids)
    if owner and (verified := owner.classes.filter(pk__in=unused_ids, unverified=None).first()):
        if own := remaining.filter(teachers=owner):
            UnverifiedClass.objects.filter(teaching_class__in=own).delete()
        elif remaining.exists():
            unused_ids.remove(verified.pk)
    TeachingClass.objects.filter(pk__in=unused_ids).delete()


def build_error(text: str, **params: TextParameter) -> InputError:
    return InputError([Problem(TranslatableText(text, params))])
