"""One drill on one installation, from the first upload to the report."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from core.campus.models import Role, User
from core.jobs.attempts import MAX_ATTEMPTS
from core.jobs.models import Job
from core.outbox.models import Delivery, Notification
from core.training.models import TrainingRun
from core.uploads.models import OPEN_STATUSES, Upload
from tools.fault_injection import invariants, submissions, workload
from tools.fault_injection.faults import QUEUE_LABELS, Fault, FaultInjector
from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.installation import DrillInstallation
from tools.fault_injection.servers import wait_until
from xuejian.status import queries

RECOVERY_TIMEOUT = 300  # seconds for the work to end after the last fault


def run_drill(
    site: DrillInstallation, client: HttpClient, faults: int, seed: int, minutes: float
) -> bool:
    """Print the counts and any violations, and return whether there were none."""
    started = time.monotonic()
    workload.create_university(site.messenger_server)
    generator, injector = (
        workload.WorkloadGenerator(client, seed),
        FaultInjector(site, faults, seed),
    )
    survey = submissions.open_survey(workload.TERMS[-1], User.objects.with_role(Role.TEACHER)[0])
    students = submissions.SubmissionGenerator(site.url, survey)
    _inject_faults(generator, students, injector, until=started + 60 * minutes)
    with suppress(TimeoutError):  # the invariants report any unfinished work
        wait_until(partial(_is_work_finished, generator), RECOVERY_TIMEOUT)
    received = _count_arrivals(site)
    violations = [
        *([f"time ran out with faults left: {len(injector.planned)}"] if injector.planned else []),
        *invariants.check_jobs(),
        *invariants.check_uploads(partial(workload.build_ratings_file, seed=seed)),
        *invariants.check_training(),
        *submissions.check_submissions(students.acknowledged_comments),
        *invariants.check_mail(received),
        *invariants.check_channels(),
        *invariants.check_files(process.log for process in site.processes),
    ]
    print(f"{site.setup}, seed {seed}: {time.monotonic() - started:.0f} s")
    _print_report(injector, received)
    print(
        f"Survey responses acknowledged: {len(students.acknowledged_comments)}, "
        f"and retries: {students.retry_count}"
    )
    print("\n".join(f"VIOLATION: {violation}" for violation in violations) or "Passed.", flush=True)
    return not violations


def _inject_faults(
    generator: workload.WorkloadGenerator,
    students: submissions.SubmissionGenerator,
    injector: FaultInjector,
    until: float,
) -> None:
    stop_event = threading.Event()

    def generate_work() -> None:
        while not stop_event.wait(0.2):
            generator.submit_work({fault.queue for fault in injector.planned.copy()})

    with ThreadPoolExecutor() as threads:
        future = threads.submit(generate_work)
        student_future = threads.submit(students.submit_responses, stop_event)
        try:
            while injector.planned and time.monotonic() < until and not future.done():
                injector.site.restart_exited_processes()
                injector.inject_next_fault()
        finally:
            stop_event.set()
        future.result()
        student_future.result()
    injector.site.restart_exited_processes()


def _count_arrivals(site: DrillInstallation) -> Counter[str]:
    """Count the messages that arrived through any channel, by their notification's token."""
    tokens = {str(pk): token for pk, token in Notification.objects.values_list("pk", "token")}
    numbers = (message.text.rpartition("#")[2] for message in site.messenger_server.received)
    return site.smtp_server.received + Counter(tokens.get(number, number) for number in numbers)


def _is_work_finished(generator: workload.WorkloadGenerator) -> bool:
    generator.submit_work([])
    to_retry = queries.get_retryable_jobs()
    is_open = Upload.objects.filter(status__in=OPEN_STATUSES).exists()
    return not (is_open or workload.has_pending_work() or to_retry.exists())


def _print_report(injector: FaultInjector, received: Counter[str]) -> None:
    print(f"Faults: {injector.injected.total()}")
    for name in injector.handlers:
        during = (
            f"{generate_work} {injector.injected[Fault(name, queue)]}"
            for queue, generate_work in QUEUE_LABELS.items()
        )
        print(f"  {name}: {', '.join(during)}")
    attempts = list(Job.objects.values_list("attempt", flat=True))
    interrupted = sum(min(attempt - 1, MAX_ATTEMPTS) for attempt in attempts if attempt)
    print(f"Attempts interrupted: {interrupted}")
    for label, statuses in {
        "Jobs": Job.objects.values_list("status", flat=True),
        "Uploads": Upload.objects.values_list("status", flat=True),
        "Training runs": TrainingRun.objects.values_list("job__status", flat=True),
        "Messages": Notification.objects.values_list("status", flat=True),
        "Sent by": Delivery.objects.filter(status="sent").values_list("channel", flat=True),
    }.items():
        print(
            f"{label}:",
            ", ".join(f"{count} {name}" for name, count in Counter(statuses).most_common()),
        )
    print(
        f"Arrived: {len(received)}, and more than once: "
        f"{sum(count > 1 for count in received.values())}"
    )
