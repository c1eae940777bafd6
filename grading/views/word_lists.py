"""Editing the word lists that flag comments and tag their topics."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from evaluation.calculation.comments.screening import get_builtin_words
from evaluation.queries.word_lists import get_topic_labels, get_word_lists
from evaluation.services.comment_screening import save_word_list
from grading.forms.comments import CommentTopicForm, WordListForm

_FLAG_LISTS = {
    "abuse": (gettext_lazy("Personal abuse"), gettext_lazy("A comment with one of these is held.")),
    "insult": (
        gettext_lazy("Insults"),
        gettext_lazy("These hold a comment only when they describe a person, and not a course."),
    ),
    "allegation": (
        gettext_lazy("Allegations"),
        gettext_lazy(
            "These send a comment to the office, unless it denies them or names them as a subject "
            "of study."
        ),
    ),
    "contact": (
        gettext_lazy("Contact details"),
        gettext_lazy(
            "A comment with one of these is held. Numbers, accounts and links are found without a "
            "list."
        ),
    ),
    "exception": (
        gettext_lazy("Harmless phrases"),
        gettext_lazy("A listed word inside one of these phrases holds no comment."),
    ),
    "filler": (gettext_lazy("Filler"), gettext_lazy("A comment made only of these is set aside.")),
}


def _format_examples(words: Sequence[str]) -> str:
    """Return the first eight `words`, beginning with those in the reader's language."""
    is_english = get_language() == "en"
    return ", ".join(sorted(words, key=lambda word: word.isascii() != is_english)[:8])


@require_role(Role.OFFICE)
def list_word_lists(request: AuthenticatedRequest) -> HttpResponse:
    word_lists = get_word_lists()
    topics = {
        key: (label, _format_examples(word_lists[key])) for key, label in get_topic_labels().items()
    }
    context = {
        "title": _("Comment word lists"),
        "lead": _(
            "A change applies to the stored comments too. Hidden and released ones stay so, "
            "unless a released one becomes an allegation."
        ),
        "back": (_("Comments"), reverse("grading:latest-comments")),
        "sections": [
            (heading, [(key, *texts, len(word_lists[key])) for key, texts in lists.items()])
            for heading, lists in ((_("Flags"), _FLAG_LISTS), (_("Topics"), topics))
        ],
    }
    return render(request, "grading/comments/word_lists.html", context)


@require_role(Role.OFFICE)
def edit_word_list(request: AuthenticatedRequest, key: str) -> HttpResponse:
    if (words := get_word_lists().get(key)) is None:
        raise Http404
    form = WordListForm(request.POST or None, initial={"words": ", ".join(words)})
    if "reset" in request.POST:
        return _save_and_redirect(request, key, list(get_builtin_words(key)))
    if form.is_valid():
        return _save_and_redirect(request, key, form.cleaned_data["words"])
    title, lead = _FLAG_LISTS.get(key) or (get_topic_labels()[key], "")
    reset_label = (
        _("Restore the built-in words") if get_builtin_words(key) else _("Delete the topic")
    )
    return _render_form(request, form, title=title, lead=lead, reset_label=reset_label)


@require_role(Role.OFFICE)
def create_topic(request: AuthenticatedRequest) -> HttpResponse:
    form = CommentTopicForm(request.POST or None)
    if form.is_valid():
        return _save_and_redirect(request, form.cleaned_data["name"], form.cleaned_data["words"])
    return _render_form(request, form, title=_("New topic"))


def _save_and_redirect(request: AuthenticatedRequest, key: str, words: list[str]) -> HttpResponse:
    save_word_list(key, words, request.user)
    messages.success(request, _("The word list is saved."))
    return redirect("grading:word-lists")


def _render_form(
    request: AuthenticatedRequest, form: WordListForm, **context: object
) -> HttpResponse:
    back = (_("Comment word lists"), reverse("grading:word-lists"))
    return render(
        request, "grading/comments/word_list.html", {"form": form, "back": back, **context}
    )
