import django_filters
from django import forms
from django.utils.translation import gettext_lazy as _

from core.outbox.models import NotificationStatus
from core.ui.filters import BaseFilterSet


class NotificationFilterSet(BaseFilterSet):
    status = django_filters.ChoiceFilter(
        label=_("Status"), choices=NotificationStatus.choices, empty_label=_("Any status")
    )
    teaching_class = django_filters.NumberFilter(
        widget=forms.HiddenInput, max_digits=18, decimal_places=0
    )
