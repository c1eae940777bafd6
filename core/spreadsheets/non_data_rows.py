"""Pipeline stage: separates data rows from totals, statistics, notes and signatures."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import cells
from core.spreadsheets.book import UNCALCULATED_FORMULA, BoolArray
from core.spreadsheets.column_specs import ColumnType
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.duplicate_columns import combine_duplicate_columns
from core.spreadsheets.normalization import normalize_name, normalize_text
from core.spreadsheets.parse_report import IGNORE
from core.spreadsheets.table import Column, Table
from core.spreadsheets.validation import raise_on_errors

TOTALS = TranslatableText(N_("Totals and statistics"))
REPEATS = TranslatableText(N_("Rows that repeat an earlier one"))
NOTES = TranslatableText(N_("Notes and signatures"))
FILL_IN = TranslatableText(N_("Fill it in, or delete the row."))

_SCOPE = "(?:本|全|总|各)?(?:班级?|学?校|学?院|页|年级|课程|教师|项|体)?"
_TOTAL = re.compile(
    rf".*(?:小计|合计|总计|人数|[格秀]率|分数段|subtotal|grandtotal)|totals?|{_SCOPE}"
    "(?:汇总|总分|平均|平均[分值数]|平均(?:成绩|得分)|均[分值]|最[高低大小][分值]?|标准差|方差|中位数)"
)
_SUBTOTAL = re.compile(r"(\w+)(?:小计|合计|总计)")
_GROUP_NAME = re.compile(rf"{_SCOPE}|.*(?:[班院系组级页期类]|课程?|教师|学生|以上)")
_NAME_LIKE_SUBTOTAL = re.compile("[^男女]小计")
# These can also be a name or a grade, so they apply only in a row that has no id.
_STATISTIC = re.compile(
    r".*(?:汇总|平均[分值]|均[分值]|[好勤评交分意过成]率|占比|比例|百分比|分以[上下])"
    r"|统计|全校|全院|全班|全部|全体|总体|整体|计数|求和|权重|\d+\.\d+分"
    r"|(?:class|overall|course)?(?:average|mean|total)s?|avg|sum|overall|max(?:imum)?|min(?:imum)?"
    r"|median|highest|lowest|passrate|weights?|stdev|sd"
    r"|.*(?:[总份个条卷交考到阅改]数|记录数|学生数|数量|人次)|[应实已][交到考评]"
    r"|(?:numberof|countof|total)[a-z]+|(?:student|response|submission|record|row)s?count|count"
    r"|(?:not)?(?:submitted|graded)|submissions|responses|students"
)
# These can also be a student's status, so they apply only after a part's last record.
_COUNT_LABEL = re.compile(
    r"[应实已未缺迟](?:提?交|到|考|评|批[改阅]?|阅|完成|参加)|(?:合计|总计|共计?)\d+[人份条名]"
    r"|n|noof[a-z]+|missing|absent|late"
)
_FULL_MARKS_LABELS = cells.split_words(
    "满分 满分值 分值 总分值 pointspossible fullmark fullmarks maxpoints"
)
_NOTE = re.compile(
    r"^(?:说明|备注|注|注意|附注|制表人?|填表人?|审核人?|负责人|经办人|录入人?|数据来源|notes?|source"
    r"|(?:制表|填表|打印|导出|统计)?(?:日期|时间)) ?\d?[:.、]|^(?:制表|填表|审核|经办|录入)人$"
    r"|^(?:制表|填表|打印|导出)(?:日期|时间)$|^页码|^\d{1,3} ?/ ?\d{1,3}$|^- ?\d{1,3} ?-$"
    r"|:$|签字|签名|盖章|以下空白"
    r"|^第 ?\d+ ?页|^共计? ?\d+ ?[页人条份名]|^page \d|^(?:generated|exported|printed|signed) "
    r"|^(?:总数|[应实已未缺][交到考评])\D{0,4}\d+ ?[份人]?(?:$|[ ,;])"
)
_ID = re.compile(r"(?!.*[a-z]{2} )(?=.*[A-Za-z\d])[^:。]{1,40}")
_CHINESE_CHARACTER = re.compile("[一-鿿]")
_DITTO_MARKS = cells.split_words('同上 同前 〃 ″ " “ ” ditto Ditto')
_MAX_NAME_LENGTH = 40
_MAX_LISTED_TOTALS = 20


def drop_non_data_rows(table: Table, has_data: BoolArray) -> Table:
    """Return the rows that are about a person or a class, with their columns resolved.

    `has_data` is the mask of rows that hold values. Such a row with no valid key is an error.
    """
    keys, labels = table.get_columns(*table.parts[0].shape[0]), get_label_columns(table)
    names = [column for column in keys if column in table.get_columns_of_type(ColumnType.NAME)]
    ids = [column for column in keys if column not in names]
    has_id = _find_rows_with_id(table, ids)
    has_key = has_id
    if names:
        # Words in the id column indicate shifted cells, whatever the name column holds.
        has_key = has_id | (table.match_rows(names, _is_name) & ~table.match_rows(ids, _is_name))
    totals = table.match_rows(labels, is_total)
    totals &= ~_find_false_totals(table, ids, totals)
    totals |= _find_statistics(table, keys, ~has_id)
    notes = table.match_rows(keys, is_note)
    notes |= table.match_rows(labels, is_note) & ~(has_key & has_data)
    is_single_cell = _find_single_cell_rows(table)
    notes |= ~has_key & (~has_data | is_single_cell)
    is_heading = table.match_rows(ids, _CHINESE_CHARACTER.search)
    if 2 * is_heading.sum() < len(table):
        notes |= is_heading & is_single_cell  # such as 计算机2401班 above its students
    totals |= _find_count_footers(table, keys, has_key & ~totals & ~notes)
    is_footer = _find_footer_rows(table, has_key & ~totals & ~notes, totals | notes)
    if is_footer.any():
        notes |= is_footer & ~table.match_rows(table.get_columns_of_type(ColumnType.ID), is_id)
    table = table.with_diagnostics(
        [
            _make_missing_key_errors(table, keys[0], ~has_key & ~totals & ~notes),
            *_note_uncertain_totals(table, totals & has_data),
        ]
    )
    is_kept = has_key | totals | notes
    return resolve_data_rows(table.drop_rows(~is_kept, None), totals[is_kept], notes[is_kept])


def resolve_data_rows(table: Table, totals: BoolArray, notes: BoolArray) -> Table:
    """Drop and count the rows in the two masks, and apply the rules for data rows.

    Duplicate columns are combined and ditto marks are replaced. Raise TableError for conflicting
    columns. Formulas that have no value are added to the diagnostics as errors.
    """
    non_data_rows = totals | notes
    table = table.with_diagnostics(
        [SkippedRows(TOTALS, int(totals.sum())), SkippedRows(NOTES, int((notes & ~totals).sum()))]
    )
    table = table.with_diagnostics(list(_check_formulas(table, non_data_rows)))
    return _replace_ditto_marks(combine_duplicate_columns(table.drop_rows(non_data_rows, None)))


def require_rows(table: Table) -> None:
    """Raise TableError if `table` has no rows, with its earlier errors if it has any."""
    if not len(table):
        raise_on_errors(table)
        message = TranslatableText(N_("The table is empty: it has a header but no rows of data."))
        remedy = TranslatableText(N_("Fill in the rows below the header."))
        raise_on_errors(table.with_diagnostics([Problem(message, remedy)]))


def get_label_columns(table: Table) -> list[Column]:
    """Return the columns in which a row is labelled as a total or note. Comments never are."""
    first = table.columns[0]
    spec = table.schema.get_spec(first.role)
    is_comment = spec is not None and spec.repeatable and spec.column_type == ColumnType.TEXT
    labels = table.get_columns_of_type(ColumnType.ID, ColumnType.NAME, ColumnType.LABEL)
    return list(dict.fromkeys(labels if is_comment else [first, *labels]))


def is_total(text: str) -> bool:
    if cells.is_serial_number(text):
        return False
    return bool(_TOTAL.fullmatch(_normalize_label(text))) or states_full_marks(text)


def is_note(text: str) -> bool:
    return not cells.is_serial_number(text) and bool(_NOTE.search(normalize_text(text)))


def states_full_marks(text: str) -> bool:
    return not cells.is_serial_number(text) and _normalize_label(text) in _FULL_MARKS_LABELS


def is_id(text: str) -> bool:
    if cells.is_serial_number(text) or text in _DITTO_MARKS:
        return True
    if cells.parse_month_day(text) or is_total(text) or _is_statistic(text):
        return False
    return bool(_ID.fullmatch(unicodedata.normalize("NFKC", text))) and not cells.is_missing(text)


def _normalize_label(text: str) -> str:
    return normalize_name(re.sub("[(（].*", "", text))


def _is_statistic(text: str) -> bool:
    if cells.is_serial_number(text):
        return False
    return bool(_STATISTIC.fullmatch(_normalize_label(text))) or " 平均" in text


def _is_name(text: str) -> bool:
    if cells.is_serial_number(text):
        return True
    if len(text) > _MAX_NAME_LENGTH or cells.is_missing(text):
        return False
    return ":" not in normalize_text(text)


def _could_be_name(text: str) -> bool:
    """Return True for 王小计 and 概率合计, and False for 一班小计 and 本页合计."""
    subtotal = _SUBTOTAL.fullmatch(normalize_text(text))
    return subtotal is not None and not _GROUP_NAME.fullmatch(subtotal[1])


def _find_rows_with_id(table: Table, ids: Sequence[Column]) -> BoolArray:
    """Return the mask of rows with an id. It needs a digit or a Latin letter if most have one."""
    has_id = table.match_rows(ids, is_id)
    if 2 * has_id.sum() < table.match_rows(ids, _is_name).sum():
        return table.match_rows(ids, lambda text: _is_name(text) and not _is_statistic(text))
    return has_id


def _find_false_totals(table: Table, ids: Sequence[Column], totals: BoolArray) -> BoolArray:
    """Return the mask of records among `totals` whose name only ends like a total.

    A real total has no id, or that of the rows that it sums.
    """
    if not totals.any():
        return totals.copy()
    candidates = totals & ~table.match_rows(
        get_label_columns(table), lambda text: is_total(text) and not _could_be_name(text)
    )
    if not candidates.any():
        return candidates
    if not ids:
        names = table.get_columns_of_type(ColumnType.NAME)
        return candidates & table.match_rows(names, _NAME_LIKE_SUBTOTAL.fullmatch)
    other_ids = set(table.get_columns_of_type(ColumnType.ID)) - set(ids)  # such as a rater's
    has_own_id = table.match_rows(other_ids, is_id)
    for column in ids:
        codes = table.get_codes(column)
        has_own_id |= (codes != 0) & ~np.isin(codes, codes[~totals])
    return candidates & table.match_rows(ids, is_id) & has_own_id


def _find_statistics(table: Table, keys: Sequence[Column], candidates: BoolArray) -> BoolArray:
    """Return the mask of `candidates` that are labelled as a statistic or a count.

    Beside a teacher's name, a label such as 统计 on consecutive rows is the title of a course.
    """
    if not candidates.any():
        return candidates
    statistics = table.match_rows(keys, _is_statistic)
    has_no_key = ~table.match_rows(keys, _is_name)
    values = table.get_columns_of_type(ColumnType.VALUE)
    for column in set(get_label_columns(table)) - set(values):
        changes = np.diff(table.get_codes(column), prepend=-1, append=-1) != 0
        is_isolated = changes[:-1] & changes[1:]
        statistics |= table.match_rows([column], _is_statistic) & (has_no_key | is_isolated)
    return statistics & candidates


def _find_single_cell_rows(table: Table) -> BoolArray:
    """Return the mask of rows in which only the first column is filled."""
    mask = np.ones(len(table), bool)
    for column in table.columns[1:]:
        mask &= table.get_codes(column) == 0
    return mask


def _find_count_footers(table: Table, keys: Sequence[Column], records: BoolArray) -> BoolArray:
    """Return the mask of trailing rows such as 已提交 or 总数, whose key may be the count."""

    def is_count_label(text: str) -> bool:
        if cells.is_serial_number(text):
            return False
        return _is_statistic(text) or bool(_COUNT_LABEL.fullmatch(_normalize_label(text)))

    def is_real_key(text: str) -> bool:
        if text.isdecimal():
            return text.startswith("0") or len(text) > len(str(len(table)))
        return bool(text) and not is_count_label(text)

    candidates = ~table.match_rows(keys, is_real_key)
    is_count = np.zeros(len(table), bool)
    for column in get_label_columns(table) if candidates.any() else ():
        texts = table.get_texts(column)
        is_unique = np.bincount(texts.index)[texts.index] <= len(table.parts)
        is_count |= candidates & is_unique & texts.match_rows(is_count_label)
    return is_count & _find_footer_rows(table, records & ~is_count, is_count)


def _find_footer_rows(table: Table, records: BoolArray, skipped: BoolArray) -> BoolArray:
    """Return the mask of rows from the first skipped row after each part's last record."""
    mask = np.zeros(len(table), bool)
    starts = np.searchsorted(table.part_indexes, np.arange(len(table.parts) + 1)).tolist()
    for start, end in pairwise(starts):
        if records[start:end].any():
            footer_start = start + int(np.flatnonzero(records[start:end])[-1]) + 1
            mask[footer_start:end] = np.logical_or.accumulate(skipped[footer_start:end])
    return mask


