"""Loading the session and the user of a signed-in member of staff."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.accounts.backends import StaffBackend
from core.accounts.session_store import SessionStore
from core.campus.models import Role, User


@pytest.mark.parametrize("roles", [set(), {Role.TEACHER}, {Role.TEACHER, Role.OFFICE}])
def test_a_user_is_loaded_with_their_roles_in_one_query(users, django_assert_num_queries, roles):
    users.teacher.set_roles(roles)
    with django_assert_num_queries(1):
        user = StaffBackend().get_user(users.teacher.pk)
        assert (user, user.roles) == (users.teacher, roles)


def test_a_deactivated_or_missing_user_is_not_loaded(users):
    User.objects.filter(pk=users.teacher.pk).update(is_active=False)
    assert [StaffBackend().get_user(pk) for pk in (users.teacher.pk, 10**9)] == [None, None]


def test_an_expired_session_signs_its_user_out(office):
    assert office.get("/search/").status_code == 200
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))
    assert office.get("/search/").status_code == 302


@pytest.mark.parametrize("key", ["chosenbytheclient", "chosen\0bytheclient"])
def test_a_key_that_the_client_chose_is_never_stored(db, key):
    session = SessionStore(key)
    session["name"] = "value"
    session.save()
    assert Session.objects.get().pk == session.session_key != key
