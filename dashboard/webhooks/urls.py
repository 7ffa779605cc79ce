from django.urls import path

from dashboard.webhooks import views

app_name = "webhooks"
urlpatterns = [
    path("webhooks", views.webhook_list, name="list"),
    path("webhooks/<int:webhook_id>/test", views.send_test, name="test"),
    path("webhooks/<int:webhook_id>/delete", views.delete_webhook, name="delete"),
]
