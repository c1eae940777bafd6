"""Signals by which the apps above keep their results in step with a round."""

from django.dispatch import Signal

round_opened = Signal()
"""`round_` was created as a copy of the round `last`, which is None for the first round."""
round_changed = Signal()
"""The results of `round_` may be out of date."""
teachers_unrated = Signal()
"""The upload that created `teachers` (primary keys) for `round_` is being undone."""
round_discarded = Signal()
"""`round_` is about to be deleted, because it is empty or its opening upload is being undone."""
batch_undoing = Signal()
"""`batch` is being undone. Receivers add to `retained_ids` each class whose comments must stay."""
comments_moved = Signal()
"""Some comments of the `ClassRatings` row `source` now belong to the new row `target`."""
pending_ratings_requested = Signal()
"""A receiver returns True if it is collecting ratings that it will store under `assignment`."""
respondent_count_requested = Signal()
"""A receiver returns how many students answered its questionnaire for the class of `ratings`."""
word_lists_changed = Signal()
"""The office changed a list of the words that flag comments or tag their topics."""
