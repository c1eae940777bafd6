"""Choosing a provider's client, saving its settings, and activating accounts."""

from django.db import transaction

from core.accounts.models import SignOnProtocol, SignOnProvider
from core.accounts.sign_on.base import ProviderClient
from core.accounts.sign_on.cas_client import CasClient
from core.accounts.sign_on.config import ProviderConfig
from core.accounts.sign_on.matching import build_inactive_error
from core.accounts.sign_on.oidc_client import OidcClient
from core.campus.models import AccountState, AuditEvent, Role, User
from core.campus.permissions import check_role
from core.i18n import N_


def create_client(config: ProviderConfig) -> ProviderClient:
    return CasClient(config) if config.protocol == SignOnProtocol.CAS else OidcClient(config)


@transaction.atomic
def save_provider(provider: SignOnProvider, actor: User) -> None:
    check_role(actor, Role.OFFICE)
    provider.save()
    text = N_("Changed the settings of single sign-on by %(protocol)s.")
    AuditEvent.record(actor, text, protocol=provider.get_protocol_display())


@transaction.atomic
def activate_account(user: User) -> None:
    """Activate a pending account. Raise `SignOnError` if `user` was deactivated meanwhile."""
    current = User.objects.select_for_update(no_key=True).filter(pk=user.pk, is_active=True).first()
    if current is None:
        raise build_inactive_error(user.username)
    if not current.is_activated:
        current.account_state = AccountState.ACTIVATED
        current.save(update_fields=["account_state"])
        AuditEvent.record(user, N_("Activated their account through single sign-on."))
