from django.apps import AppConfig

from dashboard.core.jobs import handlers


class WebhooksConfig(AppConfig):
    name = "dashboard.webhooks"

    def ready(self) -> None:
        from dashboard.core.jobs.sweeper import every
        from dashboard.webhooks.services import purge_deliveries

        every(3600)(purge_deliveries)
        handlers.register(self.get_model("Delivery"), run="dashboard.webhooks.sending.deliver")
