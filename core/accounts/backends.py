"""The authentication backend of staff."""

from django.contrib.auth.backends import ModelBackend
from django.db.models import F

from core.campus.models import User
from core.prepared_queries import IdPlaceholder, PreparedQuery

STAFF_BACKEND = "core.accounts.backends.StaffBackend"

_USER_QUERY = PreparedQuery(
    lambda: User.objects.filter(pk=IdPlaceholder("user")).annotate(role=F("grants__role"))
)


class StaffBackend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        """Return the active user `user_id` with their roles, which every page needs."""
        rows = _USER_QUERY.fetch_rows(user=user_id)  # one for each role
        if not (rows and self.user_can_authenticate(rows[0])):
            return None
        rows[0].roles = frozenset(row.role for row in rows if row.role)
        return rows[0]
