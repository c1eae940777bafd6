from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from core.accounts import api_tokens
from core.accounts.models import ApiToken
from core.campus.permissions import AuthenticatedRequest
from xuejian.api.errors import ApiError, ErrorCode


class TokenRequest(AuthenticatedRequest):
    """For type annotations only: a request that passed `BearerToken`."""

    auth: ApiToken


class BearerToken(HttpBearer):
    """Sets `request.user` to the token's owner. A session cookie gives no access to the API."""

    def authenticate(self, request: HttpRequest, token: str) -> ApiToken:
        if (stored := api_tokens.find_token(token)) is None:
            raise ApiError(ErrorCode.INVALID_TOKEN)
        if stored.is_expired:
            raise ApiError(ErrorCode.TOKEN_EXPIRED)
        if not api_tokens.consume_request_quota(stored):
            headers = {"Retry-After": str(60 - timezone.now().second)}
            raise ApiError(ErrorCode.RATE_LIMITED, headers=headers)
        if stored.is_read_only and request.method != "GET":
            raise ApiError(ErrorCode.READ_ONLY_TOKEN)
        request.user = stored.owner
        return stored
