from django.contrib.auth import password_validation
from django.utils.translation import gettext as _


class MinimumLengthValidator(password_validation.MinimumLengthValidator):
    def get_error_message(self) -> str:
        # Django's own message has no Chinese translation.
        return _("A password needs at least %(count)s characters.") % {"count": self.min_length}
