"""Uploading ratings of teaching: students' responses, or another source's scores."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.lazy_imports import import_lazily
from core.spreadsheets import Book, ParseOptions, ParseReport, TableError, get_error_report
from core.spreadsheets.terms import check_term
from core.uploads.importers import ImportResult, TemplateTable, register_importer
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.calculation import builtin_schemes, tree
from evaluation.calculation.comments.screening import CommentScreener
from evaluation.calculation.rating_sets import EncodedRatings, encode_ratings
from evaluation.importers import class_teachers, classes, rating_batches, scheme_selection, teachers
from evaluation.importers.overlap import OverlapContext, RatingOverlap, find_overlap
from evaluation.importers.round_base import (
    MAX_CLASSES,
    MAX_COMMENTS,
    RoundImporter,
    RoundTargetForm,
    TeacherMatchForm,
    check_limit,
)
from evaluation.models import (
    ClassRatings,
    RatingBatch,
    RatingSource,
    Round,
    Scheme,
    SchemeAssignment,
    SchemeVersion,
)
from evaluation.parsers import ratings as parsers
from evaluation.parsers import source_scores
from evaluation.parsers.columns import get_role_key
from evaluation.parsers.schemes import Indicator
from evaluation.queries.sources import get_source_choices
from evaluation.queries.word_lists import get_word_lists
from evaluation.services import rounds, schemes
from evaluation.services.rating_batches import undo_batch

FROM_COLUMNS = "columns"


def _build_scheme_field(user: User, *, from_columns: bool) -> forms.ChoiceField:
    choices = [("", gettext("The round's own"))]
    choices += [(str(scheme.pk), str(scheme)) for scheme in Scheme.objects.all()]
    if from_columns and user.is_office:
        choices.append((FROM_COLUMNS, gettext("A new scheme, made from this file's columns")))
    return forms.ChoiceField(label=_("Scheme"), choices=choices, required=False)


class RatingsTargetForm(RoundTargetForm):
    def configure_fields(self) -> None:
        super().configure_fields()
        self.fields["source"] = forms.ChoiceField(
            label=_("Rated by"), choices=get_source_choices(), required=False
        )
        self.fields["scheme"] = _build_scheme_field(self.user, from_columns=False)

    def clean_source(self) -> str:
        return str(self.cleaned_data["source"] or RatingSource.STUDENT)


class RatingsSettingsForm(TeacherMatchForm):
    scale = forms.IntegerField(
        label=_("Top of the scale"),
        help_text=_("5 unless you say otherwise."),
        min_value=2,
        required=False,
    )
    reverse = forms.BooleanField(
        label=_("The lowest number is the best answer"),
        help_text=_("Some surveys export the number of the option."),
        required=False,
    )

    def configure_fields(self) -> None:
        super().configure_fields()
        self.fields["scheme"] = _build_scheme_field(self.user, from_columns=True)
        is_source = self.upload is not None and rating_batches.is_source_upload(self.upload)
        if self.upload and self.upload.overlaps:
            self.fields["mode"] = forms.ChoiceField(
                label=_("Where a class has ratings already"),
                choices={
                    rating_batches.REPLACE: _("Replace them"),
                    rating_batches.ADD: _("Add to them"),
                },
                initial=None if is_source else rating_batches.REPLACE,
                required=not is_source,
                widget=forms.RadioSelect,
            )
        if is_source:
            self.fields["scale"].help_text = _("If blank, 5 for indicators and 100 for totals.")
        self.order_fields(["mode", "scheme", "scale", "reverse"])


@dataclass(frozen=True)
class RatingsWithScheme:
    ratings: parsers.ParsedRatings
    encoded: EncodedRatings
    indicators: list[Indicator]
    version: SchemeVersion | None
    """None if no stored scheme has these indicators."""
    _overlaps: dict[OverlapContext, RatingOverlap] = field(default_factory=dict, init=False)

    @property
    def report(self) -> ParseReport:
        return self.ratings.report

    def get_overlap(self, context: OverlapContext) -> RatingOverlap:
        """Return the file's overlap with the round, computing it once per `context`."""
        if context not in self._overlaps:
            self._overlaps[context] = find_overlap(self.encoded, context)
        return self._overlaps[context]


