"""A progress bar for slow commands, shown only when stderr is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from core.i18n import N_
from xuejian import terminal

READING_LABEL = N_("Reading the file")


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar and the elapsed time, and yield a callback that sets the completed fraction."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return

    columns = terminal.translate_text(label), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda fraction: bar.update(task, total=1, completed=fraction)
