from django.dispatch import receiver

from core.campus.models import Student, User
from core.campus.signals import merging
from core.outbox.models import Exclusion, MessengerAccount, OptOut


@receiver(merging, sender=Student)
def delete_duplicate_suppressions(source: Student, target: Student, **kwargs: object) -> None:
    """Delete the suppressions of `source` that `target` has too, so that the rest can move."""
    source_opt_outs = OptOut.objects.filter(student=source)
    target_opt_outs = OptOut.objects.filter(student=target)
    # An opt-out that the student made must not become one that staff can remove.
    own_topics = source_opt_outs.filter(by=None).values("topic")
    target_opt_outs.filter(topic__in=own_topics).update(by=None)
    source_opt_outs.filter(topic__in=target_opt_outs.values("topic")).delete()
    excluded_classes = Exclusion.objects.filter(student=target).values("teaching_class")
    Exclusion.objects.filter(student=source, teaching_class__in=excluded_classes).delete()


@receiver(merging, sender=Student)
@receiver(merging, sender=User)
def delete_duplicate_messenger_ids(
    source: Student | User, target: Student | User, **kwargs: object
) -> None:
    """Delete the user ids of `source` in the messengers in which `target` has one."""
    field = "user" if isinstance(source, User) else "student"
    channels = MessengerAccount.objects.filter(**{field: target}).values("channel")
    MessengerAccount.objects.filter(channel__in=channels, **{field: source}).delete()
