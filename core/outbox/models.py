import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from django.conf import settings
from django.db import models, transaction
from django.db.models import Case, Exists, F, OuterRef, Q, Subquery, When
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core.campus.models import Student, TeachingClass, User
from core.encryption import decrypt_bytes
from core.i18n import TranslatableText
from core.jobs.models import Job
from core.outbox.kinds import get_kind_label

NOTIFICATION_LIFETIME = timedelta(days=7)  # after a week there may be newer marks


class NotificationStatus(models.TextChoices):
    HELD = "held", pgettext_lazy("mail", "Awaiting approval")
    WAITING = "waiting", pgettext_lazy("mail", "Waiting")
    SENDING = "sending", pgettext_lazy("mail", "Being sent")
    SENT = "sent", pgettext_lazy("mail", "Sent")
    FAILED = "failed", pgettext_lazy("mail", "Failed")
    UNKNOWN = "unknown", pgettext_lazy("mail", "Unknown")
    CANCELLED = "cancelled", pgettext_lazy("mail", "Cancelled")
    WITHDRAWN = "withdrawn", pgettext_lazy("mail", "Withdrawn")
    EXPIRED = "expired", pgettext_lazy("mail", "Expired")


UNSENT_STATUSES = (NotificationStatus.HELD, NotificationStatus.WAITING, NotificationStatus.FAILED)
"""The notification has not been sent, and still can be."""
DISPATCHED_STATUSES = (
    NotificationStatus.SENDING,
    NotificationStatus.SENT,
    NotificationStatus.UNKNOWN,
)
"""The notification has reached its recipient, or may have."""
RELEASED_STATUSES = (NotificationStatus.WAITING, *DISPATCHED_STATUSES)
"""The notification's waiting deliveries may be attempted."""


class DeliveryStatus(models.TextChoices):
    """In order of precedence: a notification takes the first status that any delivery has."""

    SENT = "sent"
    SENDING = "sending"
    UNKNOWN = "unknown"
    WAITING = "waiting"
    FAILED = "failed"
    CANCELLED = "cancelled"
    STANDBY = "standby"  # it starts to wait when the deliveries before it have failed


class Channel(models.TextChoices):
    EMAIL = "email", pgettext_lazy("channel", "Mail")
    WECOM = "wecom", _("WeCom")
    DINGTALK = "dingtalk", _("DingTalk")


