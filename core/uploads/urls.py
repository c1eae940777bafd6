from django.urls import path

from core.uploads import views

app_name = "uploads"
urlpatterns = [
    path("", views.list_uploads, name="history"),
    path("new/<slug:kind>/", views.create_upload, name="new"),
    path("pending/", views.list_pending_files, name="pending"),
    path("pending/<int:owner_id>/remove/", views.remove_pending_files, name="remove-pending"),
    path("<int:pk>/", views.show_upload, name="upload"),
    path("<int:pk>/marked-rows/", views.download_error_report, name="marked-rows"),
    path("<int:pk>/abandon/", views.abandon_upload, name="abandon"),
    path("<int:pk>/undo/", views.undo_upload, name="undo"),
]
