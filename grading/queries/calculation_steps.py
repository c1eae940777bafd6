"""The "How this was computed" section of a report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from core.i18n import join_list, join_sentences
from evaluation.calculation.sources import STUDENT, sort_sources
from evaluation.models import RatingSource
from evaluation.models.labels import get_source_label
from grading.calculation.breakdown import UNIVERSITY
from grading.calculation.grades import EXEMPT, UNGRADED
from grading.calculation.rule import Rule
from grading.calculation.source_weighting import list_recipients
from grading.models import Decision, Result
from grading.models.labels import SHARE_ROUNDING_LABELS, get_grade_label
from grading.queries.comparison import get_group_rank
from numerics.trimming import count_dropped

MIN_RATERS_SHOWN_SEPARATELY = 3  # applies only with `ResultVersion.combines_staff_sources`


class CalculationStep(NamedTuple):
    text: str
    formula: str = ""


def explain_result(
    result: Result, decision: Decision | None, *, combines_staff_sources: bool
) -> Iterator[CalculationStep]:
    """Yield the steps from the teacher's responses to the grade in `result`."""
    rule, breakdown = result.version.rule, result.breakdown
    if classes := breakdown["classes"]:
        yield from _explain_responses(classes, rule)
    if uncounted := [class_ for class_ in classes if not class_.get("counted", True)]:
        text = _("These classes are rated but not counted: %(classes)s.")
        yield CalculationStep(text % {"classes": join_list(map(_format_class, uncounted), _)})
    scored_classes = [
        class_ for class_ in classes if class_["score"] is not None and class_ not in uncounted
    ]
    if scored_classes:
        yield from _explain_trimming(scored_classes, rule)
        if "course_types" not in breakdown:
            yield from _explain_classes(scored_classes, breakdown["weighted_score"], rule)
        yield from _explain_method(rule, breakdown)
    if result.score is not None:
        yield from _explain_sources(result, scored_classes, combines_staff_sources)
        yield from explain_grade(result, rule)
    elif result.computed_grade == UNGRADED and result.grade != EXEMPT and not breakdown["unscored"]:
        lacks_students = rule.requires_students and STUDENT in rule.source_weights
        yield CalculationStep(
            _("No counted class has a score from students, which the rule requires for a grade.")
            if lacks_students and not scored_classes
            else _("The ratings that came in carry too little of the rule's weight for a grade.")
        )
    if decision:
        yield explain_decision(result, decision)


def _explain_responses(
    classes: Sequence[Mapping[str, Any]], rule: Rule
) -> Iterator[CalculationStep]:
    points = ", ".join(f"{label} = {value:g}" for label, value in sorted(rule.points.items()))
    text = _(
        "Each answer is worth up to 100 points: 4 out of 5 is 80, unless the rule lists other "
        "points. A response's score is the mean of its answers, by the indicators' weights. "
        "A blank is left out."
    )
    yield CalculationStep(text, points)
    if any(class_["score"] is None for class_ in classes):
        text = _("A class with fewer than %(forms)s responses is withheld, and counts for nothing.")
        yield CalculationStep(text % {"forms": rule.min_responses})
        if rule.excludes_low_response_rate:
            text = _("So is one with a response rate under %(share)s.")
            yield CalculationStep(text % {"share": _format_share(rule.min_response_rate)})


def _explain_trimming(
    classes: Sequence[Mapping[str, Any]], rule: Rule
) -> Iterator[CalculationStep]:
    if any(class_["kept"] is None for class_ in classes):
        yield CalculationStep(
            _("Some classes came as means, which allow no trimming, interval or fuzzy grade.")
        )
    if any(class_["kept"] is not None for class_ in classes):
        text = _(
            "In each class, the highest %(share)s and the lowest %(share)s of responses are "
            "dropped, rounding down. The class's score is the mean of the rest."
        )
        yield CalculationStep(text % {"share": _format_share(rule.trim)})


def _explain_classes(
    classes: Sequence[Mapping[str, Any]], score: float, rule: Rule
) -> Iterator[CalculationStep]:
    if len(classes) == 1:
        return
    if rule.weighs_classes:
        text = _("The classes are averaged, each counting by its number of responses.")
        terms = [f"{class_['score']:.4f} × {class_['responses']}" for class_ in classes]
        divisor = sum(class_["responses"] for class_ in classes)
    else:
        text = _("The classes are averaged, all counting alike.")
        terms = [f"{class_['score']:.4f}" for class_ in classes]
        divisor = len(classes)
    yield CalculationStep(text, f"({' + '.join(terms)}) ÷ {divisor} = {score:.4f}")


