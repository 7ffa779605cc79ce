"""Find the schema of a kind, among the built-in ones or in a CRD."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cache

from diffs.merge.builtin import table
from diffs.merge.builtin.retired import retirement, served_versions
from diffs.merge.kinds import BuiltinKind, CustomKind, Kind, SchemalessKind
from diffs.model.no_schema import NO_SCHEMA, NOT_PREDICTED, no_schema_message
from diffs.model.outcome import Notice
from diffs.model.values import Object, as_list, as_map, dig


class Schemas:
    """`find_crd(group, kind)` gives a CRD's body or None. It is asked only for custom kinds."""

    def __init__(self, find_crd: Callable[[str, str], Object | None]) -> None:
        self._find_crd = cache(find_crd)
        self._kinds: dict[tuple[str, str], Kind] = {}

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        if entry := table.kinds().get(f"{group}/{kind}"):
            return bool(entry["namespaced"])
        scope = dig(self._crd(group, kind), "spec", "scope")
        return scope == "Namespaced" if scope in ("Namespaced", "Cluster") else None

    def kind(self, api_version: str, kind: str) -> Kind:
        if (api_version, kind) not in self._kinds:
            self._kinds[api_version, kind] = self._look_up(api_version, kind)
        return self._kinds[api_version, kind]

    def _crd(self, group: str, kind: str) -> Object | None:
        # The group of a CRD always has a dot.
        return self._find_crd(group, kind) if "." in group else None

    def _look_up(self, api_version: str, kind: str) -> Kind:
        group, _, version = api_version.rpartition("/")
        entry = table.kinds().get(f"{group}/{kind}")
        if entry and version in entry["versions"]:
            return BuiltinKind(entry["versions"][version])
        if reason := retirement(api_version, kind):
            return SchemalessKind(
                _not_built_in(api_version, kind), _no_match(api_version, kind, reason)
            )
        if not entry and (crd := self._crd(group, kind)):
            return _custom_kind(as_map(crd.get("spec")), api_version, kind)
        if entry or "." not in group:
            return SchemalessKind(_not_built_in(api_version, kind))
        return SchemalessKind(_no_schema(api_version, kind))


def _custom_kind(spec: Object, api_version: str, kind: str) -> Kind:
    versions = map(as_map, as_list(spec.get("versions")))
    served = {str(v.get("name")): v for v in versions if v.get("served") is not False}
    version = served.get(api_version.rpartition("/")[2])
    if served and version is None:
        reason = f"its CRD serves {', '.join(served)}"
        return SchemalessKind(refusal=_no_match(api_version, kind, reason))
    schema = as_map(dig(version, "schema", "openAPIV3Schema"))
    if not schema:
        return SchemalessKind(_no_schema(api_version, kind))
    return CustomKind(
        schema,
        guards_status=dig(version, "subresources", "status") is not None,
        converts_trivially=dig(spec, "conversion", "strategy") == "None",
    )


def _no_match(api_version: str, kind: str, reason: str) -> str:
    return f'no matches for kind "{kind}" in version "{api_version}": {reason}'


def _no_schema(api_version: str, kind: str) -> Notice:
    return Notice("note", NO_SCHEMA, no_schema_message([f"{kind} in {api_version}"]))


def _not_built_in(api_version: str, kind: str) -> Notice:
    known = [name.partition("/")[2] for name in table.kinds()]
    close = get_close_matches(kind[:100], known, n=1, cutoff=0.8)
    hint = f" It has {close[0]} in {served_versions(close[0])[-1]}." if close else ""
    return Notice(
        "warning",
        NO_SCHEMA,
        f"Kubernetes {table.kubernetes_version()} does not serve {kind} in {api_version} by "
        f"default, so {NOT_PREDICTED}.{hint} Plan with --live to ask your cluster.",
    )
