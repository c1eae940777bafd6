"""A rule as a list of named settings, for downloads, drafts and the audit log."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from django.utils import translation
from django_stubs_ext import StrOrPromise

from core.i18n import N_, TextParameter, TranslatableText
from core.training.models import TrainedModel
from evaluation.calculation.sources import STUDENT, describe_source, sort_sources
from grading.calculation.grades import describe_grade
from grading.calculation.rule import Rule
from grading.models import labels


class RuleSetting(NamedTuple):
    label: TranslatableText
    value: TranslatableText
    affects_grades: bool


def list_rule_settings(rule: Rule) -> list[RuleSetting]:
    network = TrainedModel.objects.filter(pk=rule.network or 0).first()
    points = [f"{label} = {value:g}" for label, value in sorted(rule.points.items())]
    scale, has_staff_sources = rule.scale, rule.sources != [STUDENT]
    min_scores = [
        (describe_grade(band.name), f"{band.min_score or 0:g}") for band in scale.bands[:-1]
    ]
    max_shares = [
        (describe_grade(band.name), _format_percent(band.max_share))
        for band in scale.bands
        if band.max_share is not None
    ]
    if_missing = [
        (describe_source(source), TranslatableText("→ %(name)s", {"name": describe_source(target)}))
        for source, target in sorted(rule.if_missing.items())
    ]
    type_weights = [
        (name, TranslatableText("(%(value)s)", {"value": _describe_shares(weights)}))
        for name, weights in sorted(rule.type_weights.items())
    ]
    classes = tuple(" ".join(key).strip() for key in rule.uncounted_classes)
    settings: list[tuple[str, TranslatableText | str | tuple[str, ...], bool]] = [
        (N_("Method of record"), _get_msgid(labels.METHOD_LABELS[rule.method]), True),
        (
            N_("Fuzzy operator"),
            _get_msgid(labels.FUZZY_OPERATOR_LABELS[rule.fuzzy_operator]),
            rule.method == "fuzzy",
        ),
        (N_("Network of record"), str(network or ""), rule.method == "network"),
        (N_("Responses dropped at each end (%%)"), _format_percent(rule.trim), True),
        (N_("Minimum responses in a class"), str(rule.min_responses), True),
        (
            N_("Minimum response rate (%%)"),
            _format_percent(rule.min_response_rate),
            rule.excludes_low_response_rate,
        ),
        (
            N_("Classes below the minimum response rate"),
            TranslatableText(
                N_("Withheld") if rule.excludes_low_response_rate else N_("Marked for review")
            ),
            rule.excludes_low_response_rate,
        ),
        (N_("Points for each answer"), tuple(points), bool(points)),
        (
            N_("Classes count"),
            TranslatableText(N_("By their responses") if rule.weighs_classes else N_("All alike")),
            True,
        ),
        (N_("Weight of each source (%%)"), _describe_shares(rule.source_weights), True),
        (
            N_("Other sources' scores dropped at each end (%%)"),
            _describe_shares(rule.source_trims),
            bool(rule.source_trims),
        ),
        (N_("If missing, its weight goes to"), _join_pairs(if_missing), bool(if_missing)),
        (
            N_("Give no grade to a teacher who has no score from students"),
            _describe_flag(rule.requires_students),
            has_staff_sources,
        ),
        (
            N_("Minimum weight present (%%)"),
            _format_percent(rule.min_weight_share),
            has_staff_sources,
        ),
        (N_("Weights by course type (%%)"), _join_pairs(type_weights), bool(type_weights)),
        (N_("Course types not counted"), rule.uncounted_types, bool(rule.uncounted_types)),
        (N_("Single classes that are not counted"), classes, bool(classes)),
        (N_("Minimum score of each grade"), _join_pairs(min_scores), True),
        (N_("Lowest grade"), describe_grade(scale.names[-1]), True),
        (N_("Share limit (%%)"), _join_pairs(max_shares), scale.has_limits),
        (
            N_("Rounding of share limits"),
            _get_msgid(labels.SHARE_ROUNDING_LABELS[scale.share_rounding]),
            scale.has_limits,
        ),
        (
            N_("Allow one teacher the best grade, however small the group"),
            _describe_flag(scale.allows_one_top_grade),
            scale.has_limits,
        ),
        (N_("Teachers are ranked within"), _get_msgid(labels.GROUP_LABELS[rule.group]), True),
        (N_("Days allowed for appeals"), str(rule.appeal_days), False),
    ]
    return [
        RuleSetting(
            TranslatableText(label),
            TranslatableText("%(value)s", {"value": value or "—"}),
            affects_grades,
        )
        for label, value, affects_grades in settings
    ]


def compare_rules(old_rule: Rule, new_rule: Rule) -> list[TranslatableText]:
    """Return a sentence with the old and the new value for each setting that differs."""
    text = N_("%(setting)s: from %(old)s to %(new)s.")
    pairs = zip(list_rule_settings(old_rule), list_rule_settings(new_rule), strict=True)
    return [
        TranslatableText(text, {"setting": old.label, "old": old.value, "new": new.value})
        for old, new in pairs
        if old.value != new.value
    ]


def _get_msgid(label: StrOrPromise) -> TranslatableText:
    with translation.override(None):
        return TranslatableText(str(label))


def _describe_flag(value: bool) -> TranslatableText:
    return TranslatableText(N_("Yes") if value else N_("No"))


def _describe_shares(shares: Mapping[str, float]) -> TranslatableText | str:
    return _join_pairs(
        [(describe_source(name), _format_percent(shares[name])) for name in sort_sources(shares)]
    )


def _join_pairs(pairs: Sequence[tuple[TextParameter, TextParameter]]) -> TranslatableText | str:
    """Return "name value, name value" as one text in which each name is still translatable."""
    if not pairs:
        return ""
    separator = TranslatableText(N_(", "))
    return reduce(
        lambda head, item: TranslatableText(
            "%(head)s%(separator)s%(item)s", {"head": head, "separator": separator, "item": item}
        ),
        (
            TranslatableText("%(name)s %(value)s", {"name": name, "value": value})
            for name, value in pairs
        ),
    )


def _format_percent(share: float) -> str:
    return f"{share * 100:g}"
