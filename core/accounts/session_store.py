"""Django's database sessions, read by a prepared query."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.prepared_queries import IdPlaceholder, PreparedQuery

_SESSION_QUERY = PreparedQuery(lambda: Session.objects.filter(pk=IdPlaceholder("key")))


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        key = self.session_key or ""
        # The key comes from a cookie, which may hold a NUL that PostgreSQL rejects.
        for session in _SESSION_QUERY.fetch_rows(key=key) if key.isalnum() else ():
            if session.expire_date > timezone.now():
                return session
        self._session_key = None  # so that saving creates a new key
        return None
