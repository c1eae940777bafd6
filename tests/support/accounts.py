"""Helpers for passwords, signing in and concurrent requests."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection
from django.test import Client
from django.urls import reverse

PASSWORD = "plum blossom 47"


def set_password(*users):
    for user in users:
        user.set_password(PASSWORD)
        user.save()


def build_password_data(password=PASSWORD):
    return {"new_password1": password, "new_password2": password}


def sign_in(username, password=PASSWORD):
    return Client().post(reverse("accounts:sign-in"), {"username": username, "password": password})


def run_concurrently(*actions):
    """Call `actions` at the same moment, each in its own thread, and return their results."""
    barrier = Barrier(len(actions))

    def run_action(action):
        barrier.wait()
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as executor:
        return list(executor.map(run_action, actions))
