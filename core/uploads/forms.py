from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.i18n import join_list
from core.spreadsheets import ParseReport
from core.spreadsheets.limits import MAX_UPLOAD_BYTES
from core.ui.widgets import LongSelect
from core.uploads.models import Upload

_FILE_TOO_LARGE = _("The file is over the limit of 200 MB. Split it and upload the parts.")


class UploadFileForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("Drop it here as it is: Excel, WPS, OpenDocument or CSV."),
        allow_empty_file=True,  # the parser has a clearer message for it
        widget=forms.FileInput(
            {"data-max-bytes": MAX_UPLOAD_BYTES, "data-too-large": _FILE_TOO_LARGE}
        ),
    )

    def clean_file(self) -> UploadedFile[bytes]:
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MAX_UPLOAD_BYTES:
            raise forms.ValidationError(_FILE_TOO_LARGE)
        return file


class ColumnMappingForm(forms.Form):
    """Chooses the sheet to parse and the role of each column."""

    def __init__(self, data: Any, report: ParseReport) -> None:
        super().__init__(data, prefix="layout")
        self.report = report
        sheets = [*(report.sheets if len(report.sheets) > 1 else ()), *report.other_sheets]
        if sheets:
            parsed_sheets = [("", join_list(report.sheets, gettext) or "—")]
            self.fields["sheet"] = forms.ChoiceField(
                label=_("Sheet"),
                choices=parsed_sheets + [(name, name) for name in sheets],
                required=False,
            )
        roles = {role: label.render(gettext) for role, label in report.roles.items()}
        for index, column in enumerate(report.columns):
            self.fields[str(index)] = forms.ChoiceField(
                label=f"{column.letter} · {column.header}",
                choices=list(({"ignore": gettext("Not used")} | roles).items()),
                initial=column.role,
                widget=LongSelect,
            )

    def update_upload(self, upload: Upload) -> None:
        if sheet := self.cleaned_data.get("sheet"):
            upload.sheet, upload.columns = sheet, {}
            return
        for name in self.changed_data:
            upload.columns[self.report.columns[int(name)].header] = self.cleaned_data[name]
