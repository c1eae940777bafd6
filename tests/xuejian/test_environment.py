"""Settings from the environment and from a settings file."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from xuejian import environment
from xuejian.environment import load_env_file

URL = "postgres://me:hunter2@localhost/xuejian?sslmode=require&connect_timeout=5"


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(environment, "os", SimpleNamespace(environ={}))
    return tmp_path / ".env"


@pytest.mark.parametrize(
    "text",
    [
        "DATABASE_URL={}\n",
        "\ufeffDATABASE_URL={}\r\n",
        "# 数据库\n\n  DATABASE_URL = {}  \n",
        "export DATABASE_URL='{}'",
        'DATABASE_URL="{}"  # production',
    ],
)
def test_each_common_way_to_write_a_line_gives_the_same_value(env_file, text):
    env_file.write_bytes(text.format(URL).encode())
    load_env_file()
    assert environment.os.environ == {"DATABASE_URL": URL}


def test_the_environment_overrides_the_file_and_no_variable_is_expanded(env_file):
    environment.os.environ["TIME_ZONE"] = "UTC"
    env_file.write_text("TIME_ZONE=Asia/Tokyo\nSECRET_KEY=$a${TIME_ZONE}#b")
    load_env_file()
    assert environment.os.environ == {"TIME_ZONE": "UTC", "SECRET_KEY": "$a${TIME_ZONE}#b"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"A=1\n\nDATABASE_URL: {URL}".encode(), "Line 3 of .env is not of the form NAME=value."),
        (f"DATABASE_URL='{URL}".encode(), "Line 1 of .env is not of the form NAME=value."),
        (URL.encode(), "Line 1 of .env is not of the form NAME=value."),
        (f"DATABASE_URL＝{URL}".encode(), "Line 1 of .env is not of the form NAME=value."),
        (f"DATABASE_URL={URL}".encode("utf-16"), ".env is not in UTF-8. Save it as UTF-8."),
    ],
)
def test_an_invalid_file_is_refused_without_quoting_it(env_file, caplog, content, expected):
    env_file.write_bytes(content)
    with pytest.raises(SystemExit) as request:
        load_env_file()
    assert (request.value.code, caplog.text, environment.os.environ) == (expected, "", {})


def test_the_settings_take_every_value_of_a_named_file_literally(installation):
    path = installation.directory / "xuejian.env"
    path.write_text(f"SECRET_KEY=$made-up\nDATABASE_URL={URL}\n")
    installation.env["XUEJIAN_ENV_FILE"] = str(path)
    del installation.env["SECRET_KEY"], installation.env["DATABASE_URL"]
    code = "from xuejian.settings import *; print(SECRET_KEY, DATABASES['default']['OPTIONS'])"
    output = subprocess.check_output([sys.executable, "-c", code], env=installation.env, text=True)
    assert output == "$made-up {'sslmode': 'require', 'connect_timeout': 5}\n"
