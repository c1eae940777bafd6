"""Middleware that applies to every page."""

from collections.abc import Callable
from http import HTTPStatus
from itertools import chain
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import render
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

type Responder = Callable[[HttpRequest], HttpResponse]

_COMPRESSIBLE_TYPES = ("text/", "application/json", "image/svg")


class TextGZipMiddleware(GZipMiddleware):
    """Compresses pages and static files, but not downloads that are zip archives already."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        is_text = response.get("Content-Type", "").startswith(_COMPRESSIBLE_TYPES)
        if is_text and response.status_code != HTTPStatus.PARTIAL_CONTENT:
            return super().process_response(request, response)
        return response


def no_store_middleware(get_response: Responder) -> Responder:
    """Forbid caching, and turn a redirect of an htmx request into a reload of the whole page."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "HX-Request" in request.headers and response.status_code == HTTPStatus.FOUND:
            # The session has expired. The sign-in page must not be swapped into another page.
            response = HttpResponseClientRefresh()
        # On a shared computer, "back" must not show the last user's grades.
        if "public" not in response.get("Cache-Control", ""):
            patch_cache_control(response, no_store=True)
        return response

    return handle_request


class NullCharacterMiddleware(MiddlewareMixin):
    """Responds with 400 to a NUL in the path or in any parameter, which PostgreSQL rejects."""

    # In `process_view`, so that no body is parsed for a request that the login check redirects.
    def process_view(self, request: HttpRequest, *_view: Any) -> HttpResponse | None:
        parameters = chain(request.GET.lists(), request.POST.lists())
        texts = (text for name, values in parameters for text in (name, *values))
        if "\0" in request.path or any("\0" in text for text in texts):
            return render(request, "ui/null_character.html", status=HTTPStatus.BAD_REQUEST)
        return None
