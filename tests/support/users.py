"""The made-up people whom the tests share."""

from types import SimpleNamespace

from django.test import Client
from django.utils import timezone

from core.accounts.students import sessions, tokens
from core.campus.models import College, Role, RoleGrant, User


def create_users():
    """Create a user of each role in Science, and an `other_` user of each role in Arts."""
    science, arts = (College.objects.create(name=name) for name in ("Science", "Arts"))
    users = User.objects.bulk_create(
        User(username=name, name=name.title(), email=f"{name}@example.edu", college=college)
        for role in Role.values
        for name, college in ((role, science), (f"other_{role}", arts))
    )
    RoleGrant.objects.bulk_create(
        RoleGrant(user=user, role=user.username.removeprefix("other_")) for user in users
    )
    return SimpleNamespace(science=science, arts=arts, **{user.username: user for user in users})


def create_client(user):
    """Return a test client that is signed in as `user`."""
    client = Client()
    client.force_login(user)
    return client


def create_student_client(student):
    """Return a test client that is signed in as `student`."""
    client, expires = Client(), timezone.now() + 100 * sessions.SESSION_LIFETIME
    client.cookies[sessions.SESSION_COOKIE] = tokens.issue_session_token(student, expires)
    return client
