from django.urls import URLPattern, path

from roster.views import accounts, institution, lists, merging, records


def _build_editor_paths(prefix: str, name: str, editor: records.RecordEditor) -> list[URLPattern]:
    return [
        path(f"{prefix}/new/", records.edit_record, {"editor": editor}, name=f"new-{name}"),
        path(f"{prefix}/<int:pk>/", records.edit_record, {"editor": editor}, name=name),
    ]


app_name = "roster"
urlpatterns = [
    path("roster/staff/", lists.list_staff, name="people"),
    path("roster/staff/invitations/", accounts.manage_invitations, name="invitations"),
    path(
        "roster/staff/merge/",
        merging.merge_duplicates,
        {"page": merging.STAFF_PAGE},
        name="merge-staff",
    ),
    path("roster/staff/<int:pk>/account/", accounts.manage_account, name="account"),
    *_build_editor_paths("roster/staff", "person", records.STAFF_EDITOR),
    path("roster/students/", lists.list_students, name="students"),
    path(
        "roster/students/merge/",
        merging.merge_duplicates,
        {"page": merging.STUDENT_PAGE},
        name="merge-students",
    ),
    *_build_editor_paths("roster/students", "student", records.STUDENT_EDITOR),
    path("roster/classes/", lists.list_classes, name="classes"),
    *_build_editor_paths("roster/classes", "class", records.CLASS_EDITOR),
    path("roster/classes/courses/", lists.list_courses, name="courses"),
    *_build_editor_paths("roster/classes/courses", "course", records.COURSE_EDITOR),
    path("roster/campus/", lists.list_colleges_and_terms, name="campus"),
    *_build_editor_paths("roster/campus/colleges", "college", records.COLLEGE_EDITOR),
    *_build_editor_paths("roster/campus/terms", "term", records.TERM_EDITOR),
    path("roster/institution/", institution.edit_institution, name="institution"),
    path("logo.png", institution.download_logo, name="logo"),
    path("audit/", lists.list_audit_events, name="audit"),
]
