"""What the API server does with a value and its OpenAPI v3 schema, in the subset that CRDs use.

No function changes its arguments. Results may share parts with them. A schema is a user's file,
so a keyword of the wrong type is ignored.
"""

from diffs.merge.openapi.budget import ValidationBudget
from diffs.merge.openapi.structure import apply_defaults, prune
from diffs.merge.openapi.validation import Verdict, validate

__all__ = ["ValidationBudget", "Verdict", "apply_defaults", "prune", "validate"]
