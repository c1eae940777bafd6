from typing import Any

import django_tables2 as tables
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.outbox.kinds import get_kind_label
from core.outbox.models import Channel, Notification
from core.ui.tables import TALL_ROWS_PER_PAGE, ActionColumn, BaseTable, TemplateColumn, TimeColumn
from core.ui.templatetags import render_message


class NotificationTable(BaseTable):
    status = TemplateColumn(_("Status"), "outbox/status.html")
    subject = tables.Column(_("Subject"), linkify=True, attrs={"td": {"class": "prose"}})
    name = tables.Column(_("Name"))
    number = tables.Column(_("Student number"), accessor="student__number")
    reason = tables.Column(_("Reason"), orderable=False)
    address = tables.Column(_("Address"), empty_values=(), attrs={"td": {"class": "small"}})
    kind = tables.Column(_("Kind"))
    created = TimeColumn(_("Written"))

    desktop_only_columns = ("number", "address", "kind", "created")
    search_fields = ("address", "subject", "name", "student__number")
    per_page = TALL_ROWS_PER_PAGE

    class Meta:
        empty_text = _("There are no messages here. New marks lead to them by themselves.")

    def render_address(self, value: str | None, record: Notification) -> str:
        if not (channel := vars(record)["channel"]):
            return "—"
        address = value or gettext("As on the roster")
        return address if channel == Channel.EMAIL else f"{Channel(channel).label} · {address}"

    def render_kind(self, value: str) -> str:
        return get_kind_label(value)

    def value_status(self, value: str) -> str:
        return value

    def render_reason(self, value: dict[str, Any]) -> str:
        return format_html(
            '<div class="small" style="min-width: 14rem">{}</div>', render_message(value)
        )

    def value_reason(self, value: dict[str, Any] | None) -> str:
        return render_message(value) if value else ""


class _SuppressionTable(BaseTable):
    number = tables.Column(_("Student number"), accessor="student__number")
    name = tables.Column(_("Name"))
    by = tables.Column(_("By"), default=_("The student"), order_by="by__name")
    created = TimeColumn(_("When"))


class ExclusionTable(_SuppressionTable):
    teaching_class = tables.Column(_("Class"))
    remove = ActionColumn("outbox/remove_exclusion.html")

    class Meta:
        empty_text = _("Nobody is excluded. Open a message to exclude its student.")


class OptOutTable(_SuppressionTable):
    topic = tables.Column(_("Kind"))
    remove = ActionColumn("outbox/remove_opt_out.html")

    class Meta:
        empty_text = _("Nobody has opted out.")

    def render_topic(self, value: str) -> str:
        return get_kind_label(value)
