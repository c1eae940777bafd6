"""The inputs of a result version, for the second sheet of its downloads."""

from django.utils.translation import gettext as _

from core.i18n import join_list
from core.uploads.models import Upload
from grading.calculation.grade_scale import GradeBand, GradeScale
from grading.calculation.rule import Rule
from grading.models import ResultVersion
from grading.queries.rule_settings import list_rule_settings
from grading.queries.years import describe_year_settings, get_counted_versions


def describe_version(version: ResultVersion) -> list[tuple[str, str]]:
    """Return (label, value) pairs: the version's schemes, uploads, rule and indicator weights."""
    file_names = Upload.objects.filter(pk__in=version.uploads).values_list("file_name", flat=True)
    rows = {
        _("Round"): str(version.round),
        _("Version"): f"{version.number} ({version.get_stage_display()})",
        _("Schemes"): join_list(map(str, version.schemes.all()), _),
        _("Uploads"): join_list(file_names, _),
        **{
            setting.label.render(_): setting.value.render(_)
            for setting in list_rule_settings(version.rule)
            if setting.affects_grades
        },
        _("Reason for the correction"): version.reason,
    }
    weights = [
        (" / ".join([tree.name, *indicator.path]), f"{indicator.weight:.6f}")
        for tree in map(version.get_tree, sorted(version.trees, key=int))
        for indicator in tree.indicators
    ]
    return [(label, value) for label, value in rows.items() if value] + weights


def describe_year_version(version: ResultVersion) -> list[tuple[str, str]]:
    """Return (label, value) pairs: the rounds, settings and rule of a year's version."""
    blank_rule = Rule(source_weights={}, scale=GradeScale(bands=(GradeBand(""),)))
    pairs = zip(list_rule_settings(version.rule), list_rule_settings(blank_rule), strict=True)
    rows = {
        _("Round"): str(version.round),
        _("Version"): f"{version.number} ({version.get_stage_display()})",
        _("Rounds that count"): join_list(map(str, get_counted_versions(version)), _),
        **{
            _(label): value.render(_)
            for label, value in describe_year_settings(version.year_settings).items()
        },
        **{own.label.render(_): own.value.render(_) for own, blank in pairs if own != blank},
        _("Reason for the correction"): version.reason,
    }
    return [(label, value) for label, value in rows.items() if value]