class NotificationQuerySet(models.QuerySet["Notification"]):
    def visible_to(self, user: User) -> Self:
        if user.is_office:
            # With a subquery, counting 60,000 rows takes 4.7 ms instead of 1.1 ms.
            return self.exclude(pk__in=list(_get_reply_ids(user)))
        students = Student.objects.visible_to(user)
        return self.filter(_get_managed_filter(user) | Q(student__in=students) | Q(addressee=user))

    def managed_by(self, user: User) -> Self:
        """Filter to the notifications that `user` may cancel or resend."""
        return self.filter(_get_managed_filter(user))

    def approvable_by(self, user: User) -> Self:
        return self.managed_by(user).filter(
            Q(needs_manager=False)
            # The student's college cannot confirm a class, so its approval would be held again.
            | (user.get_scope_filter("student__college") & ~Q(teaching_class__is_confirmed=False))
            | user.get_scope_filter("teaching_class__course__college")
        )

    def annotate_delivery(self) -> Self:
        """Annotate the `channel` and `delivery_address` in use, or None if none has an address."""
        precedence = Case(
            When(status=DeliveryStatus.CANCELLED, then=1),
            When(status=DeliveryStatus.FAILED, then=2),
            default=0,
        )
        deliveries = (
            Delivery.objects.filter(notification=OuterRef("pk"))
            .exclude(Q(status=DeliveryStatus.STANDBY) | Q(address=""))
            .order_by(precedence, "-attempt_count", "-position")
        )
        return self.annotate(
            channel=Subquery(deliveries.values("channel")[:1]),
            delivery_address=Subquery(deliveries.values("address")[:1]),
        )

    def annotate_recipient(self, user: User) -> Self:
        """Annotate `channel`, `delivery_address`, and the `name` and `address` that `user` may see.

        A teacher can list any student number in a file, so the roster's name and address are
        shown only to users who can see the student in the roster.
        """
        # Subqueries, because a join would be evaluated even where rows are only counted.
        name = Coalesce(
            Subquery(Student.objects.filter(pk=OuterRef("student")).values("name")),
            Subquery(User.objects.filter(pk=OuterRef("addressee")).values("name")),
            output_field=models.TextField(),
        )
        notifications = self.annotate_delivery()
        if user.is_office:
            return notifications.annotate(name=name, address=F("delivery_address"))
        sees_roster = Q(teaching_class=None) | Q(student__in=Student.objects.visible_to(user))
        supplied_address = Q(delivery_address=F("listed_address"))
        return notifications.annotate(
            name=Case(When(sees_roster, then=name), default="listed_name"),
            address=Case(
                When(sees_roster | supplied_address, then="delivery_address"),
                output_field=models.TextField(),
            ),
        )

    def exclude_suppressed(self) -> Self:
        return self.filter(*_get_unsuppressed_conditions())

    def filter_for_update(self, *statuses: NotificationStatus) -> NotificationQuerySet:
        """Filter by status so that an UPDATE skips rows whose status changes concurrently.

        Django moves a filter with joins into a subquery, which PostgreSQL does not re-evaluate
        after waiting for a row lock. Excluding the other statuses, instead of selecting these,
        makes SQLite use the primary key index.
        """
        other_statuses = [status for status in NotificationStatus if status not in statuses]
        same_rows = Notification.objects.filter(pk__in=self.values("pk"))
        return same_rows.exclude(status__in=other_statuses)

    @transaction.atomic
    def close_unsent(self, status: NotificationStatus, reason: TranslatableText) -> int:
        """Give the unsent notifications a final `status`, and return their count."""
        closed_count = self.filter_for_update(*UNSENT_STATUSES).update(
            status=status, reason=reason.to_json(), encrypted_text=b""
        )
        if closed_count:
            Delivery.objects.filter(
                status=DeliveryStatus.WAITING, notification__status=status
            ).update(status=DeliveryStatus.CANCELLED)
        return closed_count


def _get_reply_ids(user: User) -> Iterable[int]:
    """Return the ids of the notifications about the replies of `user`, who must not see them."""
    replies = Notification.objects.filter(author=user, addressee__isnull=False)
    return replies.order_by().values_list("pk", flat=True)


def _get_managed_filter(user: User) -> Q:
    if user.is_office:
        return ~Q(pk__in=_get_reply_ids(user))
    # Subqueries, because a join inside an OR prevents the use of indexes.
    students = Student.objects.filter(user.get_scope_filter("college"))
    classes = TeachingClass.objects.visible_to(user)
    letters = Notification.objects.filter(author=user, addressee=None).values("pk")
    return Q(student__in=students) | Q(teaching_class__in=classes) | Q(pk__in=letters)


def _get_unsuppressed_conditions(prefix: str = "") -> list[Q]:
    """Return conditions that no opt-out or exclusion covers the notification at lookup `prefix`."""
    student = Q(student=OuterRef(f"{prefix}student"))
    opt_outs = OptOut.objects.filter(student, topic=OuterRef(f"{prefix}topic"))
    exclusions = Exclusion.objects.filter(
        student, teaching_class=OuterRef(f"{prefix}teaching_class")
    )
    return [Q(~Exists(opt_outs)), Q(~Exists(exclusions))]


def generate_token() -> str:
    return secrets.token_hex(16)


def get_default_expiry() -> datetime:
    return timezone.now() + NOTIFICATION_LIFETIME


