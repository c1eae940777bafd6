from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class UploadsConfig(AppConfig):
    name = "core.uploads"

    def ready(self) -> None:
        autodiscover_modules("importers")
