"""Role checks for views and services. Middleware already requires every user to be signed in."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from core.campus.models import Role, User

type View = Callable[..., HttpResponseBase]


class AuthenticatedRequest(HttpRequest):
    """For type annotations only: a request from a signed-in user."""

    user: User


def check_role(user: User, *roles: Role) -> None:
    """Raise `PermissionDenied` unless `user` is active and has one of `roles`."""
    if not (user.is_active and user.has_role(*roles)):
        raise PermissionDenied


def require_role(*roles: Role) -> Callable[[View], View]:
    """Return a view decorator that responds with 403 to a user who has none of `roles`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: AuthenticatedRequest, **kwargs: Any) -> HttpResponseBase:
            check_role(request.user, *roles)
            return view(request, **kwargs)

        return wrapper

    return decorate
