"""Forms for the messengers, the order of channels and people's user ids."""

import re
import unicodedata
from itertools import permutations
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student, User
from core.encryption import encrypt_bytes
from core.outbox.kinds import KIND_LABELS, MAIL_ONLY_KINDS
from core.outbox.messengers.user_ids import NUMBER_PLACEHOLDER, USER_ID_PATTERN
from core.outbox.models import Channel, ChannelRoute, MessengerAccount, MessengerSettings
from core.outbox.routing import DEFAULT_ROUTE_KIND

MAX_USER_ID_LINES = 10_000
_CREDENTIAL_LABELS = {
    Channel.WECOM.value: ("CorpID", "Secret"),
    Channel.DINGTALK.value: ("Client ID (AppKey)", "Client Secret (AppSecret)"),
}
"""The names in each service's console."""


class MessengerSettingsForm(forms.ModelForm[MessengerSettings]):
    secret = forms.CharField(
        required=False, max_length=200, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    field_order = ["is_enabled", "client_id", "secret"]

    class Meta:
        model = MessengerSettings
        fields = ["is_enabled", "client_id", "agent_id", "staff_id_pattern", "student_id_pattern"]
        help_texts = dict.fromkeys(
            ["staff_id_pattern", "student_id_pattern"],
            _(
                "Enter {number} if the user ID is the person's number, or for example s{number}. "
                "If blank, only the IDs that you list are used."
            ),
        )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        labels = _CREDENTIAL_LABELS[self.instance.channel]
        self.fields["client_id"].label, self.fields["secret"].label = labels
        if self.instance.encrypted_secret:
            self.fields["secret"].help_text = _("A secret is stored. Leave this blank to keep it.")

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        for name in ("staff_id_pattern", "student_id_pattern"):
            pattern = values.get(name, "")
            example = pattern.replace(NUMBER_PLACEHOLDER, "1")
            if pattern and (
                pattern.count(NUMBER_PLACEHOLDER) != 1 or not USER_ID_PATTERN.fullmatch(example)
            ):
                self.add_error(
                    name, _("Use {number}, with only letters, digits and _ . @ - around it.")
                )
        if secret := values.get("secret"):
            self.instance.encrypted_secret = encrypt_bytes(secret.encode())
        if values.get("is_enabled"):
            given = values | {"secret": self.instance.encrypted_secret}
            for name in ("client_id", "secret", "agent_id"):
                if not (given.get(name) or name in self.errors):
                    self.add_error(name, forms.Field.default_error_messages["required"])
        return values


class ChannelRoutesForm(forms.Form):
    """Has a select of every order of channels for each kind of notification."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        orders = [
            (" ".join(order), " → ".join(str(channel.label) for channel in order))
            for length in range(len(Channel), 0, -1)
            for order in permutations(Channel, length)
        ]
        routes = dict(ChannelRoute.objects.values_list("kind", "channels"))
        kinds = sorted(
            KIND_LABELS.keys() - MAIL_ONLY_KINDS, key=lambda kind: str(KIND_LABELS[kind])
        )
        for kind in (DEFAULT_ROUTE_KIND, *kinds):
            self.fields[f"route-{kind}"] = forms.ChoiceField(
                label=KIND_LABELS.get(kind, _("Default order")),
                choices=[("", _("Default order")), *orders] if kind else orders,
                initial=" ".join(routes.get(kind, [])),
                required=False,
            )

    def get_channels_by_kind(self) -> dict[str, list[str]]:
        return {
            name.removeprefix("route-"): order.split() for name, order in self.cleaned_data.items()
        }


class MessengerUserIdsForm(forms.Form):
    person_field = forms.ChoiceField(
        label=_("People"), choices=[("user", _("Staff")), ("student", _("Students"))]
    )
    lines = forms.CharField(
        label=_("Number and user ID"),
        widget=forms.Textarea({"rows": 8}),
        help_text=_(
            "Paste two columns from a spreadsheet, without a header. A number alone removes that "
            "person's listed ID."
        ),
    )

    def __init__(self, data: QueryDict | None, channel: str) -> None:
        super().__init__(data)
        self._channel = channel

    def clean(self) -> dict[str, Any]:
        """Add `user_ids`, the id for each person's primary key."""
        if self.errors:
            return self.cleaned_data
        lines = unicodedata.normalize("NFKC", self.cleaned_data["lines"]).splitlines()
        if len(lines) > MAX_USER_ID_LINES:
            text = gettext("Paste at most %(limit)s lines at a time.")
            raise forms.ValidationError({"lines": text % {"limit": MAX_USER_ID_LINES}})
        is_staff = self.cleaned_data["person_field"] == "user"
        pks = dict(
            User.objects.unmerged().values_list("username", "pk")
            if is_staff
            else Student.objects.filter(is_confirmed=True).values_list("number", "pk")
        )
        user_ids: dict[int, str] = {}
        line_numbers = {}
        for line_number, line in enumerate(lines, 1):
            if not (cells := re.findall(r"[^\s,;]+", line)):
                continue
            number, user_id = cells[0], " ".join(cells[1:])
            if number not in pks:
                text = gettext("Line %(line)s: nobody on the roster has this number.")
            elif user_id and not USER_ID_PATTERN.fullmatch(user_id):
                text = gettext("Line %(line)s: a user ID has only letters, digits and _ . @ -")
            elif user_ids.setdefault(pks[number], user_id) != user_id:
                text = gettext("Line %(line)s: an earlier line gives this person another ID.")
            else:
                line_numbers[pks[number]] = line_number
                continue
            raise forms.ValidationError({"lines": text % {"line": line_number}})
        if shared_pk := self._find_shared_id(user_ids):
            text = gettext("Line %(line)s: another person has this user ID.")
            raise forms.ValidationError({"lines": text % {"line": line_numbers[shared_pk]}})
        return self.cleaned_data | {"user_ids": user_ids}

    def _find_shared_id(self, user_ids: dict[int, str]) -> int | None:
        """Return the first key of `user_ids` whose id would also be listed for someone else."""
        accounts = MessengerAccount.objects.filter(channel=self._channel)
        stored = accounts.values_list(self.cleaned_data["person_field"], "messenger_id")
        taken = {user_id.lower() for pk, user_id in stored if pk not in user_ids}
        for pk, user_id in user_ids.items():
            if user_id and user_id.lower() in taken:
                return pk
            taken.add(user_id.lower())
        return None
