from importlib import import_module

from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "core.outbox"

    def ready(self) -> None:
        import_module("core.outbox.receivers")
