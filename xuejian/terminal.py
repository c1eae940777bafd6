"""Command input and output: tables go to stdout, and translated notes to stderr."""

import gettext
import locale
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from core import spreadsheets
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.limits import MAX_UPLOAD_BYTES
from xuejian.paths import BASE_DIR

_MAX_CELLS_SHOWN = 50  # for each cause
_WORKBOOK_SUFFIXES = {".xlsx", ".xls", ".ods"}
_prefetched_books: dict[Path, Future[spreadsheets.Book]] = {}


def get_terminal_language() -> str:
    names = [os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG")]
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh-hans" if name.startswith(("zh", "Chinese")) else "en"


def translate_text(text: str) -> str:
    return _load_catalog(get_terminal_language()).gettext(text)


@cache
def _load_catalog(code: str) -> gettext.NullTranslations:
    if code == "en":
        return gettext.NullTranslations()
    return gettext.translation("django", BASE_DIR / "locale", ["zh_Hans"])


def print_messages(*messages: TranslatableText) -> None:
    for message in messages:
        print(message.render(translate_text), file=sys.stderr, flush=True)


def print_note(text: str, **params: Any) -> None:
    print_messages(TranslatableText(text, params))


def build_input_error(text: str, **params: Any) -> InputError:
    """Return an error that ends the command with the message `text` and exit status 1."""
    return InputError([Problem(TranslatableText(text, params))])


def print_input_error(error: InputError) -> None:
    for problems in error.group_by_cause():
        print_messages(*filter(None, [problems[0].message, problems[0].remedy]))
        cells = [problem for problem in problems if problem.cell]
        for problem in cells[:_MAX_CELLS_SHOWN]:
            location = f"{problem.sheet} {problem.cell}".strip()
            print(f"  {location}: {problem.value}".removesuffix(": "), file=sys.stderr)
    if error.count > _MAX_CELLS_SHOWN:
        print_note(N_("Problems in all: %(count)s"), count=error.count)


def prefetch_workbook(arguments: Iterable[str]) -> None:
    """Start parsing the first workbook that `arguments` names, for `read_workbook` to return."""
    _prefetched_books.clear()
    paths = (path for path in map(Path, arguments) if path.suffix.lower() in _WORKBOOK_SUFFIXES)
    if path := next(paths, None):
        _prefetched_books[path] = ThreadPoolExecutor(1).submit(_load_workbook, path)


def read_workbook(path: Path, idle_tasks: Iterable[Callable[[], object]] = ()) -> spreadsheets.Book:
    """Return the file's cells. While a prefetch is still parsing it, run `idle_tasks` in turn."""
    if not (prefetched := _prefetched_books.pop(path, None)):
        return _load_workbook(path)
    for task in idle_tasks:
        if not prefetched.done():
            task()
    return prefetched.result()


def _load_workbook(path: Path) -> spreadsheets.Book:
    return spreadsheets.load_book(read_file(path))


def read_file(path: Path) -> bytes:
    """Return the file's content, cut one byte past the size of the largest upload."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_UPLOAD_BYTES + 1)
    except OSError as error:
        text = N_("Cannot read %(path)s: %(cause)s")
        raise build_input_error(text, path=str(path), cause=str(error.strerror)) from None


def build_column_roles(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the role of each header, from the (role, header) pairs of `--column`."""
    return {header: role for role, header in pairs}


def print_parse_report(report: spreadsheets.ParseReport) -> None:
    for reason, count in report.skipped:
        print_note(N_("Skipped: %(why)s (%(count)s)"), why=reason, count=count)
    print_messages(*report.notes)


def write_table(
    output: Path | None,
    title: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[Any]],
    about: Sequence[tuple[str, str]] = (),
) -> None:
    if output is None:
        sys.stdout.buffer.write(spreadsheets.write_csv(headers, rows, bom=False))
        return
    if output.suffix.lower() == ".csv":
        content = spreadsheets.write_csv(headers, rows, bom=True)
    else:
        about_title = translate_text(N_("About"))
        content = spreadsheets.write_xlsx(
            headers, rows, title=title, about=about, about_title=about_title
        )
    write_file(output, content)


def write_file(output: Path, content: bytes) -> None:
    try:
        output.write_bytes(content)
    except OSError as error:
        text = N_("Cannot write %(path)s: %(cause)s")
        raise build_input_error(text, path=str(output), cause=str(error.strerror)) from None
