"""The table schema of a ratings file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, column_specs, normalization
from core.spreadsheets.column_specs import ColumnSpec, ColumnType, TableSchema, define_column
from core.spreadsheets.header_matching import HeaderMatcher
from core.spreadsheets.terms import TERM_SPECS
from evaluation.parsers.schemes import Indicator

_TEACHER_ROLES = ("teacher_id", "teacher_name")
_ROW_PER_ANSWER = (_TEACHER_ROLES, ("indicator",), ("answer",))
_BRANCHED_ROLES = {*_TEACHER_ROLES, "course", "course_name", "class"}
# Export tools make a repeated header unique, as in 任课教师.1, Instructor_2 or Instructor...5.
_REPEAT_SUFFIX = re.compile(r"(?<=[^\d._ ])[._ ]{0,3}\d{1,3}$")
_TEACHER_QUESTION = re.compile(
    r"(?:.{1,12}(?:学院|系|教研室)的?|[您你]?(?:本次)?所?要?评价的)(?:任课|授课)?(?:教师|老师)(?:姓名|是)?"
    r"|(?:q[\d.]+[a-z]?)?(?:please)?(?:select|choose|whois|whowas)(?:your|the)"
    r"(?:instructor|teacher|lecturer)"
)

TEACHER_COLLEGE = define_column(
    "teacher_college",
    N_("Teacher's college"),
    ColumnType.LABEL,
    "教师学院 教师所在学院 教师所属学院 教师院系 教师所在院系 教师单位 教师所在单位 "
    "教师所属单位 教师部门 TeacherCollege TeacherDepartment",
)
_OBSERVED_TEACHER = ("被听课教师", "被听课人", "被评价教师", "被评价人", "被评人")
OBSERVED_TEACHER_SPECS = (
    replace(
        column_specs.TEACHER_ID,
        names=(*column_specs.TEACHER_ID.names, *(f"{name}工号" for name in _OBSERVED_TEACHER)),
    ),
    replace(
        column_specs.TEACHER_NAME,
        names=(
            *column_specs.TEACHER_NAME.names,
            *(name + suffix for name in _OBSERVED_TEACHER for suffix in ("", "姓名")),
        ),
        fallbacks=("姓名", "Name"),
    ),
)
_CLASS_SPECS = (
    column_specs.TEACHER_ID,
    column_specs.TEACHER_NAME,
    column_specs.COURSE,
    column_specs.COURSE_NAME,
    replace(
        column_specs.CLASS, fallbacks=(*column_specs.CLASS.fallbacks, "班级", "班级名称", "Section")
    ),
    column_specs.COURSE_COLLEGE,
    TEACHER_COLLEGE,
    define_column("course_type", N_("Course type"), ColumnType.LABEL, "课程类型 CourseType"),
    *TERM_SPECS,
    define_column(
        "responses",
        N_("Number of respondents"),
        ColumnType.TEXT,
        "参评人数 参评学生数 参评学生人数 评价人数 评教人数 实评人数 已评人数 参评人次 答卷数 "
        "Responses Respondents ResponseCount",
        "有效问卷数 有效份数 问卷数 问卷份数 份数 样本数 样本量 人数",
    ),
)
_ANSWER_SPECS = (
    define_column(
        "indicator",
        N_("Indicator"),
        ColumnType.TEXT,
        "评价指标 评教指标 指标 指标名称 指标内容 评价项目 评价内容项 题目 Indicator Question",
        "二级指标 评价项 问题 Item",
    ),
    define_column(
        "group",
        N_("Group of indicators"),
        ColumnType.TEXT,
        "一级指标 指标类别 评价维度 维度 Level1",
    ),
    define_column(
        "answer",
        N_("Answer"),
        ColumnType.VALUE,
        "得分 评分 分数 指标得分 评价得分 评价结果 答案 Score Answer Rating",
        "平均分 均分 分值 选项 评价等级 等级 Mean Value Response",
    ),
)
_COMMENT = define_column(
    "comment",
    N_("Comment"),
    ColumnType.TEXT,
    "评语 学生评语 学生建议 建议 意见 意见建议 意见和建议 意见与建议 意见或建议 其他建议 学生意见 "
    "主观评价 文字评价 留言 Comment Comments Suggestion Suggestions Feedback",
)
_RESPONSE_ID = define_column(
    "form_id",
    N_("Response number"),
    ColumnType.TEXT,
    "答卷编号 答卷号 答卷ID 问卷编号 FormID ResponseID",
)
_PRIVATE_SPECS = (
    column_specs.STUDENT_ID,
    column_specs.STUDENT_NAME,
    _RESPONSE_ID,
    replace(_COMMENT, repeatable=True),
)


def get_role_key(indicator: Indicator) -> str:
    return f"indicator:{indicator.key}"


def build_ratings_schema(indicators: Sequence[Indicator], *, by_staff: bool = False) -> TableSchema:
    indicator_specs = [_build_indicator_spec(indicator) for indicator in indicators]
    private = [replace(spec, private=True) for spec in _PRIVATE_SPECS]
    row_per_response = [_TEACHER_ROLES, *((spec.key,) for spec in indicator_specs)]
    shapes = [row_per_response, _ROW_PER_ANSWER]
    specs = {spec.key: spec for spec in (*_CLASS_SPECS, *private)}
    if by_staff:
        # In a list of visits, 姓名 is the teacher's and 人数 is the attendance.
        specs |= {key: replace(specs[key], fallbacks=()) for key in ("student_name", "responses")}
        specs |= {spec.key: spec for spec in OBSERVED_TEACHER_SPECS}
    schema = TableSchema(
        roles=(*specs.values(), *indicator_specs, *_ANSWER_SPECS),
        shapes=shapes if indicator_specs else shapes[::-1],
        private=True,
    )
    return replace(schema, guess_role=partial(_guess_branch_role, HeaderMatcher(schema)))


def _guess_branch_role(matcher: HeaderMatcher, path: normalization.HeaderPath) -> str:
    """Return the role of a question that a survey repeats in each branch, or IGNORE."""
    path = (*path[:-1], _REPEAT_SUFFIX.sub("", path[-1]))
    specs, is_fallback = matcher.match_path(path)
    if len(specs) == 1 and (
        specs[0].is_question or (specs[0].key in _BRANCHED_ROLES and not is_fallback)
    ):
        return specs[0].key
    names = normalization.list_name_variants(path)
    return "teacher_name" if any(map(_TEACHER_QUESTION.fullmatch, names)) else IGNORE


def _build_indicator_spec(indicator: Indicator) -> ColumnSpec:
    """Return a spec that matches the indicator's name, alone or after its groups' names."""
    paths = [path for path in (indicator.path, indicator.english_path) if path]
    qualified_names = ["".join(path[start:]) for path in paths for start in range(len(path))]
    qualified_names += [group + path[-1] for path in paths for group in path[:-2]]
    path = indicator.label_path
    # The indicator's name comes first, because a narrow <select> truncates the label.
    text = N_("%(name)s (in %(groups)s)") if path[:-1] else N_("Indicator: %(name)s")
    label = TranslatableText(text, {"name": path[-1], "groups": " / ".join(path[:-1])})
    return ColumnSpec(
        get_role_key(indicator),
        label,
        ColumnType.VALUE,
        qualified_names,
        normalization.list_name_variants(indicator.path),
        is_question=True,
    )
