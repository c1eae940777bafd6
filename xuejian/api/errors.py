"""The API's error codes. Clients depend on them, so none may change within a version."""

from collections.abc import Mapping
from enum import StrEnum, auto
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext_lazy as _

from core.ui.middleware import Responder

API_PATH = "/api/v1/"


class ErrorCode(StrEnum):
    BAD_REQUEST = auto()
    INVALID_TOKEN = auto()
    TOKEN_EXPIRED = auto()
    PERMISSION_DENIED = auto()
    READ_ONLY_TOKEN = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    AMBIGUOUS_ROUND = auto()
    RESULTS_OUTDATED = auto()
    UPLOAD_QUOTA_EXCEEDED = auto()
    WRONG_UPLOAD_STATUS = auto()
    NOTHING_TO_STORE = auto()
    UPLOAD_CONFLICT = auto()
    INVALID_PARAMETERS = auto()
    RATE_LIMITED = auto()
    SERVER_ERROR = auto()


# The first code of each status is the one for errors that Django raises.
_STATUSES_AND_MESSAGES = {
    ErrorCode.BAD_REQUEST: (400, _("The request cannot be parsed.")),
    ErrorCode.INVALID_TOKEN: (401, _("The token is missing, unknown or revoked.")),
    ErrorCode.TOKEN_EXPIRED: (401, _("The token has expired.")),
    ErrorCode.PERMISSION_DENIED: (403, _("The token's owner has no role that allows this.")),
    ErrorCode.READ_ONLY_TOKEN: (403, _("The token is read-only.")),
    ErrorCode.NOT_FOUND: (404, _("It does not exist, or is outside the owner's scope.")),
    ErrorCode.METHOD_NOT_ALLOWED: (405, _("This address does not accept this HTTP method.")),
    ErrorCode.AMBIGUOUS_ROUND: (409, ""),
    ErrorCode.RESULTS_OUTDATED: (409, _("The results are being computed again. Retry later.")),
    ErrorCode.UPLOAD_QUOTA_EXCEEDED: (409, ""),
    ErrorCode.WRONG_UPLOAD_STATUS: (409, _("The upload's status does not allow this.")),
    ErrorCode.NOTHING_TO_STORE: (409, _("Everything in this file is stored already.")),
    ErrorCode.UPLOAD_CONFLICT: (409, ""),
    ErrorCode.INVALID_PARAMETERS: (422, _("Some parameters are missing or invalid.")),
    ErrorCode.RATE_LIMITED: (429, _("The token has made too many requests in this minute.")),
    ErrorCode.SERVER_ERROR: (500, _("The server failed to handle the request.")),
}
ERROR_STATUSES = frozenset(status for status, _message in _STATUSES_AND_MESSAGES.values())
_CODES_BY_STATUS = {
    status: code for code, (status, _message) in reversed(_STATUSES_AND_MESSAGES.items())
}


class ApiError(Exception):
    """An error response. `fields` maps each invalid parameter to its messages."""

    def __init__(
        self,
        code: ErrorCode,
        message: str = "",
        fields: Mapping[str, list[str]] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(code)
        self.status, default_message = _STATUSES_AND_MESSAGES[code]
        self.body = {"code": code, "message": message or default_message, "fields": fields or {}}
        self.headers = dict(headers or {})

    def build_response(self) -> JsonResponse:
        response = JsonResponse(self.body, status=self.status, headers=self.headers)
        if self.status == HTTPStatus.UNAUTHORIZED:
            response["WWW-Authenticate"] = "Bearer"
        return response


def json_error_middleware(get_response: Responder) -> Responder:
    """Replace Django's error pages under `API_PATH` with the API's error responses."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        code = _CODES_BY_STATUS.get(response.status_code)
        if not (code and request.path.startswith(API_PATH)) or isinstance(response, JsonResponse):
            return response
        json_response = ApiError(code).build_response()
        response.content, response["Content-Type"] = json_response.content, "application/json"
        return response

    return handle_request
