"""Validation and encoding of email addresses."""

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, validate_email
from django.utils.encoding import punycode

from core.i18n import N_, TranslatableText

# "=?" would be decoded as the start of an RFC 2047 encoded word.
_validate_unquoted_local_part = RegexValidator(r"^(?!.*=\?)[!#-~]+@")


def encode_address(address: str) -> str:
    """Return `address` with an IDNA domain. Raise UnicodeError if its local part is not ASCII."""
    local_part, separator, domain = address.rpartition("@")
    return local_part.encode("ascii").decode() + separator + punycode(domain)


def get_address_error(address: str) -> TranslatableText | None:
    """Return the reason why no mail can be sent to `address`, or None if it is valid."""
    if not address:
        return TranslatableText(
            N_("There is no address. Add it to the roster, then send this again.")
        )
    try:
        validate_email(address)
        # validate_email also accepts quoted local parts and characters that SMTP cannot carry.
        _validate_unquoted_local_part(address)
        encode_address(address)
    except ValidationError, ValueError:
        return TranslatableText(
            N_("The address is not valid. Correct the roster, then send this again.")
        )
    return None
