from importlib import import_module

from django.apps import AppConfig


class XuejianConfig(AppConfig):
    name = "xuejian"

    def ready(self) -> None:
        import_module("xuejian.checks")
