from django.urls import path

from xuejian.demo import views

app_name = "demo"
urlpatterns = [
    path("enter/", views.sign_in_as_role, name="enter"),
    path("files/", views.list_sample_files, name="files"),
]
