from django.urls import path

from xuejian.status import views

app_name = "status"
urlpatterns = [
    path("", views.show_status, name="status"),
    path("jobs/<int:pk>/retry/", views.retry_job, name="retry"),
]
