from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "dashboard.reviews"

    def ready(self) -> None:
        from dashboard.plans.signals import plan_finished
        from dashboard.reviews.events import on_plan_finished

        plan_finished.connect(on_plan_finished)