def _make_missing_key_errors(table: Table, key: Column, rows: BoolArray) -> Diagnostic:
    label = next(spec.label for spec in table.schema.roles if spec.key == key.role)
    message = TranslatableText(N_("This row has data but no valid “%(role)s”."), {"role": label})
    return table.make_cell_errors(np.flatnonzero(rows), key, message, FILL_IN)


def _note_uncertain_totals(table: Table, totals: BoolArray) -> Iterator[TranslatableText]:
    """Yield a note that lists the rows skipped for a label that a record could also have."""
    if not totals.any():
        return
    descriptions: dict[str, str] = {}
    for column in table.get_columns_of_type(ColumnType.NAME, ColumnType.LABEL):
        texts = table.get_texts(column)
        known_names = set(map(normalize_text, texts.values))
        for row in np.flatnonzero(totals & texts.match_rows(_is_uncertain_total)).tolist():
            if normalize_text(texts[row])[:-2] not in known_names:  # 示例甲小计 sums 示例甲
                cell = "!".join(filter(None, table.locate_cell(row, column)))
                descriptions.setdefault(texts[row], f"{cell} {table.quote_cell(row, column)}")
    if descriptions:
        text = N_(
            "Skipped as totals: %(rows)s. If one is a person or a course, give it an ID of its own."
        )
        yield TranslatableText(text, {"rows": tuple(descriptions.values())[:_MAX_LISTED_TOTALS]})


