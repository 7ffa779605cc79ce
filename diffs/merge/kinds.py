"""Default and validate one version of a kind: built in, defined by a CRD, or without a schema."""

from abc import ABC, abstractmethod
from functools import cached_property

import orjson

from diffs.merge import names, openapi
from diffs.merge.builtin import table
from diffs.merge.builtin.empties import empty_value_problems
from diffs.merge.builtin.encoding import round_trip
from diffs.merge.builtin.preparation import prepare
from diffs.merge.fields.learn import learn_shape
from diffs.merge.fields.shape import ANY, DEDUCED, Shape, resource_fields, shape_of_schema
from diffs.merge.openapi.structure import EMBEDDED
from diffs.merge.problem import UNDECLARED, UNSUPPORTED, Problem, rejection
from diffs.merge.write import Write
from diffs.model.change import Fidelity
from diffs.model.errors import LimitError
from diffs.model.outcome import Notice
from diffs.model.paths import describe
from diffs.model.resource import Address
from diffs.model.values import ABSENT, Json, Object


class Kind(ABC):
    fidelity: Fidelity = "emulated"
    # What to tell the user about every object of this kind.
    notices: tuple[Notice, ...] = ()
    # Why the server does not serve it.
    refusal: str | None = None
    # Whether an apply leaves `status` alone.
    guards_status = True
    # Whether it reads the same in each of its versions.
    converts_trivially = False

    @abstractmethod
    def shape(self, stored: Object, applied: Object) -> Shape: ...

    @abstractmethod
    def default_and_normalise(self, body: Object, problems: list[Problem]) -> Object:
        """A copy with defaults and normal forms. What cannot be decoded goes in `problems`."""

    def prepare(self, write: Write) -> None:
        """Add to a normalised object what the server derives when it stores it."""
        return

    def request_problems(self, merged: Object, exists: bool) -> list[Problem]:
        """Find the faults that defaulting would hide."""
        return []

    def rejection(self, address: Address, problems: list[Problem]) -> str | None:
        return rejection(address, problems)

    @abstractmethod
    def validate(self, write: Write) -> list[Problem]: ...


class BuiltinKind(Kind):
    def __init__(self, type_name: str) -> None:
        self._shape = table.shape_named(type_name)

    def shape(self, stored: Object, applied: Object) -> Shape:
        return self._shape

    def default_and_normalise(self, body: Object, problems: list[Problem]) -> Object:
        normalised: Object = round_trip(body, self._shape, problems)
        normalised.pop("status", None)
        return normalised

    def prepare(self, write: Write) -> None:
        prepare(write, self._shape.name)

    def request_problems(self, merged: Object, exists: bool) -> list[Problem]:
        return list(empty_value_problems(merged, self._shape.name, exists))

    def rejection(self, address: Address, problems: list[Problem]) -> str | None:
        message = rejection(address, problems)
        if any(problem.message.startswith((UNDECLARED, UNSUPPORTED)) for problem in problems):
            return (
                f"{message} (checked against Kubernetes {table.kubernetes_version()}; if the field "
                "or value is newer than that, plan with --live to ask your cluster)"
            )
        return message

    def validate(self, write: Write) -> list[Problem]:
        from diffs.merge.builtin.validation import builtin_problems

        return builtin_problems(write, self._shape)


class SchemalessKind(Kind):
    """A kind whose CRD was not found. Only the metadata of its objects is validated."""

    fidelity: Fidelity = "approximate"

    def __init__(self, notice: Notice | None = None, refusal: str | None = None) -> None:
        self.notices = (notice,) if notice else ()
        self.refusal = refusal
        self._metadata = table.shape_named(table.OBJECT_META)
        self._bare = Shape(ANY, resource_fields(self._metadata), DEDUCED)

    def shape(self, stored: Object, applied: Object) -> Shape:
        return learn_shape(stored, applied, self._bare)

    def default_and_normalise(self, body: Object, problems: list[Problem]) -> Object:
        found: list[Problem] = []
        metadata = round_trip(body.get("metadata"), self._metadata, found)
        problems += [problem.under("metadata") for problem in found]
        return body | {"metadata": metadata}

    def validate(self, write: Write) -> list[Problem]:
        from diffs.merge.builtin.validation import metadata_problems

        # An aggregated API may allow any name that fits in a URL.
        return metadata_problems(write, names.path_segment)


class CustomKind(SchemalessKind):
    fidelity: Fidelity = "emulated"

    def __init__(self, schema: Object, guards_status: bool, converts_trivially: bool) -> None:
        super().__init__()
        self._schema = schema | {EMBEDDED: True}
        self._embeds = EMBEDDED.encode() in orjson.dumps(schema)
        self.guards_status = guards_status
        self.converts_trivially = converts_trivially

    @cached_property
    def _shape(self) -> Shape:
        return shape_of_schema(self._schema | {"type": "object"}, self._metadata)

    def shape(self, stored: Object, applied: Object) -> Shape:
        return self._shape

    def default_and_normalise(self, body: Object, problems: list[Problem]) -> Object:
        try:
            defaulted = openapi.apply_defaults(body, self._schema)
        except LimitError as error:
            raise LimitError(f"{Address.of(body)}: {error}") from None
        pruned = openapi.prune(defaulted, self._schema, keep_nulls=True)
        if self._embeds:
            pruned = self._round_trip_embedded(pruned, self._shape)
        normalised = super().default_and_normalise(pruned, problems)
        normalised.pop("status", None)
        return normalised

    def _round_trip_embedded(self, value: Json, shape: Shape) -> Json:
        if shape is self._metadata:
            return round_trip(value, shape, [])
        if isinstance(value, dict) and shape is not DEDUCED:
            return {k: self._round_trip_embedded(v, shape.child(k)) for k, v in value.items()}
        if isinstance(value, list) and shape.element is not None:
            return [self._round_trip_embedded(item, shape.element) for item in value]
        return value

    def validate(self, write: Write) -> list[Problem]:
        from diffs.merge.builtin.validation import metadata_problems

        verdict = openapi.validate(
            write.new,
            self._schema,
            write.old or ABSENT,
            ratchet=True,
            unknown_fields=False,
            transition_rules=write.check_immutability,
            budget=write.admission.budget,
        )
        for rule in dict.fromkeys(verdict.unevaluated):
            where = describe(rule.path) or "the object"
            message = f"The server may reject {where}: {rule.message}"
            write.notices.append(Notice("warning", "rule-not-evaluated", message))
        return metadata_problems(write, names.dns_subdomain) + verdict.problems
