"""Display labels of notification kinds. Each app registers the labels of its own kinds."""

from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

KIND_LABELS: dict[str, StrOrPromise] = {}
MAIL_ONLY_KINDS = {"parent"}
"""The kinds whose recipients have no user id in a messenger."""


def get_kind_label(kind: str) -> str:
    return str(KIND_LABELS.get(kind) or _("Notice to staff"))
