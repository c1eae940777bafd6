import re
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.i18n import join_list
from core.identifiers import normalize_identifier
from grading.queries.certificates import get_published_years

MAX_APPLICANTS = 200


class CertificateForm(forms.Form):
    applicants = forms.CharField(
        label=_("Applicants"),
        help_text=_("A staff number, a name or both on each line. You can paste them from Excel."),
        widget=forms.Textarea({"rows": 4}),
        max_length=100 * MAX_APPLICANTS,
    )
    years = forms.MultipleChoiceField(label=_("Years"), widget=forms.CheckboxSelectMultiple)
    language = forms.ChoiceField(
        label=_("Language of the certificate"),
        choices=settings.LANGUAGES,
        initial=get_language,
    )

    def __init__(self, data: Any, applicants: str = "") -> None:
        years = get_published_years()
        super().__init__(data, initial={"applicants": applicants, "years": years[:3]})
        self.fields["years"].choices = [(year, year) for year in years]  # type: ignore[attr-defined]

    def clean_applicants(self) -> list[User]:
        """Return the teachers named, each once, in the order of the lines."""
        entries = re.split(r"[\r\n,，、;；]+", self.cleaned_data["applicants"])
        entries = [entry.strip() for entry in entries if entry.strip()]
        if not entries:
            raise forms.ValidationError(self.fields["applicants"].error_messages["required"])
        if len(entries) > MAX_APPLICANTS:
            text = _("Enter at most %(count)s applicants at a time.")
            raise forms.ValidationError(text % {"count": MAX_APPLICANTS})
        index = _StaffIndex()
        matches = {entry: index.find_ids(entry) for entry in entries}
        if unmatched := [entry for entry, ids in matches.items() if len(ids) != 1]:
            text = _("These match nobody, or several people: %(entries)s. Use staff numbers.")
            raise forms.ValidationError(text % {"entries": join_list(unmatched, gettext)})
        teacher_ids = dict.fromkeys(ids.pop() for ids in matches.values())
        teachers = User.objects.select_related("college").in_bulk(teacher_ids)
        return [teachers[pk] for pk in teacher_ids]


class _StaffIndex:
    def __init__(self) -> None:
        self._id_by_number: dict[str, int] = {}
        self._ids_by_key: dict[str, set[int]] = {}
        for pk, number, name in User.objects.unmerged().values_list("pk", "username", "name"):
            self._id_by_number[number] = pk
            for text in filter(None, (number, name)):
                self._ids_by_key.setdefault(normalize_identifier(text), set()).add(pk)

    def find_ids(self, entry: str) -> set[int]:
        """Return the people whom `entry` names, or else those on whom all its cells agree."""
        cells = entry.split("\t") if "\t" in entry else entry.split()
        matches = [self._match_cell(cell) for cell in cells if cell.strip()]
        return self._match_cell(entry) or set.intersection(*matches)

    def _match_cell(self, text: str) -> set[int]:
        if text in self._id_by_number:
            return {self._id_by_number[text]}
        return set(self._ids_by_key.get(normalize_identifier(text), ()))
