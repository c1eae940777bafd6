"""Opening a year's assessment, changing its rule, and recomputing it after a publication."""

from dataclasses import asdict, replace

from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Term, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation.models import Round
from evaluation.services import rounds
from grading import permissions
from grading.calculation.rule import Rule
from grading.calculation.year_settings import YearSettings
from grading.models import ResultVersion, RoundRule, YearRule
from grading.queries.year_input import get_term_versions
from grading.queries.years import compare_year_settings, compute_year_rule_fingerprint, get_years
from grading.services.rules import set_rule


@transaction.atomic
def open_year(academic_year: str, user: User) -> Round:
    """Get or create the assessment of `academic_year`, such as 2026-2027.

    A new one copies the rule of the year before it, or else the grades of its last round.
    """
    permissions.check_office(user)
    term = Term.objects.get_or_create_by_code(f"{academic_year}-1")
    year, is_new = Round.including_years.get_or_create(term=term, is_yearly=True)
    if not is_new:
        return year
    if (last_version := get_term_versions(year).last()) is None:
        raise ActionNotAllowedError(_("Publish a round of this year first."))
    previous = get_years().filter(term__code__lt=term.code).first()
    if previous:
        copied = previous.round_rule.rule
    else:
        copied = last_version.round.round_rule.reset_converted_rounding(last_version.rule)
    rule = Rule(
        source_weights={}, scale=copied.scale, group=copied.group, appeal_days=copied.appeal_days
    )
    settings = previous.year_rule.settings if previous else YearSettings()
    RoundRule.objects.create(round=year, stored_rule=asdict(rule))
    YearRule.objects.create(
        round=year, stored_settings=asdict(replace(settings, excluded_round_ids=[]))
    )
    AuditEvent.record(user, N_("Opened %(round)s."), round=year.describe_title())
    rounds.mark_round_changed(year)
    return year


@transaction.atomic
def set_year_rule(year: Round, rule: Rule, settings: YearSettings, user: User) -> None:
    """Store the rule and settings of `year`, audit each change, and recompute its results."""
    set_rule(year, rule, user)  # checks `user`, and locks `year`
    year_rule = YearRule.objects.get(round=year)
    action = N_("Changed the rule of %(round)s. %(change)s")
    for change in compare_year_settings(year_rule.settings, settings):
        AuditEvent.record(user, action, round=year.describe_title(), change=change)
    year_rule.stored_settings = asdict(settings)
    year_rule.save()


@transaction.atomic
def update_year_rule(
    year: Round, rule: Rule, settings: YearSettings, user: User, seen_fingerprint: str
) -> None:
    """Store `rule` and `settings`, unless the stored ones changed since `seen_fingerprint`."""
    permissions.check_office(user)
    rounds.lock_round(year)
    is_stored = (rule, settings) == (year.round_rule.rule, year.year_rule.settings)
    if not is_stored and seen_fingerprint != compute_year_rule_fingerprint(year):
        raise ActionNotAllowedError(
            _(
                "Someone changed the rule after you opened this page, so your changes were not "
                "saved. The page now shows the current rule: make your changes again."
            )
        )
    set_year_rule(year, rule, settings, user)


def recompute_dependent_years(version: ResultVersion) -> None:
    """Recompute the years that read the newly published `version`."""
    round_ = version.round
    if round_.is_yearly:  # later years read it to find streaks
        years = get_years().filter(term__code__gt=round_.term.code)
    else:
        years = get_years().filter(term__code__startswith=round_.academic_year)
    for year in years.reverse():  # oldest first, so that concurrent publications cannot deadlock
        rounds.mark_round_changed(year)
