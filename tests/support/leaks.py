import base64

from diffs.report.document import dump
from diffs.report.html import render_html
from diffs.report.markdown import render_markdown
from diffs.report.text import render_text


def every_format(plan):
    return dump(plan).decode() + render_text(plan) + render_markdown(plan) + render_html(plan)


def leaked(secrets, text):
    """The secrets that the text holds, in clear or as base64."""
    return [s for s in secrets if s in text or base64.b64encode(s.encode()).decode() in text]
