from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, User
from core.ui.notices import Notice
from surveys import queries
from surveys.models import Survey


def get_notices(user: User) -> Iterator[Notice]:
    if count := queries.get_feedback_allegations(user).filter(outcome="").count():
        text = _("Allegations with no outcome in feedback or unscored responses: %(count)s.")
        yield Notice(
            text % {"count": count}, _("Open"), reverse("surveys:allegations"), urgent=True
        )
    for survey in Survey.objects.filter_accepting().exclude(round=None):
        params = {"round": survey, "day": survey.closes.isoformat()}
        if user.has_role(*MANAGER_ROLES):
            text = _("The survey of %(round)s is open until %(day)s.") % params
            yield Notice(text, _("See the response rate"), survey.get_absolute_url())
        if user.has_role(Role.COUNSELLOR) and (
            count := queries.get_unfinished_students(survey).filter(counsellor=user).count()
        ):
            text = _("Your students who have not finished %(round)s: %(count)s.")
            url = reverse("surveys:unfinished", args=[survey.pk])
            yield Notice(text % (params | {"count": count}), _("Open"), url)
