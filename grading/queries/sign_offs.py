"""Which colleges have signed off their part of a version."""

import json
from dataclasses import dataclass

from django.utils.crypto import salted_hmac

from core.campus.models import College, User
from grading import permissions
from grading.models import ResultVersion, SignOff


@dataclass
class SignOffStatus:
    college: College
    sign_off: SignOff | None
    """The college's last sign-off, which may be void."""
    is_signed: bool
    digest: str = ""
    """The token that the sign-off form sends back. Blank if the reader cannot sign."""


def serialize_college_results(version: ResultVersion, college_id: int) -> str:
    """Return the figures that a college signs. University ranks depend on others, and are not."""
    results = version.results.filter(college=college_id).order_by("teacher")
    return json.dumps(list(results.values_list("teacher", "responses", "score", "grade")))


def compute_form_token(version: ResultVersion, college_id: int) -> str:
    # Keyed, since a signer could otherwise find their own unpublished score by trying values.
    content = serialize_college_results(version, college_id)
    return salted_hmac("sign-off", content, algorithm="sha256").hexdigest()


def get_sign_off_statuses(version: ResultVersion, user: User | None = None) -> list[SignOffStatus]:
    """Return a status for each college of `version` that `user` manages, or for all without one.

    A published version has the statuses of the moment of its publication.
    """
    colleges = College.objects.filter(pk__in=version.results.values("college"))
    if user:
        colleges = colleges.filter(user.get_scope_filter("pk"))
    sign_offs = version.round.sign_offs.select_related("signer")
    if version.published:
        sign_offs = sign_offs.filter(created__lte=version.published)
    latest = {sign_off.college_id: sign_off for sign_off in sign_offs}
    statuses = []
    for college in colleges:
        sign_off = latest.get(college.pk)
        status = SignOffStatus(college, sign_off, bool(sign_off and _is_valid(sign_off, version)))
        is_open = not (status.is_signed or version.is_public or version.is_stale)
        if is_open and user and permissions.can_sign_off(user, college.pk):
            status.digest = compute_form_token(version, college.pk)
        statuses.append(status)
    return statuses


def _is_valid(sign_off: SignOff, version: ResultVersion) -> bool:
    if sign_off.voided is None:
        return True
    return version.published is not None and sign_off.voided > version.published
