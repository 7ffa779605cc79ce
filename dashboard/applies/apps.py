from django.apps import AppConfig

from dashboard.core.jobs import handlers


class AppliesConfig(AppConfig):
    name = "dashboard.applies"

    def ready(self) -> None:
        handlers.register(
            self.get_model("Apply"),
            run="dashboard.applies.worker.run_apply",
            on_failure="dashboard.applies.worker.wrap_up",
        )
