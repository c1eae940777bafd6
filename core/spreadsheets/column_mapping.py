"""Pipeline stage: gives each column of a detected table its role."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.book import get_column_letter
from core.spreadsheets.column_specs import ColumnSpec, RoleAlternatives, TableSchema
from core.spreadsheets.header_matching import HeaderMatcher
from core.spreadsheets.normalization import list_name_variants, normalize_name
from core.spreadsheets.parse_report import IGNORE, ParseOptions
from core.spreadsheets.table import Column, Table, TablePart
from core.spreadsheets.table_detection import TableRegion


def map_columns(region: TableRegion, matcher: HeaderMatcher, options: ParseOptions) -> TablePart:
    """Assign roles by the user's mapping, then by a remembered one, then by the headers."""
    columns = _build_columns(region)
    layout = _hash_layout(columns)
    for mapping in (options.remembered.get(layout, {}), options.columns):
        columns = _apply_mapping(columns, mapping, matcher)
    columns, ambiguous_columns = _assign_by_header(columns, matcher)
    shapes = matcher.schema.shapes
    shape = min(shapes, key=lambda shape: _compute_missing_share(columns, shape))
    unused_roles = set().union(*map(_list_roles, shapes)) - _list_roles(shape)
    columns = [
        replace(column, role=IGNORE)
        if column.role in unused_roles and not column.is_user_assigned
        else column
        for column in columns
    ]
    return TablePart(region.sheet, region.header, columns, layout, shape, ambiguous_columns)


def map_renamed_columns(
    table: Table, parts: Sequence[TablePart], matcher: HeaderMatcher, options: ParseOptions
) -> Table:
    """Apply the user's mapping to headers that are not in `parts`, since a join renamed them."""
    original_headers = {column.header for part in parts for column in part.columns}
    new_headers = {column.header for column in table.columns} - original_headers
    mapping = {**options.remembered.get(table.parts[0].layout, {}), **options.columns}
    mapping = {header: role for header, role in mapping.items() if header in new_headers}
    return replace(table, columns=_apply_mapping(table.columns, mapping, matcher))


def check_user_mapping(
    table: Table, matcher: HeaderMatcher, options: ParseOptions
) -> Iterator[Problem]:
    """Yield a problem for each header or role in `options.columns` that does not exist."""
    for header, role in options.columns.items():
        if not any(_find_column(header, part.columns) for part in table.parts):
            text = N_("No single column has the header “%(header)s”.")
            headers = tuple(column.header for column in table.columns)
            remedy = TranslatableText(N_("The headers are: %(headers)s."), {"headers": headers})
            yield Problem(TranslatableText(text, {"header": header}), remedy)
        if _find_role(role, matcher) is None:
            text = N_("“%(role)s” is not a role for a column of this file.")
            roles = tuple(spec.key for spec in table.schema.roles)
            remedy = TranslatableText(N_("The roles are: %(roles)s."), {"roles": roles})
            yield Problem(TranslatableText(text, {"role": role}), remedy)


def check_part_columns(part: TablePart, schema: TableSchema) -> Iterator[Problem]:
    """Yield a problem for each required role with no column, and each ambiguous header."""
    specs = {spec.key: spec for spec in schema.roles}
    for spec in (specs[alternatives[0]] for alternatives in part.missing_roles):
        message = TranslatableText(N_("No column was found for “%(role)s”."), {"role": spec.label})
        yield Problem(message, _suggest_header(spec), part.sheet.name)
    message = TranslatableText(N_("This header fits more than one indicator."))
    remedy = TranslatableText(N_("Say which one it is."))
    for column in part.ambiguous_columns:
        yield part.make_header_problem(column, message, remedy)


def _suggest_header(spec: ColumnSpec) -> TranslatableText:
    if spec.is_question or not spec.names:
        return TranslatableText(N_("Correct the header, or say which column holds it."))
    text = N_("Give it a header such as %(example)s, or say which column holds it.")
    return TranslatableText(text, {"example": spec.names[0]})


