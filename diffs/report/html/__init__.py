"""Draw the review page as HTML. The dashboard uses the same parts, which need no Django."""

from diffs.report.html.document import render_html, stream_html

__all__ = ["render_html", "stream_html"]