def _explain_method(rule: Rule, breakdown: Mapping[str, Any]) -> Iterator[CalculationStep]:
    texts = {
        "steady": _(
            "The rule uses the steady score: the fewer the responses, the further that average is "
            "pulled toward the mean of all teachers."
        ),
        "fuzzy": _(
            "The rule uses fuzzy evaluation instead: the shares of answers at each level are "
            "weighted up the scheme, and the level with the greatest share is the grade."
        ),
        "network": _(
            "The rule uses a trained network instead, which reads only the indicator means of "
            "students' responses."
        ),
    }
    if text := texts.get(rule.method):
        scores = {source["source"]: source["score"] for source in breakdown["sources"]}
        score = scores.get(RatingSource.STUDENT)
        formula = "" if score is None else f"{RatingSource.STUDENT.label} {score:.4f}"
        yield CalculationStep(text, formula)
    if breakdown["unscored"]:
        yield CalculationStep(_("That method cannot be applied to this teacher's ratings."))


def _explain_sources(
    result: Result, classes: Sequence[Mapping[str, Any]], combines_staff_sources: bool
) -> Iterator[CalculationStep]:
    rule, sources = result.version.rule, result.breakdown["sources"]
    if not combines_staff_sources:
        yield from _explain_staff_sources(sources, rule)
    if "course_types" in result.breakdown:
        yield from _explain_course_types(result, classes, rule)
    elif rule.sources != [STUDENT]:
        yield from explain_missing_sources(sources, rule.source_weights, rule)
        terms = format_sources(sources, combines_staff_sources=combines_staff_sources)
        yield CalculationStep(_("The sources are weighted."), f"{terms} = {result.score:.2f}")


def _explain_staff_sources(
    sources: Sequence[Mapping[str, Any]], rule: Rule
) -> Iterator[CalculationStep]:
    for source in sources:
        if source["source"] == STUDENT or not source["share"]:
            continue
        trim = rule.source_trims.get(source["source"], 0)
        text = (
            _(
                "Scores from %(source)s: %(count)s. Dropped at each end: %(dropped)s, which is "
                "%(share)s rounded down. The rest are averaged."
            )
            if trim
            else _("Scores from %(source)s, which are averaged: %(count)s.")
        )
        label = get_source_label(source["source"])
        params = {
            "source": label,
            "count": source["raters"],
            "dropped": count_dropped(source["raters"], trim),
            "share": _format_share(trim),
        }
        yield CalculationStep(text % params, f"{label} {source['score']:.4f}")


def _explain_course_types(
    result: Result, classes: Sequence[Mapping[str, Any]], rule: Rule
) -> Iterator[CalculationStep]:
    parts = result.breakdown["course_types"]
    for part in parts:
        name = part["name"] or _("Other course types")
        own = [class_ for class_ in classes if class_.get("course_type", "") == part["name"]]
        sources = [
            {**source, "share": part["shares"].get(source["source"])}
            | ({"score": part["student_score"]} if source["source"] == STUDENT else {})
            for source in result.breakdown["sources"]
        ]
        weights = rule.type_weights.get(part["name"], rule.source_weights)
        steps = [
            *_explain_classes(own, part["weighted_score"], rule),
            *explain_missing_sources(sources, weights, rule),
            CalculationStep(
                _("The sources are weighted."), f"{format_sources(sources)} = {part['score']:.4f}"
            ),
        ]
        if len(parts) == 1 and not part["name"]:  # there is no type for these to be other than
            yield from steps
            continue
        for step in steps:
            text = _("%(type)s: %(step)s") % {"type": name, "step": step.text}
            yield step._replace(text=text)
    if len(parts) > 1:
        key = "responses" if rule.weighs_classes else "classes"
        terms = " + ".join(f"{part['score']:.4f} × {part[key]}" for part in parts)
        yield CalculationStep(
            _("The course types are averaged, each counting by its number of responses.")
            if rule.weighs_classes
            else _("The course types are averaged, each counting by its number of classes."),
            f"({terms}) ÷ {sum(part[key] for part in parts)} = {result.score:.2f}",
        )


def explain_missing_sources(
    sources: Sequence[Mapping[str, Any]], weights: Mapping[str, float], rule: Rule
) -> Iterator[CalculationStep]:
    present = {source["source"] for source in sources if source["share"]}
    omitted = []
    for source in sort_sources(weights.keys() - present):
        recipients = [name for name in list_recipients(source, rule.if_missing) if name in present]
        if not recipients:
            omitted.append(get_source_label(source))
            continue
        text = _("There is no score from %(source)s, so its %(share)s goes to %(target)s.")
        params = {
            "source": get_source_label(source),
            "share": _format_share(weights[source]),
            "target": get_source_label(recipients[0]),
        }
        yield CalculationStep(text % params)
    if omitted:
        text = _(
            "There is no score from: %(sources)s. The other weights are scaled up to make 100%%."
        )
        yield CalculationStep(text % {"sources": join_list(omitted, _)})