class Notification(models.Model):
    """One message to one person, independent of the channels that deliver it.

    A transaction that changes a delivery locks or updates its notification's row first.
    """

    kind = models.CharField(max_length=40)
    topic = models.CharField(max_length=40, blank=True)
    """What the opt-out link unsubscribes from. Blank if the message has no such link."""
    token = models.CharField(max_length=32, unique=True, default=generate_token)
    reply_to = models.TextField(blank=True)
    subject = models.TextField()
    text = models.TextField()
    is_secret = models.BooleanField(default=False)
    encrypted_text = models.BinaryField(default=b"")
    """Replaces `text` if `is_secret`, and is erased once no delivery is pending."""

    student = models.ForeignKey(Student, models.CASCADE, null=True, related_name="+")
    teaching_class = models.ForeignKey(TeachingClass, models.CASCADE, null=True, related_name="+")
    listed_name = models.TextField(blank=True)
    """The student's name in the class's gradebook."""
    listed_address = models.TextField(blank=True)
    """The student's address in the class's gradebook."""
    addressee = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    """The recipient, if that is a member of staff."""
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """The writer of a letter to the student's parent, or of the reply that `addressee` is told of.

    The latter notification is hidden from its author, to whom the addressee is anonymous.
    """

    status = models.CharField(
        max_length=20, choices=NotificationStatus, default=NotificationStatus.WAITING
    )
    """Held, cancelled, withdrawn or expired; otherwise the summary of the deliveries' statuses."""
    reason = models.JSONField(null=True)
    """The explanation of `status`."""
    hold_reason = models.JSONField(null=True)
    """Set until approval, also while `status` is failed, so that resending restores the hold."""
    needs_manager = models.BooleanField(default=False)
    """A further hold, which only the office or a college may release."""
    needs_review = models.BooleanField(default=False)
    """The recipient may be wrong, so bulk approval skips the notification."""
    ignores_sending_hours = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    expires = models.DateTimeField(default=get_default_expiry)
    sent_at = models.DateTimeField(null=True, db_index=True)

    objects = NotificationQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        indexes = [
            # Covers every column that pages count by, because the rows themselves are long.
            models.Index(
                name="notification_counts",
                fields=[
                    "status",
                    "id",
                    "needs_review",
                    "needs_manager",
                    "expires",
                    "student",
                    "teaching_class",
                    "author",
                ],
            ),
        ]

    def __str__(self) -> str:
        return self.subject

    def get_absolute_url(self) -> str:
        return reverse("outbox:message", args=[self.pk])

    @property
    def kind_label(self) -> str:
        return get_kind_label(self.kind)

    @property
    def redacted_text(self) -> str:
        """The text without the token, with which staff could revoke the student's opt-out."""
        return self.text.replace(self.token, "…")

    @property
    def is_unsent(self) -> bool:
        return self.status in UNSENT_STATUSES

    @property
    def can_be_resent(self) -> bool:
        is_undelivered = self.status in {NotificationStatus.FAILED, NotificationStatus.UNKNOWN}
        return is_undelivered and not self.is_secret and self.expires > timezone.now()

    @property
    def is_for_parent(self) -> bool:
        return self.author_id is not None and self.addressee_id is None

    def decrypt_text(self) -> str:
        """Return the text to send. Raise `DecryptionError` if a secret one is unreadable."""
        return decrypt_bytes(self.encrypted_text).decode() if self.is_secret else self.text

    @property
    def current_address(self) -> str:
        """The email address that a delivery created now would have."""
        if self.addressee:
            return self.addressee.email
        if self.student and self.is_for_parent:
            return self.student.parent_email
        return (self.student and self.student.email) or self.listed_address

    @property
    def email_delivery(self) -> Delivery:
        return self.deliveries.get(channel=Channel.EMAIL)

    @cached_property
    def email_address(self) -> str:
        return self.email_delivery.address


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def filter_sendable(self) -> Self:
        """Filter to waiting deliveries whose notification is released, due and not suppressed."""
        now = timezone.now()
        return self.filter(
            *_get_unsuppressed_conditions("notification__"),
            status=DeliveryStatus.WAITING,
            next_attempt_at__lte=now,
            notification__status__in=RELEASED_STATUSES,
            notification__due__lte=now,
            notification__expires__gt=now,
        )

    def filter_sending_hours(self, mail_settings: MailSettings) -> Self:
        """Outside the sending hours, keep only the deliveries that ignore them."""
        if mail_settings.is_within_sending_hours:
            return self
        return self.filter(notification__ignores_sending_hours=True)

    def filter_awaiting_result(self) -> Self:
        return self.filter(status=DeliveryStatus.SENDING, receipt__gt="")


