from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.i18n import set_language

from xuejian import views
from xuejian.api.views import tokens
from xuejian.erasure.views import manage_erasure
from xuejian.quality_report.views import download_quality_report
from xuejian.search.views import search_records

urlpatterns = [
    path("", views.show_home, name="home"),
    path("healthz", views.check_health, name="health"),
    path("language/", login_not_required(set_language), name="set_language"),
    path("search/", search_records, name="search"),
    path("erasing/", manage_erasure, name="erasure"),
    path("rounds/<int:pk>/quality-report/", download_quality_report, name="quality-report"),
    path("status/", include("xuejian.status.urls")),
    path("api/v1/", include("xuejian.api.urls")),
    path("api-tokens/", tokens.manage_tokens, name="api-tokens"),
    path("api-tokens/<int:pk>/revoke/", tokens.revoke_token, name="revoke-api-token"),
    path("demo/", include("xuejian.demo.urls")),
    path("", include("core.accounts.urls")),
    path("", include("roster.urls")),
    path("", include("evaluation.urls")),
    path("", include("grading.urls")),
    path("", include("surveys.urls")),
    path("", include("predictor.urls")),
    path("uploads/", include("core.uploads.urls")),
    path("models/", include("core.training.urls")),
    path("mail/", include("core.outbox.urls")),
]
