from django.apps import AppConfig


class PredictorConfig(AppConfig):
    name = "predictor"

    def ready(self) -> None:
        # Django imports this module before models may be loaded, so these cannot be at the top.
        from core.outbox import kinds
        from predictor import receivers  # noqa: F401
        from predictor.emails.kinds import KIND_LABELS

        kinds.KIND_LABELS.update(KIND_LABELS)
