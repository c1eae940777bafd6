"""Sorting and searching by pinyin, for any lookup to the `name` of a model that stores it."""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db.models import Model, Q, QuerySet


def get_pinyin_lookup(model: type[Model], lookup: str) -> str | None:
    """Return "teacher__pinyin" for "teacher__name", or None if there is no such field."""
    *relations, field_name = lookup.split("__")
    if field_name != "name":
        return None
    related: Any = model
    try:
        for relation in relations:
            related = related._meta.get_field(relation).related_model
        related._meta.get_field("pinyin")
    except FieldDoesNotExist:
        return None
    return "__".join([*relations, "pinyin"])


def order_names_by_pinyin(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Return `rows` with each name in their ordering replaced by its pinyin."""

    def replace(term: Any) -> Any:
        if not isinstance(term, str):
            return term
        lookup = term.removeprefix("-")
        return term.removesuffix(lookup) + (get_pinyin_lookup(rows.model, lookup) or lookup)

    ordering = tuple(map(replace, rows.query.order_by))
    return rows if ordering == tuple(rows.query.order_by) else rows.order_by(*ordering)


def build_search_filter(model: type[Model], lookups: tuple[str, ...], text: str) -> Q:
    """Return a filter for rows in which every word of `text` occurs in one of `lookups`.

    A word of letters also matches the start of a name's pinyin or of its initials.
    """
    condition = Q()
    for word in text.split():
        alternatives = Q(*((f"{lookup}__icontains", word) for lookup in lookups), _connector=Q.OR)
        if word.isascii() and word.isalpha():
            for pinyin in filter(None, (get_pinyin_lookup(model, lookup) for lookup in lookups)):
                alternatives |= Q((f"{pinyin}__contains", f" {word.lower()}"))
        condition &= alternatives
    return condition
