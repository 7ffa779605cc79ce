"""Builds the URLs that the links on a stored plan's page lead to."""

from urllib.parse import quote, urlencode

from django.urls import reverse

from dashboard.plans.models import Plan


class PlanLinks:
    """Implements diffs.report.html.links.Links."""

    def __init__(self, plan: Plan) -> None:
        self._id, self._git = plan.pk, plan.git
        # Reversed once, since a page has hundreds of links.
        self._detail, self._change, self._lines = (
            reverse(f"plans:{name}", args=[plan.pk]) for name in ("detail", "change", "lines")
        )

    def change(self, address: str) -> str:
        return f"{self._change}?{urlencode({'address': address}, safe='/')}"

    def filtered(self, **filters: str) -> str:
        return f"{self._detail}?{urlencode(filters)}#changes"

    def lines(self, address: str, start: int, stop: int | None = None) -> str:
        query = {"address": address, "start": start} | ({} if stop is None else {"stop": stop})
        return f"{self._lines}?{urlencode(query, safe='/')}"

    def page(self, name: str, number: int) -> str:
        return reverse("plans:more", args=[self._id, name, number])

    def source(self, file: str, line: int | None, is_old: bool) -> str | None:
        """Link only to the repository's own files, not those in a chart's archive or a download."""
        if file.partition("/")[0] not in self._git.get("tops", ()) or ".tgz" in file:
            return None
        url = self._git["base_files_url" if is_old else "files_url"]
        return f"{url}{quote(file)}{f'#L{line}' if line else ''}" if url else None
