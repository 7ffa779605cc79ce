"""/healthz: the only open route. It comes first, since probes send any Host and no TLS."""

from django.db import Error, connection
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from dashboard.core.middleware import Handler


def health_middleware(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponseBase:
        if request.path != "/healthz":
            return get_response(request)
        if "ready" in request.GET and not _database_answers():
            return JsonResponse({"status": "the database is unavailable"}, status=503)
        return JsonResponse({"status": "ok"})

    return answer


def _database_answers() -> bool:
    """Check only the database: without the broker, plans are still accepted and shown."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error:
        return False
    return True
