"""Uploading a class's earlier and later marks, of which only transition counts are stored."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from core.campus.models import MANAGER_ROLES, Role, TeachingClass, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.importers import (
    Importer,
    ImportResult,
    TemplateTable,
    UploadOptionsForm,
    build_undo_scope_error,
    register_importer,
)
from core.uploads.models import Upload
from evaluation.models import ClassEffect
from evaluation.parsers import mark_pairs as parsers
from numerics import markov


class MarkPairsTargetForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        classes = TeachingClass.objects.visible_to(self.user).select_related("term", "course")
        requested_pk = str(
            self.data.get("teaching_class") or self.initial.get("teaching_class", "")
        )
        requested = classes.filter(pk=requested_pk) if requested_pk.isdecimal() else classes.none()
        # The office sees thousands of classes, so list only the requested one and the user's own.
        listed = dict.fromkeys([*requested, *classes.filter(teachers=self.user)])
        self.fields["teaching_class"] = forms.TypedChoiceField(
            label=_("Class"),
            help_text=format_html(
                '<a href="{}">{}</a>',
                reverse("evaluation:effects"),
                _("If it is not listed, find it on the page “Teaching effect”."),
            ),
            choices=[("", "—"), *((item.pk, f"{item.term} {item}") for item in listed)],
            coerce=int,
        )


@register_importer
class MarkPairsImporter(Importer[parsers.ParsedMarkPairs]):
    name = "mark-pairs"
    title = _("Earlier and later marks")
    description = _(
        "A row for each student, with marks from two tests, for the teaching effect. Only the "
        "counts of moves between levels are kept: no student and no mark."
    )
    roles = (*MANAGER_ROLES, Role.TEACHER)
    target_form = MarkPairsTargetForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return parsers.build_template()

    def parse_file(
        self, book: Book, choices: ParseOptions, upload: Upload
    ) -> parsers.ParsedMarkPairs:
        return parsers.read_mark_pairs(book, choices)

    def store_contents(self, contents: parsers.ParsedMarkPairs, upload: Upload) -> ImportResult:
        classes = TeachingClass.objects.filter(pk=upload.options["teaching_class"])
        if upload.owner:
            classes = classes.visible_to(upload.owner)
        if not (teaching_class := classes.first()):
            raise InputError(
                [Problem(TranslatableText(N_("This class is no longer open to you.")))]
            )
        result = ImportResult(subject=f"{teaching_class.term} {teaching_class}")
        effect = markov.compute_effect(contents.earlier, contents.later)
        previous = teaching_class.effects.last()
        (earlier, later), transitions = contents.headers, effect.transition_counts.tolist()
        if previous and (previous.earlier, previous.later, previous.transition_counts) == (
            earlier,
            later,
            transitions,
        ):
            return result
        teaching_class.effects.create(
            upload=upload,
            earlier=earlier,
            later=later,
            transition_counts=transitions,
            stationary_distribution=effect.stationary_distribution.tolist(),
            score=effect.score,
        )
        text = N_("Students counted: %(count)s. Teaching effect: %(effect)s.")
        count, score = len(contents.earlier), f"{effect.score:.2f}"
        result.changes.append(TranslatableText(text, {"count": count, "effect": score}))
        if previous:
            result.record_change("effect", previous.pk)
            result.changes.append(
                TranslatableText(N_("It replaces the class's earlier table of moves."))
            )
        return result

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        classes = TeachingClass.objects.visible_to(user)
        if ClassEffect.objects.filter(upload=upload).exclude(teaching_class__in=classes).exists():
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        ClassEffect.objects.filter(upload=upload).delete()

    def get_result_url(self, upload: Upload) -> str:
        return reverse("evaluation:effect", args=[upload.options["teaching_class"]])
