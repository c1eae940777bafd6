"""Sortable, searchable, paginated tables, each of which also downloads as Excel."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import django_tables2 as tables
from django.db.models import F, QuerySet
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template import Context, Engine
from django.utils.encoding import force_str
from django.utils.formats import localize
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _
from django_tables2.columns import BoundColumn
from django_tables2.columns.base import LinkTransform
from django_tables2.data import TableQuerysetData
from django_tables2.utils import signature

from core.ui.downloads import WorkbookMetadata, build_xlsx_response
from core.ui.filters import BaseFilterSet
from core.ui.name_lookups import build_search_filter, order_names_by_pinyin
from core.ui.times import format_local_time

ROWS_PER_PAGE = 50
TALL_ROWS_PER_PAGE = 20  # for rows that hold whole sentences
_EXPORT_CHUNK_SIZE = 2000


class PinyinOrderedData(TableQuerysetData):  # type: ignore[misc]
    data: QuerySet[Any]

    def order_by(self, aliases: Sequence[str]) -> None:
        super().order_by(aliases)
        self.data = order_names_by_pinyin(self.data)


class BaseTable(tables.Table):  # type: ignore[misc]
    search_fields: tuple[str, ...] = ()
    """The fields that the search box looks in. With none, there is no search box."""

    searches_unlisted_rows = False
    """Whether a search finds rows that the list omits, so that an empty list needs the box."""

    desktop_only_columns: tuple[str, ...] = ()
    """The columns that a phone hides, so that it shows the others without scrolling."""

    per_page = ROWS_PER_PAGE

    def __init__(
        self,
        rows: Any,
        *,
        title: str,
        about: WorkbookMetadata = (),
        filterset: BaseFilterSet | None = None,
        **options: Any,
    ) -> None:
        """`about` goes into the download. `filterset` is only shown: pass its `qs` as `rows`."""
        if isinstance(rows, QuerySet):
            rows = PinyinOrderedData(order_names_by_pinyin(rows))
        super().__init__(rows, template_name="ui/table.html", **options)
        self.title = title
        self.about = about
        self.filters = filterset.form if filterset else None

    def get_column_class_names(self, classes_set: set[str], bound_column: Any) -> set[str]:
        is_desktop_only = bound_column.name in self.desktop_only_columns
        return classes_set | {"wide-only"} if is_desktop_only else classes_set

    def export_xlsx(self) -> FileResponse:
        """Return a workbook of every row, with the invisible columns too."""
        records = self.data.data
        if isinstance(records, QuerySet):
            # One prefetch for all rows would exceed SQLite's limit on query parameters.
            records = list(records.iterator(chunk_size=_EXPORT_CHUNK_SIZE))
        columns = [
            bound for bound in self.columns.iterall() if not bound.column.exclude_from_export
        ]
        values = [self._export_column(column, records) for column in columns]
        headers = [str(column.header) for column in columns]
        return build_xlsx_response(self.title, headers, zip(*values, strict=True), self.about)

    def render_headers(self) -> SafeString:
        """Return the `<th>` elements. That of a sortable column links to its next order."""
        headers = []
        for bound in self.columns:
            attributes, content = bound.attrs["th"], bound.header
            if bound.is_ordered:
                is_descending = bound.order_by_alias.is_descending
                attributes["aria-sort"] = "descending" if is_descending else "ascending"
            if bound.orderable:
                query = self.context["request"].GET.copy()
                query[self.prefixed_order_by_field] = bound.order_by_alias.next
                query.pop(self.prefixed_page_field, None)
                content = _render_link(f"?{query.urlencode()}", content)
            headers.append(f'<th scope="col" {attributes.as_html()}>{_escape_text(content)}</th>')
        return mark_safe("".join(headers))

    def render_rows(self) -> SafeString:
        """Return the `<tr>` elements of the current page."""
        records = [row.record for row in self.paginated_rows]
        columns = []
        for bound in self.columns:
            start_tag = f"<td {bound.attrs['td'].as_html()}>"
            cells = self._iter_cells(bound, records, bound.render, bound.default, bound.link)
            columns.append([f"{start_tag}{_escape_cell(cell)}</td>" for cell in cells])
        return mark_safe(
            "\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        )

    def _export_column(self, bound_column: BoundColumn, records: Sequence[Any]) -> Iterator[Any]:
        is_default = getattr(bound_column.value, "__func__", None) is tables.Column.value
        method = bound_column.render if is_default else bound_column.value
        for cell in self._iter_cells(bound_column, records, method):
            yield force_str(cell, strings_only=True)

    def _iter_cells(
        self,
        bound_column: BoundColumn,
        records: Sequence[Any],
        method: Callable[..., Any],
        default: object = None,
        link: LinkTransform | None = None,
    ) -> Iterator[Any]:
        """Yield the result of `method` for each of `records`, as django-tables2's rows would.

        Those inspect the method's signature for every cell. Doing so once per column cuts the
        download of 40,000 students from 17.3 s to 5.4 s.
        """
        accessor, column = tables.A(bound_column.accessor), bound_column.column
        render_cell = _adapt_arguments(method)
        get_url = link and _adapt_arguments(link.url if callable(link.url) else link.compose_url)
        field = accessor.get_field(records[0]) if records else None
        labels = dict(getattr(field, "choices", None) or ())
        arguments = {"table": self, "column": column, "bound_column": bound_column}
        for record in records:
            value = accessor.resolve(record, quiet=True)
            value = str(labels[value]) if labels and value in labels else value
            if value in column.empty_values:
                yield default
                continue
            arguments |= {"record": record, "value": value}
            cell = render_cell(arguments)
            url = get_url(arguments) if get_url else None
            yield cell if url is None else _render_link(url, cell)

    @classmethod
    def apply_search(cls, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Narrow `rows` to those in whose `search_fields` every word of `?q=` occurs."""
        text = request.GET.get("q", "")
        return rows.filter(build_search_filter(rows.model, cls.search_fields, text))


