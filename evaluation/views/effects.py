"""The teaching effect of classes."""

from typing import Any

from django.db.models import OuterRef, Subquery
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, TeachingClass
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.downloads import build_xlsx_response
from core.ui.tables import render_tables
from evaluation.models import ClassEffect
from evaluation.tables import ClassEffectTable
from numerics import markov

_require_viewer = require_role(*MANAGER_ROLES, Role.TEACHER)
_LEVEL_LABELS = (
    f"≥ {markov.LEVEL_THRESHOLDS[0]}",
    *(f"{threshold}–{threshold + 9}" for threshold in markov.LEVEL_THRESHOLDS[1:]),
    f"< {markov.LEVEL_THRESHOLDS[-1]}",
)


def _get_explanation() -> str:
    return _(
        "The teaching effect is the mark at which a class would settle if its students kept "
        "moving as they did from an earlier test to a later one. It never enters a grade."
    )


@_require_viewer
def list_effects(request: AuthenticatedRequest) -> HttpResponseBase:
    """List the user's classes and those with an effect. A search covers all visible classes."""
    classes = TeachingClass.objects.visible_to(request.user)
    if not (search_text := request.GET.get("q", "").strip()):
        with_effect = ClassEffect.objects.values("teaching_class")
        taught = TeachingClass.teachers.through.objects.filter(user=request.user)
        classes = classes.filter(
            pk__in=with_effect.order_by().union(taught.values("teachingclass"))
        )
    newest = ClassEffect.objects.filter(teaching_class=OuterRef("pk")).order_by("-pk")[:1]
    classes = (
        classes.select_related("term", "course")
        .prefetch_related("teachers")
        .annotate(effect=Subquery(newest.values("score")))
    )
    table = ClassEffectTable(
        ClassEffectTable.apply_search(request, classes), title=_("Teaching effect")
    )
    context = {
        "title": _("Teaching effect"),
        "lead": _get_explanation(),
        "table": table,
        "has_unlisted_classes": request.user.has_role(*MANAGER_ROLES) and not search_text,
    }
    return render_tables(request, "evaluation/effects.html", context)


@_require_viewer
def show_effect(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    teaching_class = get_object_or_404(TeachingClass.objects.visible_to(request.user), pk=pk)
    title, effect = f"{teaching_class.term} {teaching_class}", teaching_class.effects.last()
    if effect and "download" in request.GET:
        rows = [
            [label, *row]
            for label, row in zip(_LEVEL_LABELS, effect.transition_counts, strict=True)
        ]
        about = [(_("Effect score"), f"{effect.score:.2f}"), (_("About"), _get_explanation())]
        return build_xlsx_response(
            title, [f"{effect.earlier} → {effect.later}", *_LEVEL_LABELS], rows, about
        )
    context = {
        "title": title,
        "lead": _get_explanation(),
        "back": (_("Teaching effect"), reverse("evaluation:effects")),
        "teaching_class": teaching_class,
    }
    return render(
        request,
        "evaluation/effect.html",
        context | (_build_effect_context(effect) if effect else {}),
    )


def _build_effect_context(effect: ClassEffect) -> dict[str, Any]:
    transitions = effect.transition_counts
    return {
        "effect": effect,
        "level_labels": _LEVEL_LABELS,
        "points": markov.LEVEL_POINTS,
        "transition_rows": list(zip(_LEVEL_LABELS, transitions, strict=True)),
        "student_count": sum(map(sum, transitions)),
        "improved_count": sum(sum(row[:level]) for level, row in enumerate(transitions)),
        "declined_count": sum(sum(row[level + 1 :]) for level, row in enumerate(transitions)),
        "formula": " + ".join(
            f"{points}\u00a0×\u00a0{probability:.2%}"
            for points, probability in zip(
                markov.LEVEL_POINTS, effect.stationary_distribution, strict=True
            )
        ),
    }
