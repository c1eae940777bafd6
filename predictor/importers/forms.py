"""The options of a gradebook upload: where it belongs, and how it is read."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.campus.forms import build_term_field
from core.campus.models import TeachingClass
from core.uploads.identities import IdentityQuestionsForm
from core.uploads.importers import UploadOptionsForm
from predictor.importers.storage import FINISHED_QUESTION
from predictor.parsers.full_marks import WEIGHTED_QUESTION


class TeachingClassField(forms.ModelChoiceField[TeachingClass]):
    def label_from_instance(self, obj: TeachingClass) -> str:
        return f"{obj.term} {obj}"


class GradebookTargetForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        # An overseer has thousands of classes, and comes here from a class's page or types a code.
        classes = TeachingClass.objects.visible_to(self.user).filter(teachers=self.user)
        if classes.exists():
            self.fields["teaching_class"] = TeachingClassField(
                classes.select_related("term", "course"),
                label=_("One of your classes"),
                empty_label=_("Another, named below"),
                required=False,
            )
        self.fields["term"] = build_term_field()
        self.fields["course"] = forms.CharField(
            label=_("Course code"),
            help_text=_("Use the same code every term, so that past gradebooks serve as history."),
            max_length=100,
            required=False,
        )
        self.fields["class_name"] = forms.CharField(
            label=_("Class"),
            help_text=_("Needed only where the course has several and the file does not say."),
            max_length=100,
            required=False,
        )

    def clean(self) -> None:
        data = self.cleaned_data
        if teaching_class := data.pop("teaching_class", None):
            if data.get("course"):
                self.add_error("course", _("Choose a class or name a course, not both."))
            data["term"], data["course"] = teaching_class.term.code, teaching_class.course.code
            data["class_name"] = teaching_class.name
        elif not data.get("course") and "template" not in self.data:
            self.add_error("course", _("Say which course the gradebook is of."))


class GradebookOptionsForm(IdentityQuestionsForm):
    """`weighted` and `finished` are shown only once the file has raised their question."""

    weighted = forms.ChoiceField(
        label=_("Are the points already weighted?"),
        choices=[
            ("", "—"),
            ("yes", _("Yes: 48 under 期末(60%) is 48 out of 60")),
            ("no", _("No: 48 under 期末(60%) is 48 out of 100")),
        ],
        required=False,
    )
    finished = forms.BooleanField(
        label=_("This term's exam has been held, and these are its marks"), required=False
    )
    target = forms.CharField(
        label=_("Column to forecast"),
        help_text=_("Its header. Leave it blank for the final exam."),
        max_length=200,
        required=False,
    )
    full_marks = forms.FloatField(
        label=_("Full marks"),
        help_text=_("Of the columns that state none."),
        initial=100,
        min_value=1,
    )

    def configure_fields(self) -> None:
        options = self.upload.options if self.upload else {}
        error: dict[str, Any] = (self.upload and self.upload.input_error) or {}
        asked = {group["message"]["text"] for group in error.get("groups", [])}
        for name, question in (("weighted", WEIGHTED_QUESTION), ("finished", FINISHED_QUESTION)):
            if question not in asked and not options.get(name):
                del self.fields[name]
