from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class TrainingConfig(AppConfig):
    name = "core.training"

    def ready(self) -> None:
        autodiscover_modules("training_sources")
