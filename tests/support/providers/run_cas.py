"""django-cas-server on a free loopback port. It runs in its own environment, under `.providers`.

Every username signs in with the password "campus". `ID.TYPE` has the attributes `number` = ID and
`type` = TYPE. The same server answers under /v2/ without the endpoints of CAS 3.
"""

from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import django
from django.conf import settings

LOGIN_PAGE = """<link rel="icon" href="data:,"><form method="post">{% csrf_token %}{{ form }}
<button>Log in</button></form>"""

settings.configure(
    SECRET_KEY="made-up",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "cas.sqlite3"}},
    INSTALLED_APPS=["django.contrib.sessions", "django.contrib.messages", "cas_server"],
    MIGRATION_MODULES={"cas_server": None, "sessions": None},
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "loaders": [
                    # The stock page loads its styles from a CDN.
                    ("django.template.loaders.locmem.Loader", {"login.html": LOGIN_PAGE}),
                    "django.template.loaders.app_directories.Loader",
                ]
            },
        }
    ],
    # Cookies ignore ports, so the default names would overwrite those of the site under test.
    SESSION_COOKIE_NAME="cas_session",
    CSRF_COOKIE_NAME="cas_csrf",
    MESSAGE_STORAGE="django.contrib.messages.storage.session.SessionStorage",
    CAS_AUTH_CLASS=f"{__name__}.CampusUser",
    CAS_LOGIN_TEMPLATE="login.html",
    CAS_NEW_VERSION_HTML_WARNING=False,  # both warnings query PyPI
    CAS_NEW_VERSION_EMAIL_WARNING=False,
)
django.setup()

from cas_server import urls  # noqa: E402
from cas_server.auth import AuthUser  # noqa: E402
from cas_server.models import ServicePattern  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.urls import include, path  # noqa: E402

urlpatterns = [
    path("cas/", include(urls)),
    path("v2/", include([url for url in urls.urlpatterns if "p3" not in str(url.pattern)])),
]


class CampusUser(AuthUser):
    def test_password(self, password):
        return password == "campus"

    def attributs(self):
        number, _dot, person_type = self.username.partition(".")
        return {"number": number, "type": person_type}


class ThreadingServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True


call_command("migrate", run_syncdb=True, verbosity=0)
service = ServicePattern.objects.create(
    name="loopback", pattern=r"^http://(localhost|127\.0\.0\.1):"
)
service.attributs.create(name="*")
server = make_server("127.0.0.1", 0, get_wsgi_application(), ThreadingServer)
print(f"http://127.0.0.1:{server.server_port}/cas", flush=True)
server.serve_forever()
