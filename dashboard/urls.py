"""Every route. /healthz is answered earlier, by dashboard.core.health."""

from django.urls import include, path

from dashboard.api.routes import api

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("dashboard.accounts.urls")),
]
