from django.urls import path

from surveys.views import allegations, progress, scheduling, students, teachers

app_name = "surveys"
urlpatterns = [
    path("my/surveys/<int:pk>/", students.fill_questionnaire, name="questionnaire"),
    path("surveys/", progress.list_surveys, name="list"),
    path("surveys/new/", scheduling.create_survey, name="new"),
    path("surveys/<int:pk>/", progress.show_survey, name="survey"),
    path("surveys/<int:pk>/students/", progress.list_students, name="students"),
    path(
        "surveys/<int:pk>/unfinished/",
        progress.list_students,
        {"is_unfinished": True},
        name="unfinished",
    ),
    path("surveys/<int:pk>/by/<slug:tab>/", progress.show_survey, name="rates"),
    path("surveys/<int:pk>/edit/", scheduling.edit_draft, name="edit"),
    path("surveys/<int:pk>/delete/", scheduling.delete_draft, name="delete"),
    path("surveys/<int:pk>/open/", scheduling.open_survey, name="open"),
    path("surveys/<int:pk>/extend/", scheduling.extend_survey, name="extend"),
    path("surveys/<int:pk>/close/", scheduling.close_survey, name="close"),
    path("surveys/<int:pk>/slips/", scheduling.print_slips, name="slips"),
    path(
        "surveys/<int:pk>/preview/<int:assignment_pk>/",
        scheduling.preview_questionnaire,
        name="preview",
    ),
    path("surveys/classes/<int:pk>/qr-code/", progress.show_qr_code, name="qr-code"),
    path("surveys/allegations/", allegations.list_allegations, name="allegations"),
    path("surveys/allegations/<int:pk>/", allegations.show_allegation, name="allegation"),
    path("surveys/own/", teachers.show_own_surveys, name="own"),
    path("surveys/own/new/", teachers.create_feedback, name="new-feedback"),
    path("surveys/own/<int:pk>/", teachers.show_feedback, name="feedback"),
]
