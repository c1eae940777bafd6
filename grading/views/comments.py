"""Reviewing students' comments, releasing them, and counting their topics."""

from collections import Counter

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_tables2 import Column

from core.campus.models import MANAGER_ROLES, College, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from core.ui.tables import NumberColumn, render_tables
from evaluation.models import Comment, Round
from evaluation.models.comments import IS_HELD, IS_OFFICE_ONLY
from evaluation.queries.word_lists import get_topic_labels
from evaluation.services.comment_screening import needs_screening
from grading import permissions, tasks
from grading.filters import CommentFilterSet
from grading.forms.actions import CommentReleaseForm
from grading.forms.comments import CommentReviewForm
from grading.models import ResultVersion
from grading.queries import comment_topics
from grading.queries.comments import (
    compute_list_fingerprint,
    fold_comments,
    get_comment_summary,
    get_flagged_comments,
    get_reviewable_comments,
    list_folded_ids,
    summarize_unreleased,
)
from grading.services import comments as services
from grading.tables import CommentTable, CommentTopicTable
from grading.views.shortcuts import build_tab_context, get_round_or_404

_COUNTED_PAGES = 49
_MAX_SUMMARY_COUNT = 2000  # counting 60,000 held comments takes 0.12 s


@require_role(*MANAGER_ROLES)
def list_comments(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_404(pk)
    form = CommentReleaseForm(request.POST or None)
    if form.is_valid():
        success = _("Teachers can read the comments with their published results.")
        with report_outcome(request, success):
            services.release_comments(round_, request.user, form.cleaned_data["fingerprint"])
        return redirect("grading:comments", pk)
    # A release ignores the filters, so only the unfiltered first page offers it.
    unreleased_count = None
    if not any(request.GET.values()):
        unreleased_count, form.initial["fingerprint"] = summarize_unreleased(round_, request.user)
    list_fingerprint = compute_list_fingerprint(round_)
    filterset, comments = _filter_comments(request, round_)
    # Counting 100,000 folded comments takes 0.15 s, so only the next pages are counted.
    page = request.GET.get("page", "")
    page_number = int(page) if page.isdecimal() and len(page) < 9 else 1
    count_limit = (page_number + _COUNTED_PAGES) * CommentTable.per_page
    row_ids = list_folded_ids(comments, count_limit + 1)
    table = CommentTable(
        fold_comments(round_, comments),
        round_=round_,
        row_ids=row_ids[:count_limit],
        title=_("Comments"),
        filterset=filterset,
    )
    table.has_more_rows = len(row_ids) > count_limit
    context = build_tab_context(
        round_,
        "comments",
        table.title,
        table=table,
        form=form,
        unreleased_count=unreleased_count,
        list_fingerprint=list_fingerprint,
        summary=get_comment_summary(round_, request.user, _MAX_SUMMARY_COUNT),
        max_summary_count=_MAX_SUMMARY_COUNT,
        job=tasks.screen_comments.get_jobs(round_id=pk).first() if needs_screening(pk) else None,
    )
    return render_tables(request, "grading/comments/review.html", context)


@require_POST
@require_role(*MANAGER_ROLES)
def review_comments(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    """Apply one action to the selected rows, or to all that the query string's filters match."""
    round_ = get_round_or_404(pk)
    form = CommentReviewForm(request.POST)
    if not (
        form.is_valid() and (form.cleaned_data["selected"] or form.cleaned_data["all_matching"])
    ):
        messages.error(request, _("Select at least one comment."))
        return _redirect_to_list(request, pk)
    action = services.ReviewAction(form.cleaned_data["action"])
    with report_outcome(request):
        if seen_fingerprint := form.cleaned_data["all_matching"]:
            filterset, comments = _filter_comments(request, round_)
            if action == services.ReviewAction.ALLOW and not filterset.selects_withheld:
                comments = comments.filter(~IS_HELD, hidden=False)
            if compute_list_fingerprint(round_) != seen_fingerprint:
                raise services.build_stale_page_error()
        else:
            comments = Comment.objects.filter(pk__in=form.cleaned_data["selected"])
        if not (count := services.review_comments(round_, comments, action, request.user)):
            raise services.build_stale_page_error()
        messages.success(request, _("Comments updated: %(count)s.") % {"count": count})
    return _redirect_to_list(request, pk)


@require_POST
@require_role(*MANAGER_ROLES)
def hide_comment(request: AuthenticatedRequest, pk: int, comment: int) -> HttpResponse:
    round_ = get_round_or_404(pk)
    # An upload may have replaced the row with a copy since the page was rendered.
    scope = permissions.get_teacher_scope(round_, request.user, "ratings__teacher")
    selected = get_object_or_404(Comment.objects.filter_round(round_).filter(scope), pk=comment)
    services.set_comment_hidden(round_, selected, request.user, hidden="hide" in request.POST)
    return _redirect_to_list(request, pk)


@require_role(*MANAGER_ROLES)
def show_topics(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_404(pk)
    groupings = {"college": _("College"), "course": _("Course"), "teacher": _("Teacher")}
    grouping = request.GET["by"] if request.GET.get("by") in groupings else "college"
    version = round_.result_versions.first()
    labels = get_topic_labels().values()
    rows = [
        {"name": name} | {f"topic{index}": counts[label] for index, label in enumerate(labels)}
        for name, counts in (_count_topics(version, grouping, request.user) if version else [])
    ]
    table = CommentTopicTable(
        sorted(rows, key=lambda row: row["name"]),
        title=_("Comment topics"),
        extra_columns=[
            ("name", Column(groupings[grouping])),
            *((f"topic{index}", NumberColumn(label)) for index, label in enumerate(labels)),
        ],
    )
    context = build_tab_context(
        round_, "comments", table.title, table=table, groupings=groupings, grouping=grouping
    )
    return render_tables(request, "grading/comments/topics.html", context)


def _count_topics(
    version: ResultVersion, grouping: str, user: User
) -> list[tuple[str, Counter[str]]]:
    if grouping == "course":
        return list(comment_topics.count_topics_by_course(version, user).items())
    if grouping == "teacher":
        by_teacher = comment_topics.count_topics_by_teacher(version, user)
        teachers = User.objects.filter(pk__in=by_teacher).values_list("pk", "username", "name")
        return [(f"{number} {name}".strip(), by_teacher[pk]) for pk, number, name in teachers]
    names = dict(College.objects.values_list("pk", "name"))
    by_college = comment_topics.count_topics_by_college(version, user)
    return [(names[pk] if pk else "—", counts) for pk, counts in by_college.items()]


def _filter_comments(
    request: AuthenticatedRequest, round_: Round
) -> tuple[CommentFilterSet, QuerySet[Comment]]:
    if request.GET.get("status") == "held":  # the index of flags finds these without a scan
        comments = get_flagged_comments(round_, request.user).exclude(IS_OFFICE_ONLY)
    else:
        comments = get_reviewable_comments(round_, request.user)
    comments = CommentTable.apply_search(request, comments)
    filterset = CommentFilterSet(request.GET, comments, user=request.user, round_=round_)
    return filterset, filterset.qs


def _redirect_to_list(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    return redirect(reverse("grading:comments", args=[pk], query=request.GET))
