"""Deleting expired sessions and old sign-in logs."""

from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from core.jobs.clock import get_database_time

SIGN_IN_LOG_RETENTION = timedelta(days=184)  # six calendar months
# A failed attempt may hold a password that was typed as the username.
FAILED_ATTEMPT_RETENTION = timedelta(days=1)
_BATCH_SIZE = 5000  # for each table and call, which keeps the write lock short


def purge_expired_records() -> None:
    now = get_database_time()
    querysets: list[QuerySet[Any]] = [
        Session.objects.filter(expire_date__lt=now),
        AccessLog.objects.filter(attempt_time__lt=now - SIGN_IN_LOG_RETENTION),
        AccessAttempt.objects.filter(attempt_time__lt=now - FAILED_ATTEMPT_RETENTION),
        AccessFailureLog.objects.filter(attempt_time__lt=now - FAILED_ATTEMPT_RETENTION),
    ]
    for expired in querysets:
        if primary_keys := list(expired.values_list("pk", flat=True)[:_BATCH_SIZE]):
            expired.filter(pk__in=primary_keys).delete()
