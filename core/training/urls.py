from django.urls import path

from core.training import views

app_name = "training"
urlpatterns = [
    path("", views.list_subjects, name="subjects"),
    path("runs/<int:pk>/cancel/", views.cancel_run, name="cancel"),
    path("versions/<int:pk>/activate/", views.activate_model, name="activate"),
    path("<slug:source>/<slug:subject>/", views.show_subject, name="subject"),
]
