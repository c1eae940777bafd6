from typing import Any

from django.core.management.base import CommandParser
from django.db.models import TextField, Value
from django.db.models.functions import Coalesce

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.outbox.channels import get_failing_channels
from core.outbox.config import has_enabled_channel
from core.outbox.models import MailSettings, Notification
from core.outbox.tasks import send_emails_now
from predictor.services import digests, holds
from xuejian import arguments, progress, terminal
from xuejian.management.base import DatabaseCommand

_FIELDS_BY_HEADER = {
    "id": "id",
    "to": "recipient",
    "kind": "kind",
    "status": "status",
    "subject": "subject",
}


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--send-now",
            action="store_true",
            help="end the waiting time and deliver; approves nothing",
        )
        arguments.add_output_argument(parser)

    def handle(self, *, send_now: bool, **options: Any) -> None:
        if send_now:
            holds.release_confirmed_holds()
            digests.queue_pending_digests()
            with progress.show_progress(N_("Sending the mail")):
                send_emails_now()
        notifications = Notification.objects.annotate_delivery().annotate(
            recipient=Coalesce("delivery_address", Value(""), output_field=TextField())
        )
        rows = notifications.order_by("pk").values_list(*_FIELDS_BY_HEADER.values())
        title = terminal.translate_text(N_("Outbox"))
        terminal.write_table(options["output"], title, list(_FIELDS_BY_HEADER), rows)
        mail_settings = MailSettings.load()
        errors = [channel.last_error for channel in get_failing_channels() if channel.last_error]
        if not has_enabled_channel():
            terminal.print_note(N_("No mail server is set, so mail stays in the outbox."))
        elif send_now and errors:
            message = TranslatableText.from_json(errors[0])
            remedy = TranslatableText(N_("Unsent mail stays in the outbox for another try."))
            raise InputError([Problem(message, remedy)])
        elif send_now and mail_settings.has_reached_daily_limit:
            terminal.print_note(N_("The limit on messages in 24 hours is reached, so mail waits."))
