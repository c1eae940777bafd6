from evaluation.models.comments import AllegationOutcome, AllegationRecord, Comment, CommentWordList
from evaluation.models.effects import ClassEffect
from evaluation.models.observations import GRADE_CHOICES, Observation, SupervisorGrade
from evaluation.models.quotas import ArchivedVisitQuota, VisitQuota
from evaluation.models.ratings import ClassRatings, RatingBatch
from evaluation.models.rounds import RatingSource, Round, SchemeAssignment
from evaluation.models.schemes import ExpertMatrix, Scheme, SchemeVersion

__all__ = [
    "GRADE_CHOICES",
    "AllegationOutcome",
    "AllegationRecord",
    "ArchivedVisitQuota",
    "ClassEffect",
    "ClassRatings",
    "Comment",
    "CommentWordList",
    "ExpertMatrix",
    "Observation",
    "RatingBatch",
    "RatingSource",
    "Round",
    "Scheme",
    "SchemeAssignment",
    "SchemeVersion",
    "SupervisorGrade",
    "VisitQuota",
]
