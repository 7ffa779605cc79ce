"""List a kustomization's `helmCharts`, with those of the deprecated generator."""

from collections.abc import Iterator

from diffs.kustomize.config.entries import Entry

# The fields of the deprecated `helmChartInflationGenerator`, by their names in `helmCharts`.
_OLD_NAMES = {
    "name": "chartName",
    "version": "chartVersion",
    "repo": "chartRepoUrl",
    "valuesFile": "values",
    "valuesInline": "valuesLocal",
    "valuesMerge": "valuesMerge",
    "releaseName": "releaseName",
}


def chart_entries(settings: Entry, namespace: str) -> Iterator[Entry]:
    """Yield a kustomization's charts, each with the fields that it takes from around it."""
    old = settings.entries("helmChartInflationGenerator")
    homes = (entry.text("chartHome") for entry in reversed(old) if "helmGlobals" not in settings)
    shared = {
        "chartHome": next(filter(None, homes), settings.entry("helmGlobals").text("chartHome"))
    }
    renamed = (
        Entry({new: one.fields[name] for new, name in _OLD_NAMES.items() if name in one}, one.place)
        for one in old
    )
    for entry in (*settings.entries("helmCharts"), *renamed):
        placed = {"namespace": entry.text("namespace") or namespace}
        yield Entry(entry.fields | shared | placed, entry.place)
