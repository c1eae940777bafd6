"""The forms on which the office edits one person, student, course, class, college or term."""

from typing import Any

from django import forms
from django.contrib.auth.forms import UsernameField
from django.db import models
from django.utils.html import escape
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus import terms
from core.campus.models import College, Course, Role, Student, TeachingClass, Term, User
from core.campus.queries import get_active_users
from core.exceptions import InvalidValueError
from core.i18n import join_list
from core.identifiers import match_identifier, names_conflict, normalize_identifier
from core.spreadsheets import cells
from roster.importers.changeset import MAX_TEXT_LENGTH, hash_row
from roster.parsers.records import split_list

_STALE_FORM = _(
    "Someone else changed this while you had it open. Open it again to see their change."
)
_IMMUTABLE_HELP = _("What is greyed out cannot be changed, because files are matched by it.")


def _build_single_line_field(field: models.Field[Any, Any], **options: Any) -> forms.Field | None:
    if isinstance(field, models.TextField):
        options = {"widget": forms.TextInput, "max_length": MAX_TEXT_LENGTH} | options
    return field.formfield(**options)


class _LabelField(forms.CharField):
    """Normalizes its text as a file's cell is, so that the next upload matches it."""

    def to_python(self, value: Any) -> str:
        try:
            return self.parse_cell(super().to_python(value) or "")
        except InvalidValueError as error:
            raise forms.ValidationError(_(error.message.text)) from None

    def parse_cell(self, text: str) -> str:
        return cells.parse_label(text)


class _IdentifierField(_LabelField):
    def parse_cell(self, text: str) -> str:
        return cells.parse_identifier(text)


class RecordForm(forms.ModelForm[Any]):
    initial_hash = forms.CharField(widget=forms.HiddenInput, required=False)
    """A hash of the record when the form was opened, to detect a concurrent edit."""

    immutable_fields: tuple[str, ...] = ()
    """The fields by which ratings and gradebooks find the record."""

    class Meta:
        formfield_callback = _build_single_line_field

    def __init__(self, data: Any, instance: models.Model) -> None:
        super().__init__(data, instance=instance)
        self.is_new = instance.pk is None
        if not self.is_new:
            for name in self.immutable_fields:
                self.fields[name].disabled = True
            if self.immutable_fields:
                self.fields[self.immutable_fields[-1]].help_text = _IMMUTABLE_HELP
        if self.initial.get("is_confirmed"):
            del self.fields["is_confirmed"]
        self.configure_fields()
        for field in self.fields.values():
            if isinstance(field, forms.ModelChoiceField) and field.empty_label:
                field.empty_label = "—"  # Django's own has no Chinese
        self.initial["initial_hash"] = hash_row(self.initial)

    def configure_fields(self) -> None:
        """Set the choices and initial values that the model does not give."""

    def clean(self) -> dict[str, Any] | None:
        if "initial_hash" in self.changed_data:
            raise forms.ValidationError(_STALE_FORM)
        return super().clean()

    def reject_respelled_number(self, field_name: str, people: models.QuerySet[Any]) -> None:
        """Add an error if the new number is another spelling of that of one of `people`."""
        number, name = self.cleaned_data.get(field_name), self.cleaned_data.get("name", "")
        if not number or field_name not in self.changed_data:
            return
        key = normalize_identifier(number)
        others = people.exclude(pk=self.instance.pk).exclude(**{field_name: number})
        for stored_number, stored_name in others.values_list(field_name, "name"):
            if normalize_identifier(stored_number) == key and not names_conflict(name, stored_name):
                text = _("This person is stored already, as %(number)s.")
                self.add_error(field_name, text % {"number": stored_number})
                return


