from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui.notices import Notice
from xuejian.erasure.queries import get_expired_terms


def get_notices(user: User) -> Iterator[Notice]:
    if user.is_office and (expired_terms := get_expired_terms()):
        text = _("Terms that are past the retention period and await erasing: %(count)s")
        yield Notice(text % {"count": len(expired_terms)}, _("Erasing data"), reverse("erasure"))
