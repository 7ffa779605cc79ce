"""Every route. /healthz is answered earlier, by dashboard.core.health."""

from django.conf import settings
from django.urls import include, path

from dashboard.api.routes import api

handler500 = "dashboard.core.middleware.server_error"
urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("dashboard.accounts.urls")),
    path("", include("dashboard.reviews.plan_pages")),
    path("", include("dashboard.targets.urls")),
    path("", include("dashboard.activity.views")),
    path("", include("dashboard.webhooks.urls")),
    path("", include("dashboard.reviews.urls")),
    path("", include("dashboard.reviews.trail_pages")),
    path("", include("dashboard.repositories.urls")),
    path("", include("dashboard.applies.urls")),
    path("", include("dashboard.erasure.views")),
]
if settings.OIDC:
    urlpatterns.append(path("", include("dashboard.accounts.sso")))
