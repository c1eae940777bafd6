"""A simulated clerk who uploads, trains and publishes, and retries after any error."""

from collections.abc import Collection
from contextlib import suppress
from http.client import HTTPException

from django.db import Error, close_old_connections
from django.urls import reverse

from core.campus import terms
from core.campus.models import Role, Term, User
from core.encryption import encrypt_bytes
from core.jobs.models import Job, Queue
from core.outbox.models import Channel, MailSettings, MessengerSettings, Notification
from core.outbox.models import NotificationStatus as MailStatus
from core.training.models import get_subject_url
from core.uploads.models import OPEN_STATUSES, Upload, UploadStatus
from evaluation.models import SchemeAssignment
from grading.models import ResultVersion
from grading.queries.scoring_input import WEIGHTED_SCORES
from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.messenger_server import SECRET, FakeMessengerServer
from tools.fault_injection.ratings_file import GeneratedRatingsFile
from xuejian.status import queries

TERMS = [f"{year}-{year + 1}-{half}" for year in range(2000, 2099) for half in (1, 2)]
"""Each file is uploaded to its own term."""
_INCOMPLETE_FILE_TEXT = "did not arrive whole"  # the server was killed while it received the file


def build_ratings_file(term: str, seed: int) -> GeneratedRatingsFile:
    return GeneratedRatingsFile(seed * len(TERMS) + TERMS.index(term))


def create_university(messenger_server: FakeMessengerServer) -> None:
    """Create teachers of whom a third each is reached by mail, by 企业微信 and by 钉钉."""
    for code in TERMS:
        starts, ends = terms.get_default_dates(code)
        Term.objects.create(code=code, starts=starts, ends=ends)
    for index, number in enumerate(GeneratedRatingsFile(0).staff_numbers):
        address = "" if index % 3 else f"{number}@example.edu"
        if index % 3 == 2:
            messenger_server.invalid_users.add((Channel.WECOM, number))
        teacher = User.objects.create(username=number, name=f"Made-up {number}", email=address)
        teacher.set_roles([Role.TEACHER])
    for channel in (Channel.WECOM, Channel.DINGTALK):
        MessengerSettings.objects.create(
            channel=channel,
            is_enabled=True,
            client_id="made-up",
            encrypted_secret=encrypt_bytes(SECRET.encode()),
            agent_id=1,
            staff_id_pattern="{number}",
        )
    MailSettings.load()
    MailSettings.objects.update(per_minute=0)


def has_pending_work() -> bool:
    unsent = Notification.objects.filter(status__in=[MailStatus.WAITING, MailStatus.SENDING])
    return Job.objects.filter_pending().exists() or unsent.exists()


class WorkloadGenerator:
    def __init__(self, client: HttpClient, seed: int) -> None:
        self.client, self.seed = client, seed
        self._acknowledged_terms = set[str]()

    def submit_work(self, queues: Collection[str]) -> None:
        """Advance all work in progress, and add work to those of `queues` that are idle."""
        close_old_connections()
        with suppress(OSError, HTTPException, Error, LookupError):  # caused by an injected fault
            drafts = ResultVersion.objects.filter(published=None)
            if Queue.TRAINING in queues:
                self._start_training()
            if Queue.MAIL in queues and (draft := drafts.first()):
                self._publish_draft(draft)
            if queries.get_retryable_jobs().exists():
                self.client.submit_form(self.client.fetch_page(reverse("status:status")), "retry")
            if upload := Upload.objects.filter(status__in=OPEN_STATUSES).first():
                self._advance_upload(upload)
            elif Queue.UPLOADS in queues or (queues and not drafts.exists()):
                term = TERMS[Upload.objects.count()]
                content = build_ratings_file(term, self.seed).to_csv()
                self.client.upload_ratings(content, f"{term}.csv", {"term": term})
                self._acknowledged_terms.add(term)

    def _advance_upload(self, upload: Upload) -> None:
        if upload.is_busy:
            return
        page = self.client.fetch_page(upload.get_absolute_url())
        is_acknowledged = upload.options["term"] in self._acknowledged_terms
        if _INCOMPLETE_FILE_TEXT in page.text and not is_acknowledged:
            page.find_form("again").action = reverse("uploads:abandon", args=[upload.pk])
        button = "confirm" if upload.status == UploadStatus.PREVIEWED else "again"
        self.client.submit_form(page, button)

    def _start_training(self) -> None:
        use = (
            SchemeAssignment.objects.filter(round__result_versions__isnull=False)
            .order_by("pk")
            .first()
        )
        if use and not Job.objects.filter_pending().filter(queue=Queue.TRAINING).exists():
            self.client.submit_form(
                self.client.fetch_page(get_subject_url(WEIGHTED_SCORES, str(use.pk)))
            )

    def _publish_draft(self, draft: ResultVersion) -> None:
        if not Notification.objects.filter(status=MailStatus.WAITING).exists():
            self.client.submit_form(
                self.client.fetch_page(reverse("grading:publish", args=[draft.round_id]))
            )
