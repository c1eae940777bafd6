from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EvaluationConfig(AppConfig):
    name = "evaluation"

    def ready(self) -> None:
        from evaluation import receivers  # noqa: F401 - importing connects them
        from evaluation.services.schemes import install_builtin_schemes

        post_migrate.connect(install_builtin_schemes, sender=self)
