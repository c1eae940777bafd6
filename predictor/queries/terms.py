from django.utils import timezone

from core.campus.models import Term


def get_current_term_code() -> str:
    """Return the code of the latest term that has begun, or "" if none has."""
    begun = Term.objects.filter(starts__lte=timezone.localdate())
    return begun.values_list("code", flat=True).first() or ""
