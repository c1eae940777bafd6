from django.urls import path

from grading.views import (
    allegations,
    analysis,
    appeals,
    certificates,
    comments,
    decisions,
    latest,
    publication,
    reports,
    results,
    rounds,
    rules,
    sensitivity,
    word_lists,
)

app_name = "grading"
urlpatterns = [
    path("rounds/", rounds.list_rounds, name="rounds"),
    path("rounds/new/", rounds.create_round, name="new-round"),
    path("rounds/<int:pk>/", results.show_results, name="results"),
    path("rounds/<int:pk>/versions/", results.list_versions, name="versions"),
    path("rounds/<int:pk>/rule/", rules.edit_rule, name="rule"),
    path("rounds/<int:pk>/review/", publication.send_for_review, name="review"),
    path("rounds/<int:pk>/sign-off/", publication.sign_off_results, name="sign-off"),
    path("rounds/<int:pk>/publish/", publication.publish_results, name="publish"),
    path("rounds/<int:pk>/draft/", publication.request_draft, name="request-draft"),
    path("rounds/<int:pk>/draft/discard/", publication.discard_draft, name="discard-draft"),
    path("rounds/<int:pk>/final/", publication.finalize_results, name="make-final"),
    path("rounds/<int:pk>/decisions/", decisions.list_decisions, name="decisions"),
    path(
        "rounds/<int:pk>/teachers/<int:teacher>/decide/", decisions.create_decision, name="decide"
    ),
    path("rounds/decisions/<int:pk>/", decisions.resolve_decision, name="resolve-decision"),
    path("rounds/<int:pk>/comments/", comments.list_comments, name="comments"),
    path("rounds/<int:pk>/comments/<int:comment>/", comments.hide_comment, name="hide-comment"),
    path("rounds/<int:pk>/comments/review/", comments.review_comments, name="review-comments"),
    path("rounds/<int:pk>/comments/topics/", comments.show_topics, name="comment-topics"),
    path("rounds/<int:pk>/allegations/", allegations.list_allegations, name="allegations"),
    path(
        "rounds/<int:pk>/allegations/<int:comment>/", allegations.show_allegation, name="allegation"
    ),
    path(
        "comments/",
        latest.redirect_to_latest_round,
        {"view_name": "grading:comments"},
        name="latest-comments",
    ),
    path(
        "appeals/",
        latest.redirect_to_latest_round,
        {"view_name": "grading:appeals", "is_published": True},
        name="latest-appeals",
    ),
    path("comments/words/", word_lists.list_word_lists, name="word-lists"),
    path("comments/words/<str:key>/", word_lists.edit_word_list, name="word-list"),
    path("comments/new-topic/", word_lists.create_topic, name="new-topic"),
    path("rounds/<int:pk>/appeals/", appeals.list_appeals, name="appeals"),
    path("rounds/<int:pk>/appeals/new/", appeals.create_appeal, name="new-appeal"),
    path("rounds/appeals/<int:pk>/", appeals.show_appeal, name="appeal"),
    path("rounds/<int:pk>/teachers/<int:teacher>/", reports.show_report, name="report"),
    path("rounds/<int:pk>/reports/", reports.print_reports, name="printout"),
    path("years/", rounds.show_yearly_results, name="years"),
    path(
        "analysis/",
        latest.redirect_to_latest_round,
        {"view_name": "grading:analysis"},
        name="latest-analysis",
    ),
    path("rounds/<int:pk>/analysis/", analysis.compare_groups, name="analysis"),
    path(
        "rounds/<int:pk>/analysis/by/<slug:section>/",
        analysis.compare_groups,
        name="analysis-groups",
    ),
    path(
        "rounds/<int:pk>/analysis/indicators/", analysis.list_indicators, name="analysis-indicators"
    ),
    path("rounds/<int:pk>/analysis/sources/", analysis.list_sources, name="analysis-sources"),
    path("rounds/<int:pk>/analysis/sources/bands/", analysis.edit_score_bands, name="score-bands"),
    path("rounds/<int:pk>/analysis/classes/", analysis.download_classes, name="analysis-classes"),
    path("rounds/<int:pk>/analysis/weights/", sensitivity.show_sensitivity, name="sensitivity"),
    path("certificates/", certificates.list_certificates, name="certificates"),
    path("certificates/new/", certificates.issue_certificates, name="issue-certificates"),
    path("certificates/print/", certificates.print_certificates, name="print-certificates"),
    path("certificates/<slug:serial>/", certificates.show_certificate, name="certificate"),
    path("my-results/", reports.show_own_report, name="own"),
]
