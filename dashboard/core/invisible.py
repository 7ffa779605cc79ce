"""Spell out U+202E and its relatives on every page, whichever template or view drew the text."""

import re
from typing import Final

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from dashboard.core.middleware import Handler
from diffs.model.invisible import INVISIBLE, spell_out

# A form must send back what it was given. Users' text cannot match, because its `<` is escaped.
_FORM_VALUE: Final = re.compile(
    r"(<textarea\b.*?</textarea>|<(?:input|option|button)\b[^>]*>)", re.DOTALL
)


def spell_out_invisible_characters(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        is_text = response.get("Content-Type", "").startswith(("text/html", "text/plain"))
        if is_text and isinstance(response, HttpResponse) and INVISIBLE.search(response.text):
            parts = _FORM_VALUE.split(response.text)
            parts[::2] = map(spell_out, parts[::2])
            response.content = "".join(parts)
        return response

    return respond
