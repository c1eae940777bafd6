"""Signals about the roster. Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

roster_changed = Signal()
"""People, courses or classes were changed in a way that can affect results."""

enrolments_changed = Signal()
"""Students were added to or dropped from the teaching classes `class_ids`."""

student_statuses_changed = Signal()
"""The enrolment status of some students was changed, for example to 休学."""

student_majors_changed = Signal()
"""The major or the year of entry of some students was changed."""

merging = Signal()
"""The duplicate `source` is about to be merged into `target` by `actor`.

The sender is `User` or `Student`. Afterwards every foreign key to `source` is moved to `target`.
A receiver resolves rows that would then violate a unique constraint, rewrites primary keys that
it keeps in JSON, or raises `ActionNotAllowedError`. For a `User` it may return a list of models
whose remaining rows stay with `source`.
"""

merged = Signal()
"""`source` was merged into `target`, with the same arguments as `merging`."""