@register_importer
class RatingsImporter(RoundImporter[RatingsWithScheme]):
    name = "ratings"
    title = _("Ratings of teaching")
    description = _(
        "A row for each response, for each answer, or for each class with its means. Student "
        "numbers serve only to find repeats: none is stored, and the file is deleted "
        "afterwards."
    )
    is_primary = True
    target_form = RatingsTargetForm
    settings_form = RatingsSettingsForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        version = scheme_selection.get_candidate_versions(options)[0]
        if source_scores.is_total_only(version.tree.indicators):
            return source_scores.build_total_template()
        return parsers.build_template(version.tree.list_indicators(get_language()))

    def list_warm_up_tasks(self) -> list[Callable[[], object]]:
        return [
            *super().list_warm_up_tasks(),
            # An eager import also loads numpy's build and test tools, which takes 0.2 s.
            partial(import_lazily, "scipy.special"),
            lambda: CommentScreener(get_word_lists()),
        ]

    def parse_file(self, book: Book, choices: ParseOptions, upload: Upload) -> RatingsWithScheme:
        is_students = scheme_selection.get_source(upload.options) == RatingSource.STUDENT
        parse = _parse_by_matching_scheme if is_students else _parse_source_file
        contents = parse(book, choices, upload)
        with suppress(InputError):  # `store_contents` raises it again, beside the parse report
            _validate_file(contents, upload)
            _precompute_overlap(contents, upload)
        return contents

    def store_contents(self, contents: RatingsWithScheme, upload: Upload) -> ImportResult:
        _validate_file(contents, upload)
        result, rows = ImportResult(), contents.ratings.classes
        round_ = self.lock_target_round(upload, result)
        version = contents.version or _get_or_create_version(contents.indicators, upload)
        source = scheme_selection.get_source(upload.options)
        assignment = scheme_selection.resolve_assignment(
            round_, source, version, result, may_change=permissions.has_full_scope(upload.owner)
        )
        scheme_selection.check_course_types(assignment, rows)
        match = teachers.match_teachers(rows, upload)
        context = _build_context(round_, round_.revision - 1, source, assignment, version, match)
        overlap = contents.get_overlap(context)
        has_new_ratings = rating_batches.has_new_ratings(overlap, len(rows), upload)
        if has_new_ratings:
            rating_batches.check_overlap(overlap, match, upload, result)
        else:
            rating_batches.offer_adding_visits(upload, result)
        teacher_ids = teachers.store_teachers(match, upload.owner, result)
        classes.create_missing_classes(round_.term, rows, teacher_ids, upload.owner, result)
        if has_new_ratings:
            rating_batches.store_batch(
                contents.encoded, match, teacher_ids, overlap, assignment, upload, result
            )
            class_teachers.replace_former_teachers(round_.term, overlap, upload, result)
        if round_.has_been_published and result.changes:
            text = N_("This round is published. Teachers see no change until a correction is.")
            result.notes.append(TranslatableText(text))
        return result

    def get_stored_rows(self, upload: Upload) -> QuerySet[ClassRatings]:
        return ClassRatings.objects.filter(batch__upload=upload)

    def delete_rows(self, upload: Upload) -> None:
        class_teachers.check_no_later_ratings(upload)
        for batch in RatingBatch.objects.filter(upload=upload):
            undo_batch(batch)


def _get_or_create_version(indicators: list[Indicator], upload: Upload) -> SchemeVersion:
    if source_scores.is_total_only(indicators):
        return schemes.get_total_scheme().latest
    name = upload.options.get("scheme_name") or PurePath(upload.file_name).stem
    return schemes.get_or_create_version(indicators, name)


def _validate_file(contents: RatingsWithScheme, upload: Upload) -> None:
    if upload.owner:  # the operator of a command may hold the write lock for longer
        text = N_("The file has %(count)s classes. One file may have at most %(limit)s.")
        check_limit(len(contents.ratings.classes), MAX_CLASSES, text)
        text = N_("The file has %(count)s comments. One file may have at most %(limit)s.")
        check_limit(len(contents.ratings.comments), MAX_COMMENTS, text)
    check_term((row.term for row in contents.ratings.classes), upload.options["term"])


def _precompute_overlap(contents: RatingsWithScheme, upload: Upload) -> None:
    """Compare the responses before the transaction begins, since that takes seconds per million.

    `store_contents` reuses the result unless the round or the matched teachers change meanwhile.
    """
    round_ = rounds.find_round(upload.options["term"], upload.options.get("round", ""))
    if round_ and (version := contents.version):
        source = scheme_selection.get_source(upload.options)
        assignment = scheme_selection.find_assignment(round_, source, version)
        match = teachers.match_teachers(contents.ratings.classes, upload)
        if assignment and rounds.can_switch_version(assignment, version):
            contents.get_overlap(
                _build_context(round_, round_.revision, source, assignment, version, match)
            )


