"""`xuejian grade`: grades the teachers in a ratings file, without a database."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.i18n import N_
from core.spreadsheets import ParseOptions
from evaluation.calculation import builtin_schemes, tree
from evaluation.calculation.rating_sets import RatingSet, build_rating_set
from evaluation.calculation.sources import STUDENT, describe_source, normalize_source
from evaluation.calculation.teacher_directory import TeacherDirectory
from evaluation.calculation.tree import IndicatorNode
from evaluation.parsers.ratings import ParsedRatings, read_ratings
from evaluation.parsers.schemes import Indicator, read_scheme
from evaluation.parsers.source_scores import read_source
from grading.calculation import round_scores, rule_file
from grading.calculation.grades import describe_rule_grade
from grading.calculation.rule import Rule
from grading.calculation.teacher_results import ReviewFlag, TeacherResult, compute_results
from grading.exporters import result_table
from xuejian import progress, terminal

_MAX_LISTED_NAMES = 20


def run(options: Namespace) -> None:
    rule = _load_rule(options)
    _check_source_names(options, rule)
    scheme = _load_scheme(options.scheme or builtin_schemes.DEFAULT_SCHEME)
    ratings = _read_student_ratings(options, scheme)
    directory = TeacherDirectory(ratings.classes)
    rating_sets = [build_rating_set(ratings, scheme)]
    rating_sets += [
        _read_source_file(normalize_source(name), Path(path), scheme, directory, options)
        for name, path in options.source
    ]
    scoring_input = round_scores.ScoringInput(rating_sets, directory.get_college_ids())
    scores = round_scores.compute_scores(scoring_input, rule)
    results = compute_results(scores, scoring_input, rule)
    _print_unused_settings(rule, rating_sets)
    _print_result_notes(results)
    rows = [
        result_table.build_row(*directory.identities[result.teacher], result) for result in results
    ]
    about = [("file", options.file.name), ("trim", f"{rule.trim:g}")]
    about += [("rule", options.rule.name)] if options.rule else []
    about += [(f"source {name}", Path(path).name) for name, path in options.source]
    about += [
        (" / ".join(indicator.path), f"{indicator.weight:.6f}") for indicator in scheme.indicators
    ]
    terminal.write_table(
        options.output, "results", result_table.HEADERS, result_table.sort_rows(rows), about
    )


def read_indicators(path: str) -> list[Indicator]:
    scheme = read_scheme(terminal.read_workbook(Path(path)), ParseOptions())
    terminal.print_messages(*scheme.report.notes)
    return scheme.indicators


def _load_scheme(name: str) -> IndicatorNode:
    return builtin_schemes.SCHEMES.get(name) or tree.build_tree(read_indicators(name))


def _load_rule(options: Namespace) -> Rule:
    rule = Rule()
    if options.rule:
        rule = rule_file.parse_rule(terminal.read_file(options.rule))
    if rule.method == "network":
        text = N_("The rule's method is a trained network, which only the site has.")
        raise terminal.build_input_error(text)
    return rule if options.trim is None else replace(rule, trim=options.trim)


def _check_source_names(options: Namespace, rule: Rule) -> None:
    for name, _value in (*options.source, *options.source_scheme, *options.source_scale):
        if normalize_source(name) == STUDENT:
            text = N_("The students' ratings are the first file, not a --source.")
            raise terminal.build_input_error(text)
        if normalize_source(name) not in rule.sources:
            text = N_("The rule gives no weight to “%(name)s”. Add it under [weights] in --rule.")
            raise terminal.build_input_error(text, name=name)


def _read_student_ratings(options: Namespace, scheme: IndicatorNode) -> ParsedRatings:
    with progress.show_progress(progress.READING_LABEL):
        ratings = read_ratings(
            terminal.read_workbook(options.file),
            scheme.indicators,
            ParseOptions(terminal.build_column_roles(options.column), options.sheet),
            scale=options.scale,
            reverse=options.reverse,
        )
    terminal.print_parse_report(ratings.report)
    if ratings.means is not None:
        terminal.print_note(
            N_("The file holds class means, which allow no trimming and no interval.")
        )
    return ratings


def _read_source_file(
    source: str,
    path: Path,
    student_scheme: IndicatorNode,
    directory: TeacherDirectory,
    options: Namespace,
) -> RatingSet:
    """Read a source by its own scheme, or else by the students' or the default one."""
    terminal.print_note(N_("Reading %(path)s."), path=str(path))
    scale = _find_source_option(options.source_scale, source)
    if scheme_name := _find_source_option(options.source_scheme, source):
        schemes, scheme_scale = [_load_scheme(scheme_name)], scale
    else:
        schemes = [student_scheme, _load_scheme(builtin_schemes.DEFAULT_SCHEME)]
        scheme_scale = scale or options.scale
    ratings, index = read_source(
        terminal.read_workbook(path),
        [scheme.indicators for scheme in schemes],
        ParseOptions(),
        scale=scheme_scale,
        full_marks=scale,
    )
    terminal.print_parse_report(ratings.report)
    text = N_(
        "Teachers whose name differs from an earlier file's: %(count)s, such as %(names)s. "
        "They were matched by staff number, so check those numbers."
    )
    _print_examples(text, directory.find_name_conflicts(ratings.classes))
    known = set(directory.identities)
    ratings = replace(ratings, classes=directory.match_rows(ratings.classes))
    text = N_("Teachers who are not in the students' ratings: %(count)s, such as %(names)s.")
    _print_examples(text, sorted(directory.identities.keys() - known))
    scheme = builtin_schemes.TOTAL_SCHEME if index is None else schemes[index]
    return build_rating_set(ratings, scheme, source)


def _find_source_option[T](pairs: Sequence[tuple[str, T]], source: str) -> T | None:
    return {normalize_source(name): value for name, value in pairs}.get(source)


def _print_unused_settings(rule: Rule, rating_sets: Sequence[RatingSet]) -> None:
    for source in rule.sources:
        if all(rating_set.source != source for rating_set in rating_sets):
            text = N_("No --source gives “%(name)s”, so it is missing for every teacher.")
            terminal.print_note(text, name=describe_source(source))
    types = set(rating_sets[0].course_types.values())
    text = N_("Course types in the rule that no class has: %(count)s, such as %(names)s.")
    _print_examples(text, [name for name in rule.course_types if name not in types])
    classes = {
        (key.course, name) for key in rating_sets[0].classes for name in (key.class_name, "")
    }
    text = N_("Classes in the rule that the ratings lack: %(count)s, such as %(names)s.")
    _print_examples(text, [" ".join(key) for key in rule.uncounted_classes if key not in classes])


def _print_result_notes(results: Sequence[TeacherResult]) -> None:
    tied = [result for result in results if ReviewFlag.TIE in result.flags]
    for grade in dict.fromkeys(result.grade for result in tied):
        text = N_(
            "A tie crosses the share limit of %(grade)s. These teachers all get the better grade, "
            "which exceeds the limit: %(names)s."
        )
        names = tuple(result.teacher for result in tied if result.grade == grade)
        terminal.print_note(text, grade=describe_rule_grade(grade), names=names)
    text = N_("Teachers who lack a source: %(count)s, such as %(names)s.")
    _print_examples(
        text, [result.teacher for result in results if ReviewFlag.SOURCE_MISSING in result.flags]
    )


def _print_examples(text: str, names: Sequence[str]) -> None:
    if names:
        terminal.print_note(text, count=len(names), names=tuple(names[:_MAX_LISTED_NAMES]))
