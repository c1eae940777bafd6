"""Running a sensitivity analysis, and saving the settings of the quality report."""

from collections.abc import Sequence

from django.db import transaction

from core.campus.models import AuditEvent, User
from core.i18n import N_
from core.jobs.attempts import JobAttempt
from grading import permissions
from grading.calculation.sensitivity import GradeComparer, analyze_weights
from grading.models import ReportSettings, ResultVersion
from grading.queries.scoring_input import load_scoring_input
from grading.queries.sensitivity import SensitivityInput


def compute_sensitivity(attempt: JobAttempt, round_id: int, excluded_teacher_id: int) -> None:
    """Analyze the round's latest version, and store the findings unless the round has changed."""
    versions = ResultVersion.objects.filter(round=round_id).select_related("round__term")
    if (version := versions.first()) is None:
        return
    inputs = SensitivityInput(version, excluded_teacher_id)
    if not inputs.is_reproducible:
        return
    excluded = User.objects.filter(pk=excluded_teacher_id).first()
    scoring_input = load_scoring_input(version.round, version.rule)
    comparer = GradeComparer(scoring_input, version.rule, excluded.username if excluded else "")
    findings = analyze_weights(comparer, inputs.trees, inputs.expert_trees, attempt.report_progress)
    with attempt.finish_atomically():
        unchanged = versions.filter(pk=version.pk, round__revision=version.revision)
        if unchanged.select_for_update().first():
            version.sensitivities.exclude(revision=version.revision).delete()
            version.sensitivities.update_or_create(
                revision=version.revision,
                fingerprint=inputs.fingerprint,
                defaults={"findings": findings},
            )


@transaction.atomic
def set_band_minimums(minimums: Sequence[float], user: User) -> None:
    permissions.check_office(user)
    ReportSettings.objects.update_or_create(pk=1, defaults={"band_minimums": list(minimums)})
    action = N_("Set the quality report's score bands to %(bands)s.")
    AuditEvent.record(user, action, bands=tuple(f"{minimum:g}" for minimum in minimums))