class StaffRecordForm(RecordForm):
    roles = forms.MultipleChoiceField(
        label=_("Roles"),
        help_text=_(
            "The office sees and manages everything, and college staff see their own college. "
            "Experts weigh indicators, and supervisors and peers observe lessons."
        ),
        choices=Role.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta(RecordForm.Meta):
        model = User
        fields = ["username", "name", "email", "title", "college"]
        field_classes = {"username": UsernameField, "name": _LabelField}
        help_texts = {
            "email": _("Invitations and password resets go here."),
            "college": _("A teacher is ranked in it, and college staff see all of it."),
        }

    def configure_fields(self) -> None:
        self.initial["roles"] = [Role.TEACHER.value] if self.is_new else sorted(self.instance.roles)

    def clean(self) -> dict[str, Any] | None:
        values = self.cleaned_data
        if Role.COLLEGE in values.get("roles", ()) and not values.get("college"):
            self.add_error("college", _("College staff need a college."))
        self.reject_respelled_number("username", User.objects.unmerged())
        return super().clean()


class StudentRecordForm(RecordForm):
    email = forms.EmailField(label=_("Email"), required=False)
    parent_email = forms.EmailField(label=_("Parent's email"), required=False)
    entry_year = forms.IntegerField(
        label=_("Year of entry"), min_value=2000, max_value=2099, required=False
    )

    immutable_fields = ("number",)

    class Meta(RecordForm.Meta):
        model = Student
        fields = [
            "number", "name", "email", "cohort", "college", "major", "entry_year", "counsellor",
            "parent_email", "parent_phone", "status", "is_confirmed",
        ]  # fmt: skip
        field_classes = {"number": _IdentifierField, "name": _LabelField, "major": _LabelField}

    def configure_fields(self) -> None:
        current = models.Q(pk=self.instance.counsellor_id)
        eligible = models.Q(pk__in=get_active_users(Role.COUNSELLOR))
        self.fields["counsellor"] = _StaffChoiceField(
            User.objects.filter(current | eligible), label=_("Counsellor"), required=False
        )

    def clean(self) -> dict[str, Any] | None:
        number = self.cleaned_data.get("number")
        if self.is_new and Student.objects.filter(number=number, is_confirmed=False).exists():
            text = _(
                "A teacher's gradebook has this number. To confirm it, choose “Only in a teacher's "
                "gradebook” in the list of students."
            )
            self.add_error("number", text)
        self.reject_respelled_number("number", Student.objects.all())
        return super().clean()


class _StaffChoiceField(forms.ModelChoiceField[User]):
    def label_from_instance(self, obj: User) -> str:
        return f"{obj.username} {obj.name}"


class CourseRecordForm(RecordForm):
    immutable_fields = ("code",)

    class Meta(RecordForm.Meta):
        model = Course
        fields = ["code", "name", "kind", "college"]
        field_classes = {"code": _IdentifierField, "kind": _LabelField}


class ClassRecordForm(RecordForm):
    course = forms.ModelChoiceField(
        Course.objects,
        to_field_name="code",
        label=_("Course code"),
        widget=forms.TextInput,
        error_messages={"invalid_choice": _("No course has this code. Add the course first.")},
    )
    teachers = forms.CharField(
        label=_("Teachers"), required=False, help_text=_("Staff numbers, separated by commas.")
    )

    immutable_fields = ("term", "course", "name")

    class Meta(RecordForm.Meta):
        model = TeachingClass
        fields = ["term", "course", "name", "teachers", "enrolment", "is_confirmed"]
        field_classes = {"name": _LabelField}

    def configure_fields(self) -> None:
        self.current_teachers = [] if self.is_new else list(self.instance.teachers.all())
        self.initial["teachers"] = ", ".join(teacher.username for teacher in self.current_teachers)
        if names := join_list(map(str, self.current_teachers), gettext):
            help_text = gettext("Staff numbers, separated by commas. At present: %(names)s.")
            self.fields["teachers"].help_text = escape(help_text % {"names": names})
        self.initial["course"] = None if self.is_new else self.instance.course.code

    def clean_teachers(self) -> list[User]:
        eligible = [*self.current_teachers, *User.objects.with_role(Role.TEACHER)]
        by_number = {teacher.username: teacher for teacher in eligible}
        numbers = split_list(self.cleaned_data["teachers"].replace(" ", ","))
        teachers = {
            number: by_number[match]
            for number in numbers
            if (match := match_identifier(number, by_number))
        }
        if unknown := [number for number in numbers if number not in teachers]:
            text = _("No teacher has this staff number: %(numbers)s")
            raise forms.ValidationError(text, params={"numbers": join_list(unknown, gettext)})
        return list(teachers.values())


class CollegeRecordForm(RecordForm):
    class Meta(RecordForm.Meta):
        model = College
        fields = ["name"]
        field_classes = {"name": _LabelField}
        labels = {"name": _("College")}
        help_texts = {"name": _("Write it as your files do, or they will create a second one.")}


class TermRecordForm(RecordForm):
    immutable_fields = ("code",)

    class Meta(RecordForm.Meta):
        model = Term
        fields = ["code", "starts", "ends"]
        help_texts = {"code": _("A term is written like 2026-2027-1.")}
        labels = {"starts": _("First day"), "ends": _("Last day")}
        widgets = dict.fromkeys(["starts", "ends"], forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def clean_code(self) -> str:
        code: str = self.cleaned_data["code"]
        try:
            terms.get_default_dates(code)
        except ValueError:
            raise forms.ValidationError(_("A term is written like 2026-2027-1.")) from None
        return code

    def clean_ends(self) -> Any:
        ends = self.cleaned_data["ends"]
        if ends < self.cleaned_data.get("starts", ends):
            raise forms.ValidationError(_("A term cannot end before it starts."))
        return ends
