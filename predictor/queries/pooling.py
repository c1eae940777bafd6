"""The campus's finished gradebooks, from which courses with no history are forecast."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from core.campus.models import TeachingClass
from predictor.calculation.history import find_target_indexes
from predictor.calculation.mailed_text import find_suspicious_text
from predictor.models import GradebookSnapshot
from predictor.permissions import get_guest_classes

MAX_POOL_SIZE = 100  # classes; the model has two inputs, so more would only slow its training


class PoolMember(NamedTuple):
    snapshot_id: int
    course_id: int
    target: str


def list_pool() -> list[PoolMember]:
    """Return the finished gradebooks to learn from, one of each course before a second of any.

    Ended terms and earlier uploads come first, so that a full pool is stable while a term's
    results arrive. Any teacher can name a course or a class, so a course needs a confirmed class,
    and guests' gradebooks are left out.
    """
    confirmed = TeachingClass.objects.filter(
        course=OuterRef("teaching_class__course"), is_confirmed=True
    )
    finished = (
        GradebookSnapshot.objects.latest_per_class()
        .filter(Exists(confirmed), finished=True, implausible_reason__isnull=True)
        .exclude(teaching_class__in=get_guest_classes())
        .alias(is_running=Q(teaching_class__term__ends__gte=timezone.localdate()))
        .order_by("is_running", "-teaching_class__term__starts", "pk")
    )
    counts, ranked = Counter[int](), []
    for values in finished.values_list("pk", "teaching_class__course", "target"):
        member = PoolMember(*values)
        counts[member.course_id] += 1
        ranked.append((counts[member.course_id], member))
    ranked.sort(key=lambda pair: pair[0])
    # Mail may quote a member's target.
    members = (member for _rank, member in ranked[:MAX_POOL_SIZE])
    return sorted(member for member in members if not find_suspicious_text([member.target]))


def select_sources(pool: Iterable[PoolMember], course_id: int, target: str) -> list[PoolMember]:
    """Return the members of `pool` that have `target` and belong to other courses."""
    others = [member for member in pool if member.course_id != course_id]
    headers = [member.target for member in others]
    return [others[index] for index in find_target_indexes(headers, target)]


def compute_pool_digest(members: Iterable[PoolMember]) -> str:
    return hashlib.sha256(str([member.snapshot_id for member in members]).encode()).hexdigest()
