from django.apps import AppConfig

from dashboard.core.jobs import handlers


class DriftConfig(AppConfig):
    name = "dashboard.drift"

    def ready(self) -> None:
        from dashboard.drift import scheduling
        from dashboard.plans.signals import plan_finished
        from dashboard.reviews.signals import plan_announced

        plan_finished.connect(scheduling.on_plan_finished)
        plan_announced.connect(scheduling.on_plan_announced)
        handlers.register(
            self.get_model("DriftCheck"),
            run="dashboard.drift.worker.run_check",
            on_failure="dashboard.drift.worker.on_check_failed",
        )
