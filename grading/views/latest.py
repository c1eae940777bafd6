"""Menu entries that lead to one tab of the latest round."""

from django.http import HttpResponse
from django.shortcuts import redirect

from core.campus.models import MANAGER_ROLES
from core.campus.permissions import AuthenticatedRequest, require_role
from grading.models import ResultVersion


@require_role(*MANAGER_ROLES)
def redirect_to_latest_round(
    request: AuthenticatedRequest, view_name: str, *, is_published: bool = False
) -> HttpResponse:
    """Redirect to the latest round with results, or to the list of rounds if there is none."""
    versions = ResultVersion.objects.filter_in_effect() if is_published else ResultVersion.objects
    latest_first = versions.order_by("-round__term__code", "-round_id")
    round_id = latest_first.values_list("round", flat=True).first()
    return redirect(view_name, round_id) if round_id else redirect("grading:rounds")
