"""Reusing a dashboard's counts for a short time, where they span a large university."""

from collections.abc import Callable
from functools import cached_property
from typing import cast

from django.core.cache import cache
from django.utils.translation import get_language

from core.campus.models import AuditEvent, User

CACHE_SECONDS = 60
MIN_STAFF_COUNT = 500  # in a smaller installation, counting is quick enough for every request


class DashboardCache:
    """One user's values. An audited action of theirs, or of a command, invalidates them all."""

    def __init__(self, user: User) -> None:
        self._user = user

    def get_or_build[T](self, key: str, build: Callable[[], T]) -> T:
        """Return the cached value of `key`, or else the result of `build`."""
        if not self._is_enabled:
            return build()
        return cast("T", cache.get_or_set(f"{self._prefix}:{key}", build, CACHE_SECONDS))

    @cached_property
    def _is_enabled(self) -> bool:
        return User.objects.count() >= MIN_STAFF_COUNT

    @cached_property
    def _prefix(self) -> str:
        user = self._user
        event_ids = AuditEvent.objects.order_by("-pk").values_list("pk", flat=True)
        last_event_ids = (event_ids.filter(actor=actor).first() for actor in (user, None))
        scope = (user.pk, user.college_id, *sorted(user.roles), get_language(), *last_event_ids)
        return ":".join(map(str, ["dashboard", *scope]))
