"""The office's page of API tokens."""

from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.accounts import api_tokens
from core.accounts.models import ApiToken
from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.ui.tables import render_tables
from xuejian.api.forms import ApiTokenForm
from xuejian.api.tables import ApiTokenTable


@require_role(Role.OFFICE)
def manage_tokens(request: AuthenticatedRequest) -> HttpResponseBase:
    form, secret = ApiTokenForm(request.POST or None), ""
    if form.is_valid():
        try:
            secret = api_tokens.create_token(actor=request.user, **form.cleaned_data)
        except ActionNotAllowedError as error:
            form.add_error("owner", str(error))
    title = _("API tokens")
    context = {
        "title": title,
        "lead": _("A token lets a campus program read results and warnings, and upload files."),
        "form": form,
        "secret": secret,  # not through a redirect, which would store it in a cookie or session
        "table": ApiTokenTable(ApiToken.objects.select_related("owner"), title=title),
    }
    return render_tables(request, "api/tokens.html", context)


@require_POST
@require_role(Role.OFFICE)
def revoke_token(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    if token := ApiToken.objects.filter(pk=pk).first():
        api_tokens.revoke_token(token, request.user)
        messages.success(request, _("The token is revoked."))
    else:
        messages.info(request, _("Someone has already dealt with this."))
    return redirect("api-tokens")
