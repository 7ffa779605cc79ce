from importlib import import_module

from django.apps import AppConfig


class PlansConfig(AppConfig):
    name = "dashboard.plans"

    def ready(self) -> None:
        import_module("dashboard.plans.retention")  # Registers its chore.
