"""Go's text/template with Sprig, safe to run on untrusted input.

gotpl supplies the parser and most Sprig functions. The evaluator is ours: gotpl's drops a missing
value from a pipeline and cannot say which data a piece of output came from.
"""

from diffs.gotemplate.dialect import HERMETIC, PLAIN, Dialect, Function
from diffs.gotemplate.errors import FailCalledError, TemplateError
from diffs.gotemplate.rendered import Rendered, Span
from diffs.gotemplate.template import Template, compile_template

__all__ = [
    "HERMETIC",
    "PLAIN",
    "Dialect",
    "FailCalledError",
    "Function",
    "Rendered",
    "Span",
    "Template",
    "TemplateError",
    "compile_template",
]
