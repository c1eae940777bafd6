from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from core.accounts.api_tokens import EXPIRY_NOTICE_DAYS, get_token_summary
from core.accounts.sign_on.config import get_enabled_protocols
from core.campus.models import User
from core.ui.notices import Notice


def get_notices(user: User) -> Iterator[Notice]:
    if not user.is_office:
        return
    if not user.has_usable_password() and get_enabled_protocols():
        text = _("You have no password for when the campus sign-in service is down.")
        yield Notice(text, _("Choose your password"), reverse("accounts:password"))
    if count := get_token_summary()["expiring_count"]:
        text = _("API tokens that expire within %(days)s days: %(count)s.")
        values = {"days": EXPIRY_NOTICE_DAYS, "count": count}
        yield Notice(text % values, _("API tokens"), reverse("api-tokens"))
