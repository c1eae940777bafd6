from django.urls import path

from evaluation.views import (
    effects,
    experts,
    matrices,
    observations,
    requests,
    scheme_assignments,
    schemes,
    staff_picker,
    visit_planning,
    visits,
)

app_name = "evaluation"
urlpatterns = [
    path("schemes/", schemes.list_schemes, name="schemes"),
    path("schemes/new/", schemes.create_scheme, name="scheme-new"),
    path("schemes/<int:pk>/", schemes.show_scheme, name="scheme"),
    path("schemes/<int:pk>/v<int:number>/", schemes.show_scheme, name="scheme-version"),
    path("schemes/<int:pk>/v<int:number>/export/", schemes.export_scheme, name="scheme-export"),
    path("schemes/<int:pk>/v<int:number>/copy/", schemes.copy_scheme, name="scheme-copy"),
    path("schemes/<int:pk>/rename/", schemes.rename_scheme, name="scheme-rename"),
    path("schemes/<int:pk>/delete/", schemes.delete_scheme, name="scheme-delete"),
    path("schemes/<int:pk>/edit/", schemes.edit_group, name="scheme-edit"),
    path("schemes/<int:pk>/matrix/", matrices.edit_office_matrix, name="scheme-matrix"),
    path("schemes/<int:pk>/experts/", experts.list_consultations, name="scheme-experts"),
    path("schemes/<int:pk>/experts/ask/", experts.request_matrices, name="scheme-ask"),
    path(
        "schemes/<int:pk>/experts/weights/", experts.show_consultation, name="scheme-experts-group"
    ),
    path("schemes/matrices/<int:pk>/withdraw/", experts.withdraw_matrix, name="withdraw-matrix"),
    path("requests/", requests.list_requests, name="requests"),
    path("requests/matrices/<int:pk>/", matrices.edit_expert_matrix, name="expert-matrix"),
    path(
        "requests/<int:assignment_id>/teachers/<int:teacher_id>/",
        requests.edit_self_assessment,
        name="observation",
    ),
    path("rounds/<int:pk>/schemes/", scheme_assignments.list_assignments, name="round-schemes"),
    path(
        "rounds/assignments/<int:pk>/upgrade/<int:number>/",
        scheme_assignments.upgrade_assignment,
        name="upgrade-assignment",
    ),
    path(
        "rounds/assignments/<int:pk>/remove/",
        scheme_assignments.remove_assignment,
        name="remove-assignment",
    ),
    path(
        "rounds/<int:pk>/observations/", observations.list_observations, name="round-observations"
    ),
    path(
        "rounds/<int:pk>/observations/ask/<slug:source>/",
        observations.request_observations,
        name="round-ask",
    ),
    path(
        "rounds/observations/<int:pk>/withdraw/", observations.withdraw_observation, name="withdraw"
    ),
    path(
        "rounds/<int:pk>/supervisor-grades/",
        observations.list_supervisor_grades,
        name="round-grades",
    ),
    path(
        "rounds/<int:pk>/supervisor-grades/new/",
        observations.enter_supervisor_grades,
        name="enter-grades",
    ),
    path(
        "rounds/supervisor-grades/<int:pk>/remove/",
        observations.remove_supervisor_grade,
        name="remove-grade",
    ),
    path("staff-picker/<slug:role>/<slug:field>/", staff_picker.search_staff, name="staff-picker"),
    path("visits/", visits.list_visits, name="visits"),
    path("visits/new/", visits.choose_class, name="visit-classes"),
    path("visits/new/<int:class_id>/<int:teacher_id>/", visits.create_visit, name="new-visit"),
    path("visits/<int:pk>/", visits.show_visit, name="visit"),
    path("visits/<int:pk>/edit/", visits.edit_visit, name="edit-visit"),
    path("visits/<int:pk>/delete/", visits.delete_visit, name="delete-visit"),
    path("visits/advice/", visits.list_advice, name="advice"),
    path("visits/advice/<int:pk>/", visits.reply_to_advice, name="advice-reply"),
    path("visits/assign/", visit_planning.choose_class_to_assign, name="assign-classes"),
    path(
        "visits/assign/<int:class_id>/<int:teacher_id>/",
        visit_planning.assign_visit,
        name="assign-visit",
    ),
    path("visits/progress/", visit_planning.list_quota_progress, name="quota-progress"),
    path("visits/coverage/", visit_planning.show_coverage, name="coverage"),
    path("visits/quotas/", visit_planning.list_quotas, name="quotas"),
    path("visits/quotas/new/", visit_planning.edit_quota, name="new-quota"),
    path("visits/quotas/<int:pk>/", visit_planning.edit_quota, name="quota"),
    path("visits/quotas/<int:pk>/people/", visit_planning.edit_quota_members, name="quota-members"),
    path("visits/quotas/<int:pk>/delete/", visit_planning.delete_quota, name="delete-quota"),
    path("effects/", effects.list_effects, name="effects"),
    path("effects/<int:pk>/", effects.show_effect, name="effect"),
]
