from grading.models.analysis import ReportSettings, WeightSensitivity
from grading.models.appeals import Appeal
from grading.models.certificates import Certificate
from grading.models.improvement_plans import (
    ImprovementPlan,
    ImprovementRule,
    ImprovementTalk,
    PlanCause,
    PlanStatus,
)
from grading.models.results import Result, ResultVersion, VersionStage
from grading.models.rules import Decision, DecisionKind, DecisionStatus, RoundRule
from grading.models.sign_offs import SignOff
from grading.models.years import YearRule

__all__ = [
    "Appeal",
    "Certificate",
    "Decision",
    "DecisionKind",
    "DecisionStatus",
    "ImprovementPlan",
    "ImprovementRule",
    "ImprovementTalk",
    "PlanCause",
    "PlanStatus",
    "ReportSettings",
    "Result",
    "ResultVersion",
    "RoundRule",
    "SignOff",
    "VersionStage",
    "WeightSensitivity",
    "YearRule",
]
