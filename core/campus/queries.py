"""Reads that span the shared models."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Exists, ForeignKey, ManyToOneRel, Model, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from core.campus.models import AccountState, Role, RoleGrant, TeachingClass, User

_OWNED_REFERENCES = {(RoleGrant, "user"), (TeachingClass.teachers.through, "teachingclass")}
"""Foreign keys of rows that are part of the row they refer to, and are deleted with it."""


def get_active_users(role: Role) -> QuerySet[User]:
    """Return the holders of `role` who are not deactivated."""
    return User.objects.with_role(role).filter(is_active=True)


def get_administrators() -> QuerySet[User]:
    """Return the people who can sign in for the office by password, without single sign-on."""
    activated = get_active_users(Role.OFFICE).filter(account_state=AccountState.ACTIVATED)
    return activated.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def get_referring_fields(model: type[Model]) -> list[ForeignKey[Any, Any]]:
    """Return every foreign key to `model`, with those of many-to-many tables."""
    relations = model._meta.get_fields(include_hidden=True)
    return [relation.field for relation in relations if isinstance(relation, ManyToOneRel)]


def is_owned_reference(field: ForeignKey[Any, Any], ignore: Collection[type[Model]]) -> bool:
    """Return True if the rows of `field` are deleted together with the row that they refer to."""
    return field.model in ignore or (field.model, field.name) in _OWNED_REFERENCES


def filter_unreferenced[M: Model](
    queryset: QuerySet[M], ignore: Collection[type[Model]] = ()
) -> QuerySet[M]:
    """Narrow `queryset` to the rows that can be deleted without losing any other data.

    References from the models in `ignore` do not count. An activated account always counts as used.
    """
    if queryset.model is User:
        queryset = queryset.filter(account_state=AccountState.PENDING)
    for field in get_referring_fields(queryset.model):
        if not is_owned_reference(field, ignore):
            references = field.model._base_manager.filter(**{field.name: OuterRef("pk")})
            queryset = queryset.filter(~Exists(references))
    return queryset


def get_current_user_pks() -> dict[int, int]:
    """Map each user's primary key to itself, or to that of the user whom they were merged into."""
    return dict(User.objects.order_by().values_list("pk", Coalesce("merged_into_id", "pk")))
