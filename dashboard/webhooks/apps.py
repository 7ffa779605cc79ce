from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "dashboard.webhooks"

    def ready(self) -> None:
        from dashboard.core.jobs.sweeper import every
        from dashboard.webhooks.services import purge_deliveries

        every(3600)(purge_deliveries)
