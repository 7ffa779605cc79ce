from django.apps import AppConfig

from dashboard.core.jobs import handlers


class RepositoriesConfig(AppConfig):
    name = "dashboard.repositories"

    def ready(self) -> None:
        from dashboard.core.jobs.sweeper import every
        from dashboard.plans.signals import plan_finished
        from dashboard.repositories import scheduling, watching
        from dashboard.reviews.signals import plan_announced

        for signal in (plan_finished, plan_announced):
            signal.connect(scheduling.on_plan_changed)
        every(1)(scheduling.poll)
        every(5)(watching.watch_statuses)
        every(3600)(scheduling.purge_branch_jobs)
        for model, module in (("SyncJob", "syncing"), ("ReportJob", "reporting")):
            path = f"{self.name}.{module}"
            handlers.register(self.get_model(model), f"{path}.run", f"{path}.on_failure")
        handlers.register(self.get_model("BranchJob"), f"{self.name}.branches.run_branch_job")
