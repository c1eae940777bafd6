"""The options that a user gives for parsing a file, and the report of how it was parsed."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from core.exceptions import InputError, Problem
from core.i18n import TranslatableText

IGNORE = "ignore"


@dataclass(frozen=True)
class ParseOptions:
    """`columns` maps a header to a role; `remembered` maps a layout to such a mapping."""

    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str = ""
    remembered: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class AddressedRecord:
    """A record with its address in the file. The address is excluded from comparisons."""

    sheet: str = field(default="", compare=False, repr=False)
    cell: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class ReportedColumn:
    header: str
    letter: str
    role: str


class PreviewSample(NamedTuple):
    headers: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class ParseReport:
    """The data that an upload's preview shows.

    `headings` maps each sheet to the header above each column letter. `public` lists each
    sheet's letters whose cells may be shown, and is None where a file has no private data.
    """

    sheets: tuple[str, ...] = ()
    other_sheets: tuple[str, ...] = ()
    layout: str = ""
    columns: tuple[ReportedColumn, ...] = ()
    roles: Mapping[str, TranslatableText] = field(default_factory=dict)
    sample: PreviewSample = field(default_factory=PreviewSample)
    rows: int = 0
    skipped: tuple[tuple[TranslatableText, int], ...] = ()
    notes: tuple[TranslatableText, ...] = ()
    headings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    public: Mapping[str, list[str]] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "sheets": list(self.sheets),
            "other_sheets": list(self.other_sheets),
            "layout": self.layout,
            "columns": [asdict(column) for column in self.columns],
            # A list, because PostgreSQL does not keep the order of an object's keys.
            "roles": [[role, label.to_json()] for role, label in self.roles.items()],
            "sample": [list(row) for row in (self.sample.headers, *self.sample.rows)],
            "rows": self.rows,
            "skipped": [[reason.to_json(), count] for reason, count in self.skipped],
            "notes": [note.to_json() for note in self.notes],
            "headings": self.headings,
            "public": self.public,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        headers, *rows = map(tuple, stored["sample"])
        return cls(
            sheets=tuple(stored["sheets"]),
            other_sheets=tuple(stored["other_sheets"]),
            layout=stored["layout"],
            columns=tuple(ReportedColumn(**column) for column in stored["columns"]),
            roles={role: TranslatableText.from_json(label) for role, label in stored["roles"]},
            sample=PreviewSample(headers, tuple(rows)),
            rows=stored["rows"],
            skipped=tuple(
                (TranslatableText.from_json(reason), count) for reason, count in stored["skipped"]
            ),
            notes=tuple(map(TranslatableText.from_json, stored["notes"])),
            headings=stored["headings"],
            public=stored["public"],
        )


class TableError(InputError):
    """A table is invalid. `report` describes how it was parsed up to the error."""

    def __init__(self, problems: Iterable[Problem], report: ParseReport, count: int = 0) -> None:
        super().__init__(problems, count)
        self.report = report


def get_error_report(error: InputError) -> ParseReport | None:
    return error.report if isinstance(error, TableError) else None
