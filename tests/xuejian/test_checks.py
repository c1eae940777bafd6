"""The system checks of the settings, and the settings that a command refuses."""

import os
import stat

import pytest
from django.db import connection

from core.outbox.models import MailSettings
from xuejian import checks, data_directory

HTTPS = {"SITE_URL_IS_FIXED": True, "SITE_IS_LOOPBACK": False, "SITE_IS_HTTPS": True}


def get_check_codes():
    return [
        message.id.removeprefix("xuejian.")
        for message in checks.run_deployment_checks("installation", "site")
    ]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, []),
        (HTTPS | {"SITE_URL": "https://xuejian.example.edu:8443"}, []),
        (HTTPS | {"SITE_URL": "https://example.edu/xuejian"}, ["E001"]),
        ({"SITE_URL": "xuejian.example.edu"}, ["E001"]),
        ({"EMAIL_URL": "smtp+ssl://me@example.edu:p%2Fw@smtp.example.edu:465"}, []),
        ({"EMAIL_URL": "smtp+ssl://me:p/w@smtp.example.edu"}, ["E003"]),
        ({"EMAIL_URL": "smtp.example.edu"}, ["E003"]),
        ({"SECRET_KEY": "k" * checks.MIN_KEY_LENGTH}, []),
        ({"SECRET_KEY": "k" * (checks.MIN_KEY_LENGTH - 1)}, ["W003"]),
        ({"TRUSTED_PROXY": "localhost, 10.0.0.0/8, fd00::1"}, []),
        ({"TRUSTED_PROXY": "proxy.example.edu"}, ["E004"]),
        ({"CAS_SERVER_URL": "sso.example.edu/cas"}, ["E005"]),
        ({"SITE_IS_LOOPBACK": False}, ["W004"]),
    ],
)
def test_each_invalid_setting_is_reported(settings, overrides, expected):
    for name, value in ({"SECRET_KEY_IS_FIXED": True} | overrides).items():
        setattr(settings, name, value)
    assert get_check_codes() == expected


def test_an_incomplete_campus_configuration_is_reported(settings):
    settings.REDIS_URL = "localhost:6379"
    on_sqlite = connection.vendor == "sqlite"
    assert get_check_codes() == (
        ["E002", "W005", "W006"] if on_sqlite else ["E002", "W002", "W005"]
    )


def test_a_shared_data_directory_is_reported_and_keeps_its_mode(tmp_path, settings):
    tmp_path.chmod(0o1777)
    settings.DATA_DIR = data_directory.prepare_data_directory(tmp_path, demo=False)
    settings.SECRET_KEY_IS_FIXED = True
    assert (stat.S_IMODE(tmp_path.stat().st_mode), get_check_codes()) == (0o1777, ["W001"])


def test_serve_shows_warnings_and_starts(installation):
    installation.env["SECRET_KEY"] = "short"
    installation.serve()
    assert installation.log.read_text().startswith("xuejian.W003: SECRET_KEY is short enough")


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("SITE_URL", "xuejian.example.edu", "Write it like https://xuejian.example.edu"),
        ("TIME_ZONE", "Beijing", "Write it like Asia/Shanghai."),
        ("DATABASE_URL", "localhost/xuejian", "Write DATABASE_URL like postgres://"),
        ("DATABASE_URL", "postgres://me:pass/word@localhost/xuejian", "percent-encoded"),
        ("XUEJIAN_ENV_FILE", "absent.env", "Cannot read absent.env"),
        ("XUEJIAN_DATA_DIR", os.devnull, "Set XUEJIAN_DATA_DIR to another folder."),
    ],
)
def test_serve_refuses_a_setting_that_cannot_work(installation, name, value, hint):
    installation.env[name] = value
    assert hint in installation.run("serve", "--port", "0", status=1).stderr


def test_an_address_entered_on_the_page_adds_a_host_and_removes_none(client, db):
    def get_statuses():
        hosts = ("127.0.0.1:8000", "xuejian.example.edu", "other.example.edu")
        return [client.get("/sign-in/", headers={"host": host}).status_code for host in hosts]

    assert get_statuses() == [200, 400, 400]
    MailSettings.objects.update(site_url="https://Xuejian.example.edu:8443")
    assert get_statuses() == [200, 200, 400]
    assert not client.cookies["csrftoken"]["secure"]