class Delivery(models.Model):
    """The state of sending one notification through one channel."""

    notification = models.ForeignKey(
        Notification, models.CASCADE, related_name="deliveries", db_index=False
    )
    channel = models.CharField(max_length=20, choices=Channel, default=Channel.EMAIL)
    position = models.PositiveSmallIntegerField(default=0)
    """The channel's index in the order in which the notification tries them."""
    address = models.TextField(blank=True)
    receipt = models.CharField(max_length=40, blank=True, default="")
    """The id under which a messenger that has accepted the message reports its result."""
    status = models.CharField(max_length=20, choices=DeliveryStatus, default=DeliveryStatus.WAITING)
    error = models.JSONField(null=True)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    attempt_count = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True, db_index=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    job_attempt = models.PositiveSmallIntegerField(default=0)
    """With `job`, identifies the worker that claimed the delivery."""

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["notification", "channel"], name="one_delivery_per_channel"
            )
        ]
        indexes = [models.Index(name="delivery_queue", fields=["status", "next_attempt_at"])]

    def __str__(self) -> str:
        return f"{self.channel} #{self.notification_id}"

    @property
    def status_label(self) -> str:
        if self.status == DeliveryStatus.STANDBY:
            return str(pgettext_lazy("mail", "Not tried"))
        return str(NotificationStatus(self.status).label)


class OptOut(models.Model):
    """Suppresses one topic for one student, in every class."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    topic = models.CharField(max_length=40)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None if the student used the opt-out link."""
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["student", "topic"], name="one_opt_out")]

    def __str__(self) -> str:
        return get_kind_label(self.topic)


class Exclusion(models.Model):
    """Suppresses all notifications to one student about one class."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    teaching_class = models.ForeignKey(TeachingClass, models.CASCADE, related_name="+")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["student", "teaching_class"], name="one_exclusion")
        ]

    def __str__(self) -> str:
        return f"{self.student}, {self.teaching_class}"


class SmtpSecurity(models.TextChoices):
    SSL = "ssl", _("SSL (usually port 465)")
    STARTTLS = "starttls", _("STARTTLS (usually port 587)")
    NONE = "none", _("No encryption (usually port 25)")


class ChannelBackoff(models.Model):
    """The state of a channel whose service has failed."""

    last_error = models.JSONField(null=True)
    failure_count = models.PositiveIntegerField(default=0)
    """The number of pauses since the service last accepted a message."""
    paused_until = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > timezone.now()

    def pause_sending(self, error: TranslatableText, duration: timedelta) -> None:
        self._save_backoff(error.to_json(), self.failure_count + 1, timezone.now() + duration)

    def resume_sending(self) -> None:
        self._save_backoff(None, 0, None)

    def _save_backoff(self, error: object, count: int, paused_until: datetime | None) -> None:
        self.last_error, self.failure_count, self.paused_until = error, count, paused_until
        self.save(update_fields=["last_error", "failure_count", "paused_until"])


class MailSettings(ChannelBackoff):
    """The singleton row with the office's mail settings and the server's backoff state."""

    channel = Channel.EMAIL.value

    host = models.CharField(_("Mail server"), max_length=253, blank=True)
    port = models.PositiveIntegerField(_("Port"), default=465)
    security = models.CharField(
        _("Encryption"), max_length=10, choices=SmtpSecurity, default=SmtpSecurity.SSL
    )
    username = models.CharField(_("Mail account"), max_length=254, blank=True)
    encrypted_password = models.BinaryField(default=b"")
    """The account's password, or the OAuth client secret if `oauth_client_id` is set."""
    oauth_tenant = models.CharField(_("Microsoft tenant ID"), max_length=253, blank=True)
    oauth_client_id = models.CharField(_("Microsoft application ID"), max_length=100, blank=True)
    ca_certificate = models.TextField(_("Private CA certificate"), max_length=20_000, blank=True)
    sender = models.EmailField(_("Sender's address"), blank=True)
    site_url = models.CharField(_("This site's address"), max_length=200, blank=True)
    language = models.CharField(_("Language of mail"), max_length=10)
    per_minute = models.PositiveIntegerField(_("Most messages a minute"), default=300)
    per_day = models.PositiveIntegerField(_("Most messages in 24 hours"), default=0)
    from_hour = models.PositiveSmallIntegerField(_("Send from this hour"), default=8)
    until_hour = models.PositiveSmallIntegerField(_("Send until this hour"), default=21)

    def __str__(self) -> str:
        return self.host

    @classmethod
    def load(cls) -> MailSettings:
        return cls.objects.get_or_create(pk=1, defaults={"language": settings.LANGUAGE_CODE})[0]

    @contextmanager
    def lock_for_claim(self) -> Iterator[bool]:
        """Make workers count and claim one at a time, if a limit is set. Yield if one may claim."""
        if self.per_minute or self.per_day:
            with transaction.atomic():
                MailSettings.objects.select_for_update().get()
                yield not self.has_reached_rate_limit
        else:
            yield True

    @property
    def is_within_sending_hours(self) -> bool:
        return self.from_hour <= timezone.localtime().hour < self.until_hour

    @property
    def has_reached_daily_limit(self) -> bool:
        return _has_reached_limit(self.per_day, timedelta(days=1))

    @property
    def has_reached_rate_limit(self) -> bool:
        """Whether either limit forbids another message now."""
        return (
            _has_reached_limit(self.per_minute, timedelta(minutes=1))
            or self.has_reached_daily_limit
        )


