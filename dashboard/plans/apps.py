from importlib import import_module

from django.apps import AppConfig

from dashboard.core.jobs import handlers


class PlansConfig(AppConfig):
    name = "dashboard.plans"

    def ready(self) -> None:
        import_module("dashboard.plans.retention")  # Registers its chore.
        handlers.register(
            self.get_model("PlanJob"),
            run="dashboard.plans.jobs.worker.run_plan_job",
            on_failure="dashboard.plans.jobs.worker.on_job_failed",
        )
