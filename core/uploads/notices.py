from collections.abc import Iterator

from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui.notices import Notice
from core.uploads.queries import get_unstored_uploads


def get_notices(user: User) -> Iterator[Notice]:
    for upload in get_unstored_uploads(user):
        text = _("Your upload of %(file)s is not stored yet.") % {"file": upload.file_name}
        yield Notice(text, _("Continue"), upload.get_absolute_url())
