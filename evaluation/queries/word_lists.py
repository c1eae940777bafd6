"""The word lists in effect: the built-in words with the office's changes."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core.prepared_queries import PreparedQuery
from evaluation.calculation.comments import screening
from evaluation.models import CommentWordList

_CHANGES_QUERY = PreparedQuery(CommentWordList.objects.all)
_TOPIC_LABELS = {
    "pace": pgettext_lazy("topic", "Pace"),
    "clarity": pgettext_lazy("topic", "Clarity"),
    "homework": pgettext_lazy("topic", "Homework"),
    "slides": pgettext_lazy("topic", "Slides"),
    "interaction": pgettext_lazy("topic", "Interaction"),
    "punctuality": pgettext_lazy("topic", "Punctuality"),
    "marking": pgettext_lazy("topic", "Marking"),
    "facilities": pgettext_lazy("topic", "Facilities"),
}
COMMENT_FLAG_LABELS = {
    screening.CommentFlag.CONTACT: _("Contact details"),
    screening.CommentFlag.ABUSE: _("Personal abuse"),
    screening.CommentFlag.ALLEGATION: _("Allegation"),
    screening.CommentFlag.FILLER: _("Filler"),
}


def get_word_lists() -> dict[str, list[str]]:
    """Return the words by key: the lists that flag comments, and then the topics."""
    builtin_keys = (*screening.FLAG_LIST_KEYS, *screening.TOPIC_KEYS)
    word_lists = {key: list(screening.get_builtin_words(key)) for key in builtin_keys}
    for changes in _CHANGES_QUERY.fetch_rows():
        kept = [word for word in word_lists.get(changes.key, []) if word not in changes.removed]
        word_lists[changes.key] = list(dict.fromkeys([*kept, *changes.added]))
    return word_lists


def compute_screening_digest(word_lists: Mapping[str, Sequence[str]]) -> str:
    content = json.dumps([screening.PATTERN_VERSION, word_lists])
    return hashlib.sha256(content.encode()).hexdigest()


def get_topic_labels() -> dict[str, str]:
    """Return the label of each topic by its key, in the order of display."""
    return {
        key: str(_TOPIC_LABELS.get(key, key))
        for key in get_word_lists()
        if key not in screening.FLAG_LIST_KEYS
    }


def select_flagged_texts(texts: Sequence[str], flags: screening.CommentFlag) -> set[str]:
    """Return those of `texts` to which the word lists give any of `flags`."""
    screener = screening.CommentScreener(get_word_lists())
    return {text for text in texts if screener.screen_comment(text).flags & flags}
