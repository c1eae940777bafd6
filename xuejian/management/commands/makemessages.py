"""Django's `makemessages`, with the `N_` keyword and options that keep diffs small."""

from typing import Any

from django.core.management.commands import makemessages

_FIXED_OPTIONS = {
    "locale": ["zh_Hans"],
    "no_location": True,
    "no_obsolete": True,
    "no_wrap": True,
    "ignore_patterns": ["build", "tests"],
}


class Command(makemessages.Command):
    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=N_"]
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options | _FIXED_OPTIONS)
