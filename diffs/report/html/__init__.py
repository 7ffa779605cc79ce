"""The review page as HTML. The dashboard uses these same parts; none of them needs Django."""

from diffs.report.html.document import render_html

__all__ = ["render_html"]
