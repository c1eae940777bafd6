"""`xuejian token`: creates, lists and revokes API tokens."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandParser
from django.utils import translation

from core.accounts import api_tokens
from core.accounts.models import ApiToken
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.ui.times import format_local_time
from xuejian import terminal
from xuejian.api.forms import ApiTokenForm
from xuejian.management.base import DatabaseCommand

_HEADERS = ("id", "user", "name", "read_only", "expires", "last_used")
_OPTIONS_BY_FIELD = {"owner": "--user", "name": "--name", "lifetime_days": "--days"}


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(
            dest="action", metavar="ACTION", required=True, parser_class=ArgumentParser
        )
        create = actions.add_parser("create", help="print a new token, once")
        create.add_argument("--user", dest="owner", required=True, metavar="STAFF_NUMBER")
        create.add_argument("--read-only", dest="is_read_only", action="store_true")
        create.add_argument("--name", default="", help="the program that uses it")
        create.add_argument(
            "--days",
            dest="lifetime_days",
            default=api_tokens.MAX_LIFETIME_DAYS,
            metavar="DAYS",
            help="until it expires (default and maximum: %(default)s)",
        )
        actions.add_parser("list", help="list the tokens, without their secrets")
        revoke = actions.add_parser("revoke", help="delete a token")
        revoke.add_argument("id", type=int, help="as `token list` prints it")

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "create":
            print(_create_token(options))
        elif action == "list":
            rows = map(_build_row, ApiToken.objects.select_related("owner"))
            terminal.write_table(None, "tokens", _HEADERS, rows)
        elif token := ApiToken.objects.filter(pk=options["id"]).first():
            api_tokens.revoke_token(token, None)
        else:
            raise terminal.build_input_error(N_("There is no token %(id)s."), id=options["id"])

    def execute(self, *args: Any, **options: Any) -> str | None:
        with translation.override(terminal.get_terminal_language()):
            return super().execute(*args, **options)


def _create_token(options: dict[str, Any]) -> str:
    form = ApiTokenForm(options)
    try:
        if form.is_valid():
            return api_tokens.create_token(actor=None, **form.cleaned_data)
    except ActionNotAllowedError as error:
        form.add_error("owner", str(error))
    field, messages = next(iter(form.errors.items()))
    option, cause = _OPTIONS_BY_FIELD[field], str(messages[0])
    raise terminal.build_input_error("%(option)s: %(cause)s", option=option, cause=cause)


def _build_row(token: ApiToken) -> list[Any]:
    access = "yes" if token.is_read_only else "no"
    times = map(format_local_time, (token.expires, token.last_used))
    return [token.pk, token.owner.username, token.name, access, *times]