def format_sources(
    sources: Sequence[Mapping[str, Any]], *, combines_staff_sources: bool = False
) -> str:
    present = [
        {**source, "label": get_source_label(source["source"])}
        for source in sources
        if source["share"]
    ]
    return " + ".join(
        f"{source['label']} {source['score']:.4f} × {_format_share(source['share'])}"
        for source in (_combine_staff_sources(present) if combines_staff_sources else present)
    )


def _format_class(class_: Mapping[str, Any]) -> str:
    name = f"{class_['course_name']} {class_['class_name']}".strip()
    return f"{name} ({class_['course_type']})".strip() if "course_type" in class_ else name


def _combine_staff_sources(sources: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Replace supervisors and peers with their weighted mean if either has few raters."""
    staff_sources = {RatingSource.SUPERVISOR, RatingSource.PEER}
    staff = [source for source in sources if source["source"] in staff_sources]
    if all(source["raters"] >= MIN_RATERS_SHOWN_SEPARATELY for source in staff):
        return sources
    share = sum(source["share"] for source in staff)
    mean = sum(source["score"] * source["share"] for source in staff) / share
    others = [source for source in sources if source not in staff]
    return [*others, {"label": _("Supervisors and peers"), "score": mean, "share": share}]


def explain_grade(result: Result, rule: Rule) -> Iterator[CalculationStep]:
    formula = f"{result.score:.2f} → {get_grade_label(result.computed_grade)}"
    if result.breakdown["grade_is_given"]:
        text = _("The score, rounded half up to two decimals, serves only for ranking.")
        yield CalculationStep(text, formula)
        return
    lines = (
        f"{get_grade_label(band.name)} ≥ {band.min_score:g}"
        for band in rule.scale.bands
        if band.min_score
    )
    text = _("The score is rounded half up to two decimals, and graded: %(lines)s.")
    text %= {"lines": join_list(lines, _)}
    if not rule.scale.has_limits:
        yield CalculationStep(text, formula)
        return
    yield CalculationStep(text)
    size = _get_group_size(result)
    yield _explain_limits(size, rule)
    # A teacher with no college is ranked in the university, which may not be the limits' group.
    if (group_rank := get_group_rank(result)) and group_rank.size == size:
        formula = f"{_('Rank')} {group_rank.rank} / {size}, {formula}"
    text = _(
        "A teacher takes the best grade whose minimum score they reach and whose limit their "
        "rank does not exceed."
    )
    yield CalculationStep(text, formula)


def _get_group_size(result: Result) -> int:
    """Return the number of teachers with a score in the group that the limits apply to."""
    sizes = {key: int(group["size"]) for key, group in result.version.group_statistics.items()}
    total = sizes.pop(UNIVERSITY)
    if result.version.rule.group == "university":
        return total
    return sizes[str(result.college_id)] if result.college_id else total - sum(sizes.values())


def _explain_limits(group_size: int, rule: Rule) -> CalculationStep:
    text = _(
        "Each share limit covers its grade and all better ones among the graded teachers of the "
        "ranking group. Rounding: %(rounding)s."
    )
    sentences = [text % {"rounding": SHARE_ROUNDING_LABELS[rule.scale.share_rounding]}]
    if rule.scale.allows_one_top_grade:
        sentences.append(_("The limit of the best grade is at least 1."))
    counts = rule.scale.get_max_counts(group_size)
    limits = [
        f"{get_grade_label(band.name)} ≤ {_format_share(band.max_share)} × {group_size} → {count}"
        for band, count in zip(rule.scale.bands, counts, strict=False)
        if band.max_share is not None
    ]
    return CalculationStep(join_sentences(sentences), join_list(limits, _))


def explain_decision(result: Result, decision: Decision) -> CalculationStep:
    if decision.grade == EXEMPT:
        text = _(
            "The office exempted this teacher, who therefore has no score, grade or rank. "
            "Its reason: %(reason)s"
        )
        formula = get_grade_label(EXEMPT)
    else:
        text = _(
            "The office overrode the grade, which changes neither the score nor the rank. "
            "Its reason: %(reason)s"
        )
        formula = f"{get_grade_label(result.computed_grade)} → {get_grade_label(result.grade)}"
    return CalculationStep(text % {"reason": decision.reason}, formula)


def _format_share(share: float) -> str:
    return f"{share * 100:g}%"
