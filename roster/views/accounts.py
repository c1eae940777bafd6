"""The pages on which the office invites, deactivates and reactivates staff."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.accounts import services
from core.accounts.tokens import INVITATION_TOKENS
from core.campus.models import Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import InputError
from core.outbox.config import has_enabled_channel
from core.ui.downloads import build_xlsx_response
from core.ui.tables import render_tables
from roster.filters import InviteeFilterSet
from roster.views.lists import build_staff_table
from roster.views.records import report_input_error


@require_role(Role.OFFICE)
def manage_invitations(request: AuthenticatedRequest) -> HttpResponseBase:
    """List the pending users. The buttons act on those whom the search and the filters leave."""
    title = _("Invitations")
    table = build_staff_table(request, services.get_pending_users(), InviteeFilterSet, title)
    table.empty_text = _("Nobody here is waiting for a password.")
    users = table.data.data
    if "links" in request.POST:
        return _export_password_links(list(users), request.user)
    if "mail" in request.POST:
        _send_invitations(request, users)
        return redirect(request.get_full_path())
    context = {
        "title": title,
        "lead": _describe_link_lifetime(),
        "back": (_("Staff"), reverse("roster:people")),
        "table": table,
        "can_notify": has_enabled_channel(),
    }
    return render_tables(request, "roster/invitations.html", context)


@require_role(Role.OFFICE)
@require_POST
def manage_account(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User.objects.unmerged(), pk=pk)
    if "link" in request.POST and user.is_active:
        context = {
            "title": _("Password link for %(person)s") % {"person": user},
            "lead": _describe_link_lifetime(),
            "back": (str(user), reverse("roster:person", args=[pk])),
            "link": services.create_password_links([user], request.user)[0],
        }
        return render(request, "roster/password_link.html", context)
    if "mail" in request.POST:
        _send_invitations(request, User.objects.filter(pk=pk))
    elif "reactivate" in request.POST:
        services.reactivate_user(user, request.user)
    elif "deactivate" in request.POST:
        try:
            services.deactivate_user(user, request.user)
        except InputError as error:
            report_input_error(request, error)
    return redirect("roster:person", pk)


def _send_invitations(request: AuthenticatedRequest, users: QuerySet[User]) -> None:
    if not has_enabled_channel():
        text = _("No mail server is set, so download the links and hand them out yourself.")
        messages.warning(request, text)
        return
    if queued_count := services.send_invitations(users, request.user):
        text = _("Invitations on their way: %(count)s.")
        messages.success(request, text % {"count": queued_count})
    if skipped_count := users.count() - queued_count:
        text = _("Not sent, for want of a valid address or because one has just gone: %(count)s.")
        messages.warning(request, text % {"count": skipped_count})


def _export_password_links(users: list[User], actor: User) -> HttpResponseBase:
    headers = [_("Staff number"), _("Name"), _("College"), _("Email"), _("Password link")]
    rows = (
        [user.username, user.name, user.college, user.email, link]
        for user, link in zip(users, services.create_password_links(users, actor), strict=True)
    )
    about = [(_("Password link"), _describe_link_lifetime())]
    return build_xlsx_response(_("Invitations"), headers, rows, about)


def _describe_link_lifetime() -> str:
    return _(
        "Whoever has a link can choose that person's password, so give each only to its owner. "
        "It works once, within %(days)s days."
    ) % {"days": INVITATION_TOKENS.lifetime.days}
