"""The key under which django-axes counts wrong passwords."""

from collections.abc import Mapping
from typing import Any

from axes.utils import reset
from django.http import HttpRequest

from core.campus.models import User
from core.identifiers import normalize_identifier


def get_lockout_username(request: HttpRequest, credentials: Mapping[str, Any] | None) -> str:
    """Return one username for all spellings of a staff number. See AXES_USERNAME_CALLABLE.

    An unknown number is locked out like a stored one, so that a lockout reveals no account.
    """
    typed_number = (credentials or request.POST).get("username") or ""
    user = User.objects.find_by_staff_number(typed_number)
    return user.username if user else normalize_identifier(typed_number)


def clear_lockout(user: User) -> None:
    reset(username=user.username)