def _build_context(
    round_: Round,
    revision: int,
    source: str,
    assignment: SchemeAssignment,
    version: SchemeVersion,
    match: teachers.TeacherMatch,
) -> OverlapContext:
    leaf_keys = tuple(leaf.key for leaf in version.tree.leaves)
    return OverlapContext(round_.pk, revision, source, assignment.pk, leaf_keys, match.teacher_ids)


def _parse_by_matching_scheme(
    book: Book, choices: ParseOptions, upload: Upload
) -> RatingsWithScheme:
    """Parse `book` by the first candidate scheme of which it has any indicator."""

    def parse_by(indicators: list[Indicator], version: SchemeVersion | None) -> RatingsWithScheme:
        scale, reverse = upload.options.get("scale"), upload.options.get("reverse", False)
        ratings = parsers.read_ratings(book, indicators, choices, scale=scale, reverse=reverse)
        return RatingsWithScheme(ratings, encode_ratings(ratings), indicators, version)

    if supplied := _get_supplied_indicators(book, choices, upload.options):
        indicators = tree.build_tree(supplied).indicators
        return parse_by(indicators, schemes.find_version(indicators))
    errors = []
    for version in scheme_selection.get_candidate_versions(upload.options):
        try:
            return parse_by(version.tree.list_indicators(get_language()), version)
        except InputError as error:
            if _matched_any_indicator(version.tree.indicators, get_error_report(error)):
                raise
            errors.append(error)
    raise _add_new_scheme_hint(errors[0], book, choices, upload)


def _parse_source_file(book: Book, choices: ParseOptions, upload: Upload) -> RatingsWithScheme:
    """Parse the file of a source other than students, by a candidate scheme or as totals.

    A total is stored as the answer to every indicator of the source's scheme, whose weighted mean
    is then that total. So one source can have both kinds of score.
    """
    options = upload.options
    candidates: list[tuple[list[Indicator], SchemeVersion | None]]
    if supplied := _get_supplied_indicators(book, choices, options):
        indicators = tree.build_tree(supplied).indicators
        candidates = [(indicators, schemes.find_version(indicators))]
    else:
        versions = scheme_selection.get_candidate_versions(options)
        candidates = [
            (version.tree.list_indicators(get_language()), version) for version in versions
        ]
    ratings, index = source_scores.read_source(
        book,
        [indicators for indicators, _version in candidates],
        choices,
        scale=options.get("scale"),
        reverse=options.get("reverse", False),
        full_marks=options.get("scale"),
    )
    if index is not None:
        return RatingsWithScheme(ratings, encode_ratings(ratings), *candidates[index])
    version = next(iter(scheme_selection.get_assigned_versions(options)), None)
    indicators = (version.tree if version else builtin_schemes.TOTAL_SCHEME).indicators
    ratings = replace(ratings, answers=ratings.answers.repeat(len(indicators), axis=1))
    return RatingsWithScheme(ratings, encode_ratings(ratings), indicators, version)


def _get_supplied_indicators(
    book: Book, choices: ParseOptions, options: Mapping[str, Any]
) -> list[Indicator]:
    """Return the indicators of a command's scheme file, or those inferred from the columns."""
    if options.get("scheme") != FROM_COLUMNS:
        return [
            Indicator(key, tuple(path), weight, full_marks)
            for key, path, weight, full_marks in options.get("indicators", [])
        ]
    if proposed := parsers.propose_indicators(book, choices):
        return proposed
    message = TranslatableText(N_("No column of this file holds answers to a question."))
    raise InputError([Problem(message)])


def _matched_any_indicator(indicators: list[Indicator], report: ParseReport | None) -> bool:
    roles = {column.role for column in report.columns} if report else set()
    return any(get_role_key(indicator) in roles for indicator in indicators)


def _add_new_scheme_hint(
    error: InputError, book: Book, choices: ParseOptions, upload: Upload
) -> InputError:
    if not (upload.owner and upload.owner.is_office and parsers.propose_indicators(book, choices)):
        return error
    hint = Problem(
        TranslatableText(N_("The file's columns do not match the scheme.")),
        TranslatableText(
            N_("Choose another scheme below, or have a new one made from its columns.")
        ),
    )
    # `error` lists every indicator as missing, which would push the scheme field off the screen.
    report = get_error_report(error)
    return TableError([hint], report, 1) if report else InputError([hint, *error.problems])
