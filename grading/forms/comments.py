"""Forms for reviewing comments and for editing their word lists."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evaluation.calculation.comments.text import get_word_key, split_words
from evaluation.queries.word_lists import get_topic_labels, get_word_lists
from grading.services.comments import ReviewAction

MAX_WORD_COUNT = 5000
MAX_WORD_LENGTH = 50


class CommentIdsField(forms.TypedMultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return value.isdecimal() and len(value) < 19


class CommentReviewForm(forms.Form):
    action = forms.ChoiceField(choices=[(action.value, action.value) for action in ReviewAction])
    selected = CommentIdsField(coerce=int, required=False)
    all_matching = forms.CharField(required=False)
    """The fingerprint of the page, if the action is for all rows that its filters match."""


class WordListForm(forms.Form):
    words = forms.CharField(
        label=_("Words and phrases"),
        required=False,
        widget=forms.Textarea({"rows": 12}),
        help_text=_(
            "Separate them with commas or line breaks. Case, spaces, punctuation and traditional "
            "characters make no difference."
        ),
    )

    def clean_words(self) -> list[str]:
        words = split_words(self.cleaned_data["words"])
        if len(words) > MAX_WORD_COUNT:
            raise forms.ValidationError(
                _("A list may have at most %(limit)s entries."), params={"limit": MAX_WORD_COUNT}
            )
        for word in words:
            if not 0 < len(get_word_key(word)) <= MAX_WORD_LENGTH:
                raise forms.ValidationError(
                    _(
                        "“%(word)s” must have between 1 and %(limit)s letters, digits or "
                        "characters."
                    ),
                    params={"word": word[:MAX_WORD_LENGTH], "limit": MAX_WORD_LENGTH},
                )
        return words


class CommentTopicForm(WordListForm):
    name = forms.RegexField(
        r"^\w[\w-]*$",
        label=_("Name of the topic"),
        max_length=30,
        error_messages={"invalid": _("Use one word, without spaces or punctuation.")},
    )

    field_order = ["name", "words"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["words"].required = True

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.lower() in map(str.lower, [*get_word_lists(), *get_topic_labels().values()]):
            raise forms.ValidationError(_("There is already a list with this name."))
        return name