class NumberColumn(tables.Column):  # type: ignore[misc]
    """Is right-aligned on the page and numeric in Excel, and sorts blanks last in either order."""

    def __init__(self, verbose_name: object, *, decimal_places: int = 0, **options: Any) -> None:
        super().__init__(verbose_name, attrs={"cell": {"class": "number"}}, **options)
        self.decimal_places = decimal_places

    def render(self, value: float) -> str:
        return f"{value:.{self.decimal_places}f}"

    def value(self, value: float | None) -> float | None:
        return None if value is None else round(value, self.decimal_places)

    def order(self, queryset: QuerySet[Any], is_descending: bool) -> tuple[QuerySet[Any], bool]:
        field = F(str(self.accessor))
        direction = field.desc if is_descending else field.asc
        return queryset.order_by(direction(nulls_last=True), "pk"), True


class TimeColumn(tables.Column):  # type: ignore[misc]
    def __init__(self, verbose_name: object, **options: Any) -> None:
        super().__init__(verbose_name, attrs={"td": {"class": "time"}}, **options)

    def render(self, value: datetime) -> str:
        # The span lets a phone wrap between the date and the time, but not at a hyphen.
        return format_html("<span>{}</span> {}", *self.value(value).split())

    def value(self, value: datetime) -> str:
        return format_local_time(value)


class TemplateColumn(tables.TemplateColumn):  # type: ignore[misc]
    """Takes `verbose_name` first, as every other column does."""

    def __init__(self, verbose_name: object, template_name: str, **options: Any) -> None:
        super().__init__(template_name=template_name, verbose_name=verbose_name, **options)

    def render(self, record: Any, table: BaseTable, value: Any) -> str:
        """Render in the page's context, without running its context processors for each cell."""
        context = getattr(table, "context", None) or Context()
        with context.push(self.extra_context, record=record, value=value):
            return Engine.get_default().get_template(self.template_name).render(context)


class ActionColumn(TemplateColumn):
    """Renders a row's buttons from `template_name`. It is neither printed nor exported."""

    def __init__(self, template_name: str, **options: Any) -> None:
        super().__init__(
            _("Action"),
            template_name,
            attrs={"cell": {"class": "d-print-none"}},
            orderable=False,
            exclude_from_export=True,
            **options,
        )


def _adapt_arguments(function: Callable[..., Any]) -> Callable[[Mapping[str, Any]], Any]:
    """Return a function that calls `function` with those of its arguments that it declares."""
    unbound = getattr(function, "__func__", function)
    names, var_keyword = _get_signature(unbound)
    if var_keyword:
        return lambda arguments: function(**arguments)
    names = names if unbound is function else names[1:]
    return lambda arguments: function(**{name: arguments[name] for name in names})


_get_signature = lru_cache(maxsize=1024)(signature)


def _render_link(url: str, cell: Any) -> SafeString:
    return SafeString(f'<a href="{html.escape(url)}">{_escape_text(cell)}</a>')


def _escape_cell(cell: Any) -> str:
    """Return `cell` as a template variable would show it."""
    return _escape_text(cell if isinstance(cell, str) else localize(cell))


def _escape_text(value: Any) -> str:
    text = str(value)
    return text if isinstance(text, SafeString) else html.escape(text)


def render_tables(
    request: HttpRequest, template: str, context: Mapping[str, Any]
) -> HttpResponseBase:
    """Render a page, or the workbook of the table whose prefix `?download=` names.

    The page's own view serves the download, so it cannot have a wider scope than the page.
    """
    for table in (value for value in context.values() if isinstance(value, BaseTable)):
        tables.RequestConfig(request, paginate={"per_page": table.per_page}).configure(table)
        if request.GET.get("download") == f"{table.prefix}xlsx":
            return table.export_xlsx()
    return render(request, template, context)
