"""The demo's regulation for the current round, with the supervisors' and colleges' ratings."""

import numpy as np

from core.jobs.registry import run_jobs_in_foreground
from evaluation.calculation.sources import SUPERVISOR
from evaluation.models import Round
from grading.calculation.presets import PRESETS
from grading.services import rules
from xuejian.demo.sample_files import import_sample_file
from xuejian.demo.sample_tables import build_supervisor_ratings_table
from xuejian.demo.university import TEACHERS


def adopt_sample_regulation(round_: Round) -> None:
    with run_jobs_in_foreground():
        rules.set_rule(round_, PRESETS["student-led"].rule, None)
    totals = np.random.default_rng(0).uniform(4, 5, len(TEACHERS)).round(1).tolist()
    rows = [
        [teacher.number, teacher.name, total]
        for teacher, total in zip(TEACHERS, totals, strict=True)
    ]
    table, term = (["教师工号", "教师姓名", "总分(满分5分)"], rows), round_.term.code
    import_sample_file("ratings", f"college-{term}.csv", table, term=term, source="学院")
    table = build_supervisor_ratings_table(term)
    import_sample_file("ratings", f"visits-{term}.csv", table, term=term, source=SUPERVISOR)
