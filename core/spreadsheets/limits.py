"""Size limits, and the errors for files that cannot be loaded."""

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText

MAX_UPLOAD_BYTES = 200 * 2**20  # a million responses are about 90 MB as CSV
MAX_UNPACKED_BYTES = 2 * 2**30  # and about 700 MB as the XML inside a workbook
MAX_TABLE_ROWS = 1_048_576  # Excel's own limit, and the default of a TableSchema
MAX_ROWS = 2_000_000  # of any file, since a university's transcript in CSV passes Excel's limit
MAX_ROW_WIDTH = 16_384  # Excel's own limit, blank cells included
MAX_COLUMNS = 500  # filled columns; several times the longest questionnaire
MAX_CELLS = 60_000_000  # rows times columns; the workbook parser spends 32 bytes on each
MAX_MEMORY_BYTES = 3 * 10**9  # a million rows of 16 columns need about half of this

_SPLIT_FILE = TranslatableText(N_("Split it into smaller files, for example one per college."))
_DISTANT_CELL = TranslatableText(
    N_(
        "A stray cell far from the table can cause this: press Ctrl+End to find it and delete "
        "it. Otherwise split the file or save it as CSV."
    )
)


def make_file_size_error() -> InputError:
    text = N_("The file is larger than the limit of %(size)s MB.")
    return InputError(
        [Problem(TranslatableText(text, {"size": MAX_UPLOAD_BYTES // 2**20}), _SPLIT_FILE)]
    )


def make_unpacked_size_error() -> InputError:
    text = N_("The workbook is too large: unpacked, it is over the limit of %(size)s GB.")
    return InputError(
        [Problem(TranslatableText(text, {"size": MAX_UNPACKED_BYTES // 2**30}), _SPLIT_FILE)]
    )


def make_row_limit_error(sheet: str, max_rows: int | None = None) -> InputError:
    text = N_("The table has more than the limit of %(rows)s rows.")
    return InputError(
        [Problem(TranslatableText(text, {"rows": f"{max_rows or MAX_ROWS:,}"}), _SPLIT_FILE, sheet)]
    )


def make_column_limit_error(sheet: str) -> InputError:
    text = N_("The table has more than the limit of %(columns)s filled columns.")
    remedy = TranslatableText(N_("Delete the columns that are not needed."))
    return InputError([Problem(TranslatableText(text, {"columns": MAX_COLUMNS}), remedy, sheet)])


def make_row_width_error() -> InputError:
    text = N_("A row has more than the limit of %(columns)s columns, counting blank ones.")
    message = TranslatableText(text, {"columns": f"{MAX_ROW_WIDTH:,}"})
    return InputError([Problem(message, _DISTANT_CELL)])


def make_cell_limit_error(sheet: str = "", last_cell: str = "") -> InputError:
    text = N_("The sheet is too large: its rows and columns are over the memory limit.")
    return InputError([Problem(TranslatableText(text), _DISTANT_CELL, sheet, last_cell)])


def make_timeout_error() -> InputError:
    return InputError(
        [Problem(TranslatableText(N_("Reading the file passed the time limit.")), _DISTANT_CELL)]
    )


def make_empty_file_error() -> InputError:
    remedy = TranslatableText(N_("Check that it was saved, and that it is the right file."))
    return InputError([Problem(TranslatableText(N_("The file is empty.")), remedy)])


def make_damaged_file_error() -> InputError:
    message = TranslatableText(N_("The file is damaged, cut off or not a spreadsheet."))
    remedy = TranslatableText(
        N_("Export it again, or open it and save it as .xlsx or as CSV in UTF-8.")
    )
    return InputError([Problem(message, remedy)])


def make_password_error() -> InputError:
    remedy = TranslatableText(N_("Open it and save a copy without the password."))
    return InputError(
        [Problem(TranslatableText(N_("The file is protected by a password.")), remedy)]
    )
