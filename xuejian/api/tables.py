import django_tables2 as tables
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.accounts.models import ApiToken
from core.ui.badges import render_badge
from core.ui.tables import ActionColumn, BaseTable, TimeColumn


class ApiTokenTable(BaseTable):
    id = tables.Column("ID")
    name = tables.Column(_("Program that uses it"))
    owner = tables.Column(_("Token owner"), order_by="owner__username")
    is_read_only = tables.Column(_("Token access"))
    expires = TimeColumn(_("Valid until"))
    last_used = TimeColumn(_("Last used"))
    revoke = ActionColumn("api/revoke_token.html")

    desktop_only_columns = ("id", "is_read_only", "last_used")

    class Meta:
        empty_text = _("There is no token yet.")

    def render_owner(self, record: ApiToken) -> str:
        return f"{record.owner.name} {record.owner.username}".strip()

    def render_is_read_only(self, record: ApiToken) -> str:
        return render_badge(self.value_is_read_only(record), "bad" if record.is_expired else "good")

    def value_is_read_only(self, record: ApiToken) -> str:
        if record.is_expired:
            return gettext("Token expired")
        return gettext("Read-only") if record.is_read_only else gettext("Read and upload")
