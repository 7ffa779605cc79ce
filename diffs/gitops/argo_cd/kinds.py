"""Name the API group of Argo CD's objects, and recognise its pointers in a file's text."""

from typing import Final

from diffs.model.lazy_regex import lazy

GROUP: Final = "argoproj.io"
# A chart may take the version from its values.
_API_VERSION: Final = lazy(r"""apiVersion["']?:\s*["']?(argoproj\.io/|\{\{)""")
_KIND: Final = lazy(r"""kind["']?:\s*["']?Application(Set)?\b""")


def may_point_here(text: str) -> bool:
    return "Application" in text and bool(_KIND.search(text) and _API_VERSION.search(text))
