"""For an expert: their judgment matrices."""

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from evaluation.queries.experts import MatrixStatus, get_requested_matrices
from xuejian.dashboard.widgets import DashboardLink, DashboardSection, DashboardTile


def build_expert_section(user: User) -> DashboardSection:
    responses, url = get_requested_matrices(user), reverse("evaluation:requests")
    pending = [response for response in responses if not response.is_usable]
    done_count = len(responses) - len(pending)
    inconsistent_count = sum(item.status == MatrixStatus.INCONSISTENT for item in pending)
    tiles = [
        DashboardTile(
            _("Matrices completed"),
            f"{done_count} / {len(responses)}",
            url,
            progress=done_count / len(responses) if responses else None,
        ),
        DashboardTile(
            _("Inconsistent, to revise"),
            inconsistent_count,
            url,
            needs_action=inconsistent_count > 0,
        ),
    ]
    links = [
        DashboardLink(_("Fill in the next matrix"), response.expert_matrix.get_absolute_url())
        for response in pending[:1]
    ]
    return DashboardSection(_("Judgment matrices"), tiles, links)
