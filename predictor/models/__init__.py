from predictor.models.alerts import AlertRecord, AlertRecordState, ConfirmedAddress, HistoryChange
from predictor.models.cases import Case, CaseNote, ParentContactConsent
from predictor.models.courses import (
    AlertMailMode,
    AlertRules,
    BackTest,
    ColumnMatch,
    EmailTemplate,
    InputSet,
    UnverifiedClass,
    lock_course,
)
from predictor.models.credit_warnings import (
    CreditSettings,
    CreditWarning,
    CreditWarningStatus,
    TermForecast,
    get_level_label,
    lock_transcripts,
)
from predictor.models.gradebooks import AlertKind, GradebookRow, GradebookSnapshot
from predictor.models.transcripts import (
    DisciplinaryStatus,
    PlannedCredits,
    TranscriptBatch,
    TranscriptPart,
)

__all__ = [
    "AlertKind",
    "AlertMailMode",
    "AlertRecord",
    "AlertRecordState",
    "AlertRules",
    "BackTest",
    "Case",
    "CaseNote",
    "ColumnMatch",
    "ConfirmedAddress",
    "CreditSettings",
    "CreditWarning",
    "CreditWarningStatus",
    "DisciplinaryStatus",
    "EmailTemplate",
    "GradebookRow",
    "GradebookSnapshot",
    "HistoryChange",
    "InputSet",
    "ParentContactConsent",
    "PlannedCredits",
    "TermForecast",
    "TranscriptBatch",
    "TranscriptPart",
    "UnverifiedClass",
    "get_level_label",
    "lock_course",
    "lock_transcripts",
]