def _build_columns(region: TableRegion) -> list[Column]:
    """Return unmapped columns. A blank or repeated header gets its letter, to make it unique."""
    headers = {
        index: " / ".join(" ".join(text.split()) for text in path)
        for index, path in region.paths.items()
    }
    name_counts = Counter(map(normalize_name, headers.values()))
    columns = []
    for index, header in headers.items():
        name, letter = normalize_name(header), get_column_letter(int(region.sheet.columns[index]))
        unique_header = header if name and name_counts[name] == 1 else f"{header} [{letter}]"
        path, sheet_name = region.paths[index], region.sheet.name
        columns.append(
            Column(unique_header.strip(), path, letter, sheet_name=sheet_name, index=index)
        )
    return columns


def _hash_layout(columns: Sequence[Column]) -> str:
    names = "\n".join(sorted(normalize_name(column.header) for column in columns))
    return hashlib.sha256(names.encode()).hexdigest()[:16]


def _find_column(header: str, columns: Sequence[Column]) -> Column | None:
    """Return the only column that `header` names, in full or by its last row."""
    name = normalize_name(header)
    for candidates in (
        [column for column in columns if column.header == header],
        [column for column in columns if normalize_name(column.header) == name],
        [column for column in columns if column.path and name in list_name_variants(column.path)],
    ):
        if len(candidates) == 1:
            return candidates[0]
    return None


def _find_role(name: str, matcher: HeaderMatcher) -> str | None:
    """Return the role whose key is `name`, or the only role that `name` matches as a header."""
    if name == IGNORE or matcher.schema.get_spec(name):
        return name
    specs = matcher.match_cell(name).specs
    return specs[0].key if len(specs) == 1 else None


def _apply_mapping(
    columns: Sequence[Column], mapping: Mapping[str, str], matcher: HeaderMatcher
) -> list[Column]:
    """Return `columns` with the roles of a header-to-role `mapping`, which overrides others."""
    roles = {
        column: role
        for header, name in mapping.items()
        if (column := _find_column(header, columns)) and (role := _find_role(name, matcher))
    }
    unique_roles = {spec.key for spec in matcher.schema.roles if not spec.repeatable}
    reassigned_roles = unique_roles.intersection(roles.values())
    return [
        replace(column, role=roles[column], is_user_assigned=True)
        if column in roles
        else replace(column, role=IGNORE if column.role in reassigned_roles else column.role)
        for column in columns
    ]


def _assign_by_header(
    columns: Sequence[Column], matcher: HeaderMatcher
) -> tuple[list[Column], list[Column]]:
    """Return all columns, with roles where the user gave none, and those that fit several roles."""
    schema, paths = matcher.schema, [column.path for column in columns]
    overrides = schema.override_roles(paths)
    unassigned = [column for column in columns if not column.is_user_assigned]
    roles = {column: overrides[column.path] for column in unassigned if column.path in overrides}
    matches = {
        column: match
        for column, match in zip(columns, matcher.match_columns(paths), strict=True)
        if not column.is_user_assigned and column not in roles
    }
    user_roles = {column.role for column in columns if column.is_user_assigned}
    certain_roles = {
        match.specs[0].key
        for match in matches.values()
        if len(match.specs) == 1 and not match.is_fallback
    }
    ambiguous_columns = []
    for column, match in matches.items():
        is_uncertain = match.is_fallback or len(match.specs) > 1
        taken_roles = user_roles | certain_roles if is_uncertain else user_roles
        specs = [spec for spec in match.specs if spec.repeatable or spec.key not in taken_roles]
        if len(specs) == 1:
            roles[column] = specs[0].key
        elif specs:
            ambiguous_columns.append(column)
        elif column.path and not match.specs:
            roles[column] = schema.guess_role(column.path)
    mapped = [replace(column, role=roles.get(column, column.role)) for column in columns]
    return mapped, ambiguous_columns


def _list_roles(shape: Sequence[RoleAlternatives]) -> set[str]:
    return {role for alternatives in shape for role in alternatives}


def _compute_missing_share(columns: Sequence[Column], shape: Sequence[RoleAlternatives]) -> float:
    """Return the share of the requirements of `shape`, after its first, that no column meets."""
    roles = {column.role for column in columns}
    return sum(map(roles.isdisjoint, shape[1:])) / max(len(shape) - 1, 1)
