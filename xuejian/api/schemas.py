"""The parameters and responses that several routes share.

Responses are plain pydantic models, so each field is named here and none is read from a row
implicitly.
"""

from collections.abc import Callable
from typing import Annotated, Any, Self

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from ninja import Schema
from pydantic import BaseModel, Field, ValidationInfo, model_validator

from xuejian.api.errors import ERROR_STATUSES, ApiError, ErrorCode

MAX_PAGE_SIZE = 10_000
MAX_INTEGER = 2**31 - 1

TermCode = Annotated[str, Field(pattern=r"^20[0-9]{2}-20[0-9]{2}-[123]$", examples=["2026-2027-1"])]


class ErrorBody(BaseModel):
    code: ErrorCode
    message: str = Field(description="For people, in the language of Accept-Language.")
    fields: dict[str, list[str]] = Field(description="The messages for each invalid parameter.")


class Page[T](BaseModel):
    count: int = Field(description="The number of items on all pages.")
    items: list[T]


class PageQuery(Schema):
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    offset: int = Field(0, ge=0, le=MAX_INTEGER)

    @model_validator(mode="after")
    def reject_unknown_parameters(self, info: ValidationInfo) -> Self:
        # An ignored, misspelt `published` or `unfinished` would return drafts, or every student.
        # Ninja drops unknown parameters before validation, so `extra="forbid"` has no effect.
        assert info.context, "info.context has no request"
        if unknown := info.context["request"].GET.keys() - type(self).model_fields:
            fields = {name: [_("There is no such option.")] for name in unknown}
            raise ApiError(ErrorCode.INVALID_PARAMETERS, fields=fields)
        return self

    def build_page[T](
        self, item_class: type[T], rows: QuerySet[Any], build_item: Callable[[Any], T]
    ) -> Page[T]:
        """Return the requested part of the ordered `rows`."""
        items = list(map(build_item, rows[self.offset : self.offset + self.limit]))
        return Page[item_class](count=rows.count(), items=items)  # type: ignore[valid-type]


class RoundQuery(PageQuery):
    term: TermCode
    round: str = Field("", description="The round's name, if the term has several.")


def with_errors(body: Any, status: int = 200) -> dict[Any, Any]:
    """Return the `response` option of a route that answers `status` with `body`, or an error."""
    return {status: body, ERROR_STATUSES: ErrorBody}
