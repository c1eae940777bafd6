from django.dispatch import Signal

notifications_approved = Signal()
"""Sent inside the approving transaction, with `user` and `notification_ids`."""

batch_starting = Signal()
"""Sent before each batch of deliveries is selected, so that a receiver can hold notifications."""
