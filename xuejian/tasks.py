from core.jobs.attempts import JobAttempt
from core.jobs.models import Queue
from core.jobs.registry import task
from core.jobs.worker import periodic_task
from xuejian import database
from xuejian.erasure import services, sign_in_records


@task("xuejian.erase_term", Queue.TRAINING, minutes=60)
def erase_term(attempt: JobAttempt, term_code: str) -> None:
    services.erase_term_alerts(term_code)
    with attempt.finish_atomically():
        services.erase_term(term_code)


@periodic_task(Queue.TRAINING, seconds=300)
def purge_sign_in_records() -> None:
    sign_in_records.purge_expired_records()


@periodic_task(Queue.TRAINING, seconds=3600)
def delete_old_upgrade_backups() -> None:
    database.delete_old_upgrade_backups()
