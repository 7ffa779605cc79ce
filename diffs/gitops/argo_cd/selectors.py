"""Evaluate the label selectors of generators."""

from collections.abc import Mapping

from diffs.gitops.argo_cd.rows import PLACEHOLDER
from diffs.gotemplate.fmt import to_text
from diffs.load.excerpt import Excerpt
from diffs.model.values import as_list, as_map


class Selector:
    def __init__(self, written: Excerpt) -> None:
        pairs = as_map(written["matchLabels"].value).items()
        # Each a key, whether the label must or must not match, and the values. None is any value.
        self.terms: list[tuple[str, bool, list[str] | None]] = [
            (key, True, [to_text(value)]) for key, value in pairs
        ]
        for term in written["matchExpressions"]:
            operator, values = term["operator"].value, as_list(term["values"].value)
            if operator not in (("In", "NotIn") if values else ("Exists", "DoesNotExist")):
                raise term.error(
                    "a selector takes In or NotIn with values, or Exists or DoesNotExist without"
                )
            texts = list(map(to_text, values)) or None
            self.terms.append((term["key"].value or "", operator in ("In", "Exists"), texts))

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(
            (key in labels and (values is None or labels[key] in values)) == must
            for key, must, values in self.terms
        )

    def may_match(self, labels: Mapping[str, str]) -> bool:
        """Judge a stand-in, of which any missing label or placeholder may have any value."""
        return all(
            key not in labels
            or PLACEHOLDER.search(f"{labels[key]} {values}")
            or (values is None or labels[key] in values) == must
            for key, must, values in self.terms
        )

    def implied_labels(self) -> dict[str, str]:
        """Give the labels that everything selected has."""
        return {
            k: values[0] for k, must, values in self.terms if must and values and not values[1:]
        }
