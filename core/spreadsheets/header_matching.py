"""Looks up the roles that a header may name in a schema."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from core.spreadsheets import normalization
from core.spreadsheets.column_specs import ColumnSpec, TableSchema
from core.spreadsheets.normalization import HeaderPath, normalize_name


class HeaderMatch(NamedTuple):
    """The roles that a header may have. With more than one, the user has to choose."""

    specs: tuple[ColumnSpec, ...] = ()
    is_fallback: bool = False


_NO_MATCH = HeaderMatch()


class HeaderMatcher:
    def __init__(self, schema: TableSchema) -> None:
        self.schema = schema
        self._cell_cache: dict[str, HeaderMatch] = {"": _NO_MATCH}
        specs_by_name: dict[tuple[str, bool], dict[str, ColumnSpec]] = defaultdict(dict)
        for spec in schema.roles:
            for is_fallback, headers in ((False, spec.names), (True, spec.fallbacks)):
                for header in headers:
                    specs_by_name[normalize_name(header), is_fallback][spec.key] = spec
        self._matches: dict[str, HeaderMatch] = {}
        for name, is_fallback in sorted(specs_by_name):
            specs = specs_by_name[name, is_fallback].values()
            # A scheme may call an indicator by a word that also names a built-in role.
            questions = [spec for spec in specs if spec.is_question]
            self._matches.setdefault(name, HeaderMatch(tuple(questions or specs), is_fallback))
        self._matches.pop("", None)

    def match_cell(self, text: str) -> HeaderMatch:
        if text not in self._cell_cache:
            self._cell_cache[text] = self.match_path((text,))
        return self._cell_cache[text]

    def match_path(self, path: HeaderPath) -> HeaderMatch:
        for name in normalization.list_name_variants(path):
            if name in self._matches:
                return self._matches[name]
        halves = [
            self._matches.get(half, _NO_MATCH)
            for half in normalization.split_bilingual_name(path[-1])
        ]
        if halves and halves[0].specs == halves[1].specs:
            return halves[0]
        for name in normalization.list_question_variants(path[-1]):
            match = self._matches.get(name, _NO_MATCH)
            if match.specs and match.specs[0].is_question:
                return match
        return _NO_MATCH

    def match_columns(self, paths: Sequence[HeaderPath]) -> list[HeaderMatch]:
        """Match each path. A cell above one column may name it, as a question above its code."""
        group_widths = Counter(path[:-1] for path in paths)
        matches = [self.match_path(path) if path else _NO_MATCH for path in paths]
        return [
            self.match_path(path[:-1])
            if not match.specs and len(path) > 1 and group_widths[path[:-1]] == 1
            else match
            for path, match in zip(paths, matches, strict=True)
        ]
