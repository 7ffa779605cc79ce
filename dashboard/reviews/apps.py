from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "dashboard.reviews"

    def ready(self) -> None:
        from dashboard.core.jobs import handlers
        from dashboard.plans.signals import plan_finished
        from dashboard.reviews import events, rechecks
        from dashboard.targets.signals import rules_changed

        plan_finished.connect(events.on_plan_finished)
        plan_finished.connect(rechecks.on_plan_finished)
        rules_changed.connect(rechecks.queue_recheck)
        handlers.register(self.get_model("Recheck"), run="dashboard.reviews.rechecks.run_recheck")
