"""Storing the flags and topics of comments, and changing the word lists that give them."""

import hashlib
from collections.abc import Sequence
from itertools import batched

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from core.campus.bulk import analyze_on_commit
from core.campus.locks import yield_write_lock
from core.campus.models import AuditEvent, Role, User
from core.campus.permissions import check_role
from core.i18n import N_
from evaluation import signals
from evaluation.calculation.comments.batches import screen_comments
from evaluation.calculation.comments.screening import (
    CommentFlag,
    get_builtin_words,
)
from evaluation.models import ClassRatings, Comment, CommentWordList, RatingBatch, Round
from evaluation.queries.word_lists import compute_screening_digest, get_word_lists

_ROWS_PER_TRANSACTION = 50_000

type _ScreenedRow = tuple[int, int, int, str, int]
"""The digest, the flags without and with an outcome, the topics and the id of a comment."""


def get_unscreened_batches() -> QuerySet[RatingBatch]:
    """Return the batches with comments that the current word lists have not been applied to."""
    return RatingBatch.objects.filter(
        Exists(Comment.objects.filter(ratings__batch=OuterRef("pk")))
    ).exclude(screening_digest=compute_screening_digest(get_word_lists()))


def needs_screening(round_: Round | int) -> bool:
    return get_unscreened_batches().filter(assignment__round=round_).exists()


def screen_round(round_: Round | int) -> None:
    """Bring the flags and topics of the round's comments up to date. No decision changes.

    Call it outside a transaction, which would hold SQLite's write lock for seconds.
    """
    while needs_screening(round_):  # the office may change a list meanwhile
        word_lists = get_word_lists()
        digest = compute_screening_digest(word_lists)
        for batch in get_unscreened_batches().filter(assignment__round=round_):
            stored = Comment.objects.filter(ratings__batch=batch).values_list(
                "pk", "ratings__course", "text", "digest", "flags", "topics"
            )
            results = screen_comments({row[2] for row in stored}, word_lists)
            changed_rows = []
            for pk, course, text, *stored_values in stored:
                flags, topic_keys = results[text]
                topics = f" {' '.join(topic_keys)} " if topic_keys else ""
                text_digest = _compute_text_digest(course, text)
                if stored_values != [text_digest, flags, topics]:
                    reported_flags = flags.value | CommentFlag.ALLEGATION.value
                    changed_rows.append((text_digest, flags.value, reported_flags, topics, pk))
            _store_rows(batch, changed_rows, digest)
            analyze_on_commit(len(changed_rows), Comment, ClassRatings, RatingBatch)


@transaction.atomic
def save_word_list(key: str, words: Sequence[str], user: User) -> None:
    """Make `words` the list `key`. An unknown key adds a topic, and no words remove it again."""
    check_role(user, Role.OFFICE)
    builtin_words = get_builtin_words(key)
    previous_words = get_word_lists().get(key, [])
    changes = {
        "added": [word for word in words if word not in builtin_words],
        "removed": [word for word in builtin_words if word not in words],
    }
    if set(words) == set(previous_words):
        return
    if any(changes.values()):
        CommentWordList.objects.update_or_create(key=key, defaults=changes)
    else:
        CommentWordList.objects.filter(key=key).delete()
    AuditEvent.record(
        user,
        N_("Changed the comment word list “%(key)s”. Added: %(added)s. Removed: %(removed)s."),
        key=key,
        added=len(set(words) - set(previous_words)),
        removed=len(set(previous_words) - set(words)),
    )
    signals.word_lists_changed.send(CommentWordList)


def _compute_text_digest(course: str, text: str) -> int:
    """Return a 62-bit hash, which fits a signed 64-bit column."""
    return (
        int.from_bytes(hashlib.blake2b(f"{course}\n{text}".encode(), digest_size=8).digest()) >> 2
    )


def _store_rows(batch: RatingBatch, rows: Sequence[_ScreenedRow], digest: str) -> None:
    # The statement reads `outcome`, because a reviewer may have set it since the rows were read.
    statement = (
        f"UPDATE {connection.ops.quote_name(Comment._meta.db_table)} SET digest = %s, "
        "flags = CASE WHEN outcome = '' THEN %s ELSE %s END, topics = %s WHERE id = %s"
    )
    chunks = list(batched(rows, _ROWS_PER_TRANSACTION, strict=False)) or [()]
    for chunk in chunks:
        is_last = chunk is chunks[-1]
        with transaction.atomic(), connection.cursor() as cursor:
            # This update comes first, so that its row lock serialises two concurrent screenings.
            RatingBatch.objects.filter(pk=batch.pk).update(
                screening_digest=digest if is_last else ""
            )
            cursor.executemany(statement, chunk)
        if not is_last:
            yield_write_lock()
