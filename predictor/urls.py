from django.urls import include, path

from predictor.views import (
    alerts,
    cases,
    classes,
    courses,
    email_templates,
    student_files,
    students,
    upload_reminders,
)

app_name = "predictor"
_FORECAST_PATTERNS = [
    path("classes/", classes.list_classes, name="classes"),
    path("classes/<int:pk>/", classes.show_class, name="class"),
    path("classes/<int:pk>/retry/", classes.retry_forecast, name="retry"),
    path("classes/<int:pk>/corrections/", alerts.send_corrections, name="corrections"),
    path("classes/<int:pk>/confirm/", alerts.confirm_class, name="confirm-class"),
    path("classes/<int:pk>/release/", classes.release_forecasts, name="release"),
    path("classes/<int:pk>/weights/", courses.edit_weights, name="weights"),
    path("classes/<int:pk>/columns/", courses.match_columns, name="columns"),
    path("classes/<int:pk>/students/<int:student>/", students.show_student, name="student"),
    path("classes/<int:pk>/students/<int:student>/marks/", students.edit_marks, name="marks"),
    path("classes/<int:pk>/students/<int:student>/stop/", students.stop_mail, name="stop-mail"),
    path("students/", students.list_counselled_students, name="students"),
    path("students/at-risk/", students.list_at_risk_students, name="at-risk"),
    path("files/", student_files.list_student_files, name="student-files"),
    path("files/<int:pk>/", student_files.show_student_file, name="student-file"),
    path("files/<int:pk>/case/", student_files.open_case, name="open-case"),
    path("courses/", courses.list_courses, name="courses"),
    path("courses/reminders/", upload_reminders.list_missing_gradebooks, name="upload-reminders"),
    path("courses/<int:pk>/rules/", courses.edit_course_rules, name="course-rules"),
    path("courses/<int:pk>/back-test/", courses.show_back_test, name="back-test"),
    path("rules/", courses.edit_school_rules, name="rules"),
    path("wording/", email_templates.redirect_to_default_template, name="wordings"),
    path("wording/<slug:kind>/<slug:language>/", email_templates.edit_template, name="wording"),
    path("cases/", cases.list_cases, name="cases"),
    path("cases/<int:pk>/", cases.show_case, name="case"),
    path("cases/completion/", cases.show_completion_rates, name="case-completion"),
    path("cases/<int:pk>/talks/", cases.record_talk, name="record-talk"),
    path("cases/<int:pk>/talks/<int:talk_id>/", cases.edit_talk, name="edit-talk"),
    path("cases/<int:pk>/close/", cases.close_case, name="close-case"),
    path("cases/<int:pk>/consent/", cases.update_consent, name="consent"),
    path("cases/<int:pk>/letter/", cases.compose_parent_letter, name="letter"),
]
urlpatterns = [path("forecasts/", include(_FORECAST_PATTERNS))]
