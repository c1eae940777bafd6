from django.dispatch import receiver

from core.campus.models import User
from core.campus.signals import merging
from evaluation.services.merging import prepare_staff_merge


@receiver(merging, sender=User)
def handle_staff_merge(source: User, target: User, **kwargs: object) -> None:
    prepare_staff_merge(source, target)
