from core.accounts.api_tokens import create_token
from core.campus.models import Role, User


def create_sample_token() -> None:
    """Add a token to the office's list. Its secret is discarded, so nobody can use it."""
    owner = User.objects.get(username=Role.OFFICE)
    create_token(owner, None, name="教务系统（虚构）", is_read_only=True)
