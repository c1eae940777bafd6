from typing import Any

from django.dispatch import receiver

from core.accounts.models import ApiToken
from core.campus.models import User
from core.campus.signals import merging


@receiver(merging, sender=User)
def delete_api_tokens(source: User, **_kwargs: Any) -> None:
    """Delete the duplicate's tokens, which would otherwise gain the other person's scope."""
    ApiToken.objects.filter(owner=source).delete()
