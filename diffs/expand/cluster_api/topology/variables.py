"""Defaults and validates a Cluster's variables. The defaults are stored in the Cluster."""

from collections.abc import Iterator, Mapping

from diffs.expand.cluster_api.api.defaults import with_defaults_of
from diffs.expand.cluster_api.api.fields import maps, put, text
from diffs.expand.cluster_api.topology.inputs import (
    INFRASTRUCTURE_ROLE,
    TOPOLOGY,
    ClassLayout,
    Cluster,
    Role,
    named,
    values_by_name,
)
from diffs.merge.openapi import ValidationBudget, Verdict, apply_defaults, validate
from diffs.merge.problem import Problem, invalid, required
from diffs.model.paths import Path, get_at
from diffs.model.values import ABSENT, Json, Object, as_map, clone, dig, same

VARIABLES = (*TOPOLOGY, "variables")


def schema_of(definition: Object) -> Object:
    return as_map(dig(definition, "schema", "openAPIV3Schema"))


def variable_lists(cluster: Cluster) -> Iterator[Path]:
    """Yield the paths of the Cluster's variables and of each group's overrides."""
    yield VARIABLES
    for role in cluster.sections:
        if role != INFRASTRUCTURE_ROLE:
            yield overrides_path(cluster, role)


def overrides_path(cluster: Cluster, role: Role) -> Path:
    return (*cluster.sections[role].path, "variables", "overrides")


class Variables:
    """The variable definitions of one ClusterClass."""

    def __init__(self, layout: ClassLayout) -> None:
        self.definitions = {text(item, "name"): item for item in maps(layout.spec, "variables")}
        self._budget = ValidationBudget()
        # An extension may define more variables, so an unknown name is then not an error.
        self._open_ended = any(
            dig(patch, "external", "discoverVariablesExtension")
            for patch in maps(layout.spec, "patches")
        )

    def defaulted(self, cluster: Cluster) -> Cluster:
        """Return the Cluster with the variable defaults that the webhook and controller store."""
        body = cluster.body | {"spec": clone(cluster.body["spec"])}
        values = maps(body, *VARIABLES)
        listed = values_by_name(values)
        values += [
            {"name": name}
            for name, definition in self.definitions.items()
            if name not in listed and schema_of(definition).get("default") is not None
        ]
        if values:
            put(body, VARIABLES, values)
        for path in variable_lists(cluster):
            for item in maps(get_at(body, path)):
                if definition := self.definitions.get(text(item, "name")):
                    item["value"] = apply_defaults(item.get("value"), schema_of(definition))
        return Cluster(body, cluster.source)

    def check(self, cluster: Cluster, old: Cluster | None = None) -> Verdict:
        """Validate a defaulted Cluster. Only the webhook passes `old`, for CEL's `oldSelf`."""
        verdict = Verdict()
        listed = values_by_name(get_at(cluster.body, VARIABLES))
        verdict.problems.extend(
            required(*VARIABLES, detail=f'required variable "{name}" must be set')
            for name, definition in self.definitions.items()
            if definition.get("required") is True and name not in listed
        )
        for path in variable_lists(cluster):
            items = maps(get_at(cluster.body, path))
            if len(values_by_name(items)) < len(items):
                verdict.problems.append(invalid("a variable is set more than once", *path))
            earlier = values_by_name(get_at(old.body, path)) if old and items else {}
            for name, value in values_by_name(items).items():
                self._check_value(name, value, earlier, (*path, named(name)), verdict)
        return verdict

    def _check_value(
        self, name: str, value: Json, earlier: Mapping[str, Json], path: Path, verdict: Verdict
    ) -> None:
        if name in self.definitions:
            schema, old = schema_of(self.definitions[name]), earlier.get(name, ABSENT)
            found = validate(value, schema, old, budget=self._budget)
            verdict.problems.extend(problem.under(*path, "value") for problem in found.problems)
            verdict.unevaluated.extend(rule.under(*path, "value") for rule in found.unevaluated)
        elif not self._open_ended:
            verdict.problems.append(Problem(path, "the class does not define this variable"))


def keep_stored_defaults(stored: Cluster, written: Cluster, applied: Cluster) -> Cluster:
    """Return `applied` with the stored defaults that a server-side apply leaves in place.

    `written` is what clients had sent, so the rest of `stored` is defaults, which no manager owns.
    A default stays unless the manifest stops listing the variable or list that contains it.
    """
    body = applied.body | {"spec": clone(applied.body["spec"])}
    for path in variable_lists(applied):
        before, sent, after = (
            dict(values_by_name(get_at(cluster.body, path)))
            for cluster in (stored, written, applied)
        )
        if (
            before
            and (after or not sent)
            and not same(kept := with_defaults_of(before, sent, after), after)
        ):
            items = [{"name": name, "value": value} for name, value in kept.items()]
            holder = path[:-1] if path == VARIABLES else path[:-2]
            put(as_map(get_at(body, holder)), tuple(map(str, path[len(holder) :])), items)
    return Cluster(body, applied.source)
