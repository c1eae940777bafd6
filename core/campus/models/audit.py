"""The audit log."""

from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.db import models
from django.utils import timezone, translation

from core.i18n import TextParameter, TranslatableText

if TYPE_CHECKING:
    from core.campus.models.people import User


class AuditEvent(models.Model):
    """One action. Its text holds names and counts, never a mark, a rating or a secret."""

    created = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.ForeignKey("campus.User", models.PROTECT, null=True, related_name="+")
    """None for an action from the command line."""
    action = models.JSONField()
    """A serialized `TranslatableText`."""
    search_text = models.TextField()
    """The action rendered in every language, for SQL to search."""
    hidden_from = models.ForeignKey("campus.User", models.PROTECT, null=True, related_name="+")
    """A person to whom it would disclose their observer, a visit or their unpublished result."""

    class Meta:
        ordering = ["-created", "-pk"]

    def __str__(self) -> str:
        return TranslatableText.from_json(self.action).render()

    @classmethod
    def record(cls, actor: User | None, text: str, **params: TextParameter) -> None:
        """Save an event. `text` is a msgid, marked with `N_` where it is written."""
        cls.build_event(actor, TranslatableText(text, params)).save()

    @classmethod
    def record_hidden_from(
        cls, teacher: User, actor: User | None, text: str, **params: TextParameter
    ) -> None:
        """Save an event about `teacher` that they do not see, even as a member of the office.

        Their name fills `%(teacher)s` in `text`. Use it where the text or the actor would disclose
        an observer, a visit, or a decision or plan that is not published.
        """
        event = cls.build_event(actor, TranslatableText(text, {"teacher": str(teacher), **params}))
        event.hidden_from = teacher
        event.save()

    @classmethod
    def build_event(cls, actor: User | None, action: TranslatableText) -> Self:
        """Return an unsaved event, for `bulk_create`."""
        translations = []
        for language, _name in settings.LANGUAGES:
            with translation.override(language):
                translations.append(action.render(translation.gettext))
        return cls(actor=actor, action=action.to_json(), search_text="\n".join(translations))
