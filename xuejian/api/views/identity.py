from datetime import datetime

from ninja import Router
from pydantic import BaseModel

from xuejian.api.authentication import TokenRequest
from xuejian.api.schemas import with_errors

router = Router(tags=["tokens"])


class TokenInfo(BaseModel):
    staff_number: str
    roles: list[str]
    is_read_only: bool
    expires: datetime


@router.get("/token", response=with_errors(TokenInfo), url_name="token")
def get_token_info(request: TokenRequest) -> TokenInfo:
    """Return the owner and the expiry time of the token in use."""
    return TokenInfo(
        staff_number=request.user.username,
        roles=sorted(request.user.roles),
        is_read_only=request.auth.is_read_only,
        expires=request.auth.expires,
    )
