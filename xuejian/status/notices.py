from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui.notices import Notice
from xuejian.status import queries


def get_notices(user: User) -> Iterator[Notice]:
    if not user.is_office:
        return
    action, url = _("System status"), reverse("status:status")
    for warning in queries.get_worker_warnings():
        yield Notice(warning, action, url, urgent=True)
    # Other failed jobs are retried automatically, or shown to the user who started them.
    if count := queries.get_retryable_jobs().count():
        yield Notice(_("Jobs that failed: %(count)s") % {"count": count}, action, url)
