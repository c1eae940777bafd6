import django_tables2 as tables
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext_lazy as _

from core.i18n import join_sentences
from core.ui.tables import TALL_ROWS_PER_PAGE, ActionColumn, BaseTable, NumberColumn, TimeColumn
from core.ui.templatetags import render_message
from core.uploads.importers import IMPORTERS


class UploadTable(BaseTable):
    file_name = tables.Column(_("File"), linkify=True, attrs={"td": {"class": "prose"}})
    kind = tables.Column(_("Kind"))
    subject = tables.Column(_("For"), attrs={"td": {"class": "prose"}})
    owner = tables.Column(_("By"), default=_("The system"), order_by="owner__name")
    created = TimeColumn(_("When"))
    status = tables.Column(_("Status"))
    changes = tables.Column(_("Changes"), orderable=False, attrs={"td": {"class": "prose"}})

    per_page = TALL_ROWS_PER_PAGE
    search_fields = ("file_name", "subject", "owner__name")

    desktop_only_columns = ("kind", "owner", "changes")

    class Meta:
        empty_text = _("Nothing has been uploaded yet. Choose a kind of file above.")

    def render_kind(self, value: str) -> str:
        return str(IMPORTERS[value].title)

    def render_changes(self, value: list[dict[str, object]]) -> str:
        return join_sentences(map(render_message, value))


class PendingFileUsageTable(BaseTable):
    number = tables.Column(_("Staff number"), accessor="owner_number")
    name = tables.Column(_("Name"), accessor="owner_name")
    file_count = NumberColumn(_("Files"))
    total_size = NumberColumn(_("Size"))
    oldest = TimeColumn(_("Oldest"))
    action = ActionColumn("uploads/remove_pending_files.html")

    desktop_only_columns = ("number", "oldest")

    class Meta:
        empty_text = _("No file is awaiting confirmation or correction.")

    def render_total_size(self, value: int) -> str:
        return filesizeformat(value)

    def value_total_size(self, value: int) -> int:
        return value
