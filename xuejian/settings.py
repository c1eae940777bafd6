"""Settings, from the environment or a `.env` file. None is needed for the embedded default."""

import os
import sys
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django_stubs_ext
import environ
import platformdirs
from django.http.request import split_domain_port
from django.utils.csp import CSP

from xuejian import data_directory, environment
from xuejian.paths import BASE_DIR

django_stubs_ext.monkeypatch()  # lets annotations subscript Django's generic classes

environment.load_env_file()

# `xuejian serve` sets these two for itself and its workers.
DEMO = environ.Env.parse_value(os.environ.get("XUEJIAN_DEMO", ""), bool)
_served_url = os.environ.get("XUEJIAN_SERVED_URL", "http://127.0.0.1:8000")

DATA_DIR = data_directory.prepare_data_directory(
    Path(os.environ.get("XUEJIAN_DATA_DIR") or platformdirs.user_data_dir("xuejian", False))
    .expanduser()
    .resolve(),
    demo=DEMO,
)


def _get_production_setting(name: str) -> str:
    """Return the variable `name`, or "" in the demo, which must not reach a real installation."""
    # Not through django-environ, which reads a value that starts with $ as a variable's name.
    return "" if DEMO else os.environ.get(name, "")


SECRET_KEY_IS_FIXED = bool(_get_production_setting("SECRET_KEY"))
SECRET_KEY = _get_production_setting("SECRET_KEY") or data_directory.load_secret_key(DATA_DIR)
ENCRYPTION_SECRET = SECRET_KEY  # a copy for `core.encryption`, because workers clear SECRET_KEY
DEBUG = False

# Address

SITE_URL = (_get_production_setting("SITE_URL") or _served_url).rstrip("/")
SITE_URL_IS_FIXED = bool(_get_production_setting("SITE_URL"))
_site = urlsplit(SITE_URL)
_host = split_domain_port(_site.netloc)[0]
LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
SITE_IS_LOOPBACK = _host in LOOPBACK_HOSTS
# An intranet machine cannot know all of its names, and no link is built from the Host header.
# On loopback, `xuejian.middleware` narrows this.
ALLOWED_HOSTS = [_host, *LOOPBACK_HOSTS] if SITE_URL_IS_FIXED else ["*"]
CSRF_TRUSTED_ORIGINS = [f"{_site.scheme}://{_site.netloc}"] if SITE_URL_IS_FIXED else []

TRUSTED_PROXY = _get_production_setting("TRUSTED_PROXY") or "127.0.0.1"
SITE_IS_HTTPS = _site.scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SITE_IS_HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$"]
# A browser would hold every other program on localhost to HTTPS as well.
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SITE_IS_HTTPS and not SITE_IS_LOOPBACK else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Database, broker and mail

if _database_url := _get_production_setting("DATABASE_URL"):
    DATABASES = {"default": environment.parse_database_url(_database_url)}
else:
    _file = data_directory.ensure_private_file(DATA_DIR / data_directory.DATABASE_FILE_NAME)
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": _file}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Without secure_delete, erased rows stay readable in the database's free pages.
        # With mmap_size, a scan reads the system's file cache in place, which halves its time.
        "init_command": (
            f"PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA mmap_size={2**30}"
        ),
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

# In files, so that the web processes share their throttles' counters.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": DATA_DIR / "cache",
    }
}

REDIS_URL = _get_production_setting("REDIS_URL")
EMAIL_URL = _get_production_setting("EMAIL_URL")
DEFAULT_FROM_EMAIL = _get_production_setting("DEFAULT_FROM_EMAIL")
MESSENGER_API_URLS = {
    "wecom": _get_production_setting("WECOM_API_URL"),
    "dingtalk": _get_production_setting("DINGTALK_API_URL"),
}

# Apps and requests

INSTALLED_APPS = [
    "xuejian",
    "surveys",
    "grading",
    "predictor",
    "evaluation",
    "roster",
    "core.accounts",
    "core.uploads",
    "core.training",
    "core.outbox",
    "core.jobs",
    "core.campus",
    "core.ui",
    "axes",
    "crispy_bootstrap5",
    "crispy_forms",
    "django_htmx",
    "django_include_bootstrap",
    "django_tables2",
    "ninja",  # otherwise the API's reference page loads its scripts from a CDN
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "core.ui.middleware.TextGZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "xuejian.middleware.restrict_loopback_hosts",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "xuejian.api.errors.json_error_middleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "core.ui.middleware.no_store_middleware",
    "core.ui.middleware.NullCharacterMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "xuejian.urls"
FILE_UPLOAD_HANDLERS = ["xuejian.upload_handlers.AnonymousFileUploadHandler"]
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # a preview has a field for each of up to 500 columns

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "core.ui.templatetags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "xuejian.navigation.get_navigation_context",
            ],
        },
    },
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "APP_DIRS": True,
        "OPTIONS": {"environment": "xuejian.jinja2.create_environment"},
    },
]
CRISPY_ALLOWED_TEMPLATE_PACKS = CRISPY_TEMPLATE_PACK = "bootstrap5"
MESSAGE_TAGS = {40: "danger"}  # Bootstrap's class name for an error

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "core.ui.static_files.VersionedStaticStorage"},
}
WHITENOISE_USE_FINDERS = True  # so that no install needs `collectstatic`
WHITENOISE_MAX_AGE = 3600

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],  # charts and progress bars set sizes inline
    "img-src": [CSP.SELF, "data:"],  # Bootstrap draws its form controls with data URLs
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

LANGUAGE_CODE = "zh-hans"
LANGUAGES = [("zh-hans", "简体中文"), ("en", "English")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [BASE_DIR / "locale"]
TIME_ZONE = os.environ.get("TIME_ZONE") or "Asia/Shanghai"
try:
    ZoneInfo(TIME_ZONE)
except KeyError, ValueError, OSError:
    sys.exit(f"TIME_ZONE is {TIME_ZONE}, which is no known zone. Write it like Asia/Shanghai.")
USE_TZ = True

# Signing in

AUTH_USER_MODEL = "campus.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "core.accounts.backends.StaffBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "core.accounts.validators.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign-in"
LOGIN_REDIRECT_URL = "home"
SESSION_ENGINE = "core.accounts.session_store"
SESSION_COOKIE_AGE = 12 * 3600  # a working day: offices share their computers
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600  # how long an invitation lasts

CAS_SERVER_URL = _get_production_setting("CAS_SERVER_URL")
OIDC_ISSUER = _get_production_setting("OIDC_ISSUER")
OIDC_CLIENT_ID = _get_production_setting("OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = _get_production_setting("OIDC_CLIENT_SECRET")

# A whole campus may share one address, so an address alone is never locked out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "core.accounts.lockout.get_lockout_username"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "xuejian.log_formatting.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
