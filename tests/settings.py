"""The project's settings, with a temporary data directory and English pages."""

import atexit
import os
import shutil
import tempfile

os.environ["XUEJIAN_DATA_DIR"] = tempfile.mkdtemp(prefix="xuejian-tests-")
atexit.register(shutil.rmtree, os.environ["XUEJIAN_DATA_DIR"], ignore_errors=True)
# Blank values keep a developer's settings file from pointing the tests at real servers.
for name in (
    "CAS_SERVER_URL",
    "OIDC_ISSUER",
    "OIDC_CLIENT_ID",
    "OIDC_CLIENT_SECRET",
    "EMAIL_URL",
    "DEFAULT_FROM_EMAIL",
    "REDIS_URL",
    "SITE_URL",
    "SECRET_KEY",
    "TIME_ZONE",
    "TRUSTED_PROXY",
    "XUEJIAN_ENV_FILE",
):
    os.environ[name] = ""
os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # otherwise each subprocess compiles every module
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the command; the test processes share the cores
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from xuejian.settings import *  # noqa: E402, F403
from xuejian.settings import DATA_DIR, DATABASES, LOOPBACK_HOSTS  # noqa: E402

if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "tests.sqlite3")}
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 2000  # the tests share one connection
LOOPBACK_HOSTS.append("testserver")
LANGUAGE_CODE = "en"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # otherwise each test client lists every static file first
