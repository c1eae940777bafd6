"""A cookie that makes the provider ask for a password at the next sign-on.

The provider's session outlives a sign-out here. On a shared computer, it would otherwise sign the
next person in to the previous person's account.
"""

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

_COOKIE_NAME, _COOKIE_PATH = "force_login", "/login/"


def require_reauthentication[R: HttpResponseBase](response: R) -> R:
    response.set_cookie(
        _COOKIE_NAME,
        "1",
        path=_COOKIE_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def is_reauthentication_required(request: HttpRequest) -> bool:
    return _COOKIE_NAME in request.COOKIES


def clear_reauthentication[R: HttpResponseBase](response: R) -> R:
    response.delete_cookie(_COOKIE_NAME, _COOKIE_PATH)
    return response