class MessengerSettings(ChannelBackoff):
    """The office's application in one messenger."""

    channel = models.CharField(max_length=20, choices=Channel, primary_key=True)
    is_enabled = models.BooleanField(_("Send notifications through it"), default=False)
    client_id = models.CharField(max_length=100, blank=True)
    encrypted_secret = models.BinaryField(default=b"")
    agent_id = models.PositiveBigIntegerField("AgentId", null=True, blank=True)
    staff_id_pattern = models.CharField(_("User ID of staff"), max_length=60, blank=True)
    student_id_pattern = models.CharField(_("User ID of students"), max_length=60, blank=True)

    # A messenger has no limits of the office's own.
    has_reached_rate_limit = has_reached_daily_limit = False

    def __str__(self) -> str:
        return self.get_channel_display()

    def get_absolute_url(self) -> str:
        return reverse("outbox:messenger", args=[self.channel])

    @contextmanager
    def lock_for_claim(self) -> Iterator[bool]:
        """Make workers count and claim one at a time. Yield if the messenger is still enabled."""
        with transaction.atomic():
            yield MessengerSettings.objects.select_for_update().get(pk=self.pk).is_enabled


type ChannelSettings = MailSettings | MessengerSettings


class MessengerAccount(models.Model):
    """One person's user id in a messenger, where it does not follow from their number."""

    channel = models.CharField(max_length=20, choices=Channel)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    student = models.ForeignKey(Student, models.CASCADE, null=True, related_name="+")
    messenger_id = models.CharField(max_length=64, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["channel", "user"], name="one_staff_messenger_id"),
            models.UniqueConstraint(fields=["channel", "student"], name="one_student_messenger_id"),
        ]

    def __str__(self) -> str:
        return self.messenger_id


class ChannelRoute(models.Model):
    """The order in which one kind of notification tries the channels."""

    kind = models.CharField(max_length=40, unique=True, blank=True)
    """Blank for every kind that has no route of its own."""
    channels = models.JSONField()

    def __str__(self) -> str:
        return self.kind


def _has_reached_limit(limit: int, window: timedelta) -> bool:
    """Return True if `limit` emails were attempted in the last `window`. A limit of 0 is none."""
    if not limit:
        return False
    recent = Delivery.objects.filter(
        channel=Channel.EMAIL, attempted_at__gt=timezone.now() - window
    )
    return recent.count() >= limit
