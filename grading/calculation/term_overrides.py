"""How the office's override of a term's grade counts in the year."""

from grading.calculation.grade_scale import GradeScale

SCORE_STEP = 0.01


def clamp_to_grade(score: float, grade: str, scale: GradeScale) -> float:
    """Return the score nearest to `score` that lies within the score lines of `grade`."""
    index = scale.names.index(grade)
    lowest = next((band.min_score for band in scale.bands[index:] if band.min_score), 0)
    better_lines = [band.min_score or 0 for band in scale.bands[:index]]
    next_line = min((line for line in better_lines if line > lowest), default=None)
    highest = 100 if next_line is None else round(next_line - SCORE_STEP, 2)
    return float(min(max(score, lowest), highest))


def count_override(
    score: float | None,
    computed_grade: str,
    grade: str,
    scale: GradeScale,
    *,
    was_tied: bool,
) -> tuple[float | None, bool]:
    """Return the score that counts for a term, and whether the office lowered its grade."""
    if grade == computed_grade or grade not in scale.names:
        return score, False
    if computed_grade in scale.names:
        drop = scale.names.index(grade) - scale.names.index(computed_grade)
    else:
        drop = int(grade == scale.names[-1])
    if drop == 1 and was_tied:  # the decision settled the tie, and is no judgment of the teacher
        return score, False
    return None if score is None else clamp_to_grade(score, grade, scale), drop > 0


def match_year_grade(grade: str, term_scale: GradeScale, year_scale: GradeScale) -> str:
    """Return the year's name for `grade`. The lowest grades match whatever their names."""
    return year_scale.names[-1] if grade == term_scale.names[-1] else year_scale.find_grade(grade)