def _is_uncertain_total(text: str) -> bool:
    return _could_be_name(text) if is_total(text) else _is_statistic(text)


def _check_formulas(table: Table, non_data_rows: BoolArray) -> Iterator[Diagnostic]:
    """Yield errors for formulas with no value that are read: in headers, data and full marks."""
    values = table.get_columns_of_type(ColumnType.VALUE)
    for column in (column for column in table.columns if column.role != IGNORE):
        if UNCALCULATED_FORMULA in column.path:
            yield table.make_header_problem(column, *cells.UNCALCULATED_FORMULA_ERROR)
        # Elsewhere, text that starts with "=" may be a comment.
        is_formula = cells.is_formula if column in values else UNCALCULATED_FORMULA.__eq__
        if any(map(is_formula, table.get_texts(column).values)):
            is_read = ~non_data_rows | table.match_rows(get_label_columns(table), states_full_marks)
            rows = np.flatnonzero(table.match_rows([column], is_formula) & is_read)
            if len(rows):
                yield table.make_cell_errors(rows, column, *cells.UNCALCULATED_FORMULA_ERROR)


def _replace_ditto_marks(table: Table) -> Table:
    """Return `table` with each 同上 or 〃 replaced by the nearest value above it."""
    message = TranslatableText(N_("This cell says “the same as above”, but nothing is above it."))
    specs = (spec for spec in table.schema.roles if spec.column_type != ColumnType.VALUE)
    for column in table.get_columns(*(spec.key for spec in specs if not spec.repeatable)):
        is_ditto = table.match_rows([column], _DITTO_MARKS.__contains__)
        if is_ditto.any():
            source_rows = np.maximum.accumulate(np.where(is_ditto, 0, np.arange(len(table))))
            table = table.replace_codes(column, table.get_codes(column)[source_rows])
            unresolved = np.flatnonzero(is_ditto[source_rows])
            table = table.with_diagnostics([table.make_cell_errors(unresolved, column, message)])
    return table
