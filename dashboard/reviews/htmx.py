"""Shows a refusal inside the review panel's form, so that what the user typed stays there."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Concatenate, ParamSpec

from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django_htmx.http import reswap, retarget

from dashboard.core.errors import ConflictError, InvalidError
from dashboard.core.htmx import is_fragment

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]


def objections_inline(view: View[P]) -> View[P]:
    @wraps(view)
    def answer(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except (ConflictError, InvalidError) as error:
            if not is_fragment(request):
                raise
            alert = format_html('<p class="alert danger">{}</p>', error.message)
            response = HttpResponse(alert, status=HTTPStatus.UNPROCESSABLE_ENTITY)
            return reswap(retarget(response, "find .objection"), "innerHTML")

    return answer
