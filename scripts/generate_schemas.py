"""Write diffs/merge/builtin/table.json from a running kube-apiserver.

    python scripts/generate_schemas.py KUBERNETES/staging/src/k8s.io

kubectl must be on PATH and point at the server. Its OpenAPI gives fields, list keys and enums.
It does not say which zero values Go leaves out, so that is read from the struct tags in a
checkout of the same release.
"""

import argparse
import json
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

Schema = dict[str, Any]

TABLE = Path(__file__).resolve().parents[1] / "diffs/merge/builtin/table.json"
# Types with their own JSON encoding, by the table's name for each.
OPAQUE = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "micro-time",
    "RawExtension": "raw",
    "FieldsV1": "any",
    "JSON": "any",
}
SCHEMA_UNION = "JSONSchemaPropsOr"
STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
FIELD = re.compile(r'^\t(?:\w+\s+)?(\S+)\s+`[^`]*?json:"([^",]*)([^"]*)"', re.MULTILINE)


class GoField(NamedTuple):
    pointer: bool
    options: str


def get(path: str) -> Any:
    return json.loads(subprocess.check_output(["kubectl", "get", "--raw", path]))


@cache
def go_structs(folder: Path) -> dict[str, str]:
    return dict(STRUCT.findall("".join(path.read_text() for path in folder.glob("types*.go"))))


def go_fields(folder: Path, struct: str) -> dict[str, GoField]:
    fields = {}
    for go_type, name, options in FIELD.findall(go_structs(folder).get(struct, "")):
        if name:
            fields[name] = GoField(go_type.startswith("*"), options)
        else:
            fields |= go_fields(folder, go_type)
    return fields


class Table:
    def __init__(self, source: Path) -> None:
        self.source = source
        self.schemas: dict[str, Schema] = {}
        self.types: dict[str, Schema] = {}
        self.kinds: dict[str, Schema] = {}

    def add_group_version(self, path: str) -> None:
        self.schemas |= get(f"/openapi/v3/{path}")["components"]["schemas"]
        discovery = get(f"/{path}")
        group, _, version = discovery["groupVersion"].rpartition("/")
        names = {resource["name"] for resource in discovery["resources"]}
        for resource in discovery["resources"]:
            if "/" in resource["name"] or "patch" not in resource["verbs"]:
                continue
            identity = {"group": group, "version": version, "kind": resource["kind"]}
            name = next(
                name
                for name, schema in self.schemas.items()
                if identity in schema.get("x-kubernetes-group-version-kind", ())
            )
            entry = self.kinds.setdefault(
                f"{group}/{resource['kind']}",
                {"namespaced": resource["namespaced"], "versions": {}},
            )
            entry["status"] = f"{resource['name']}/status" in names
            entry["versions"][version] = self.named(name)

    def named(self, full_name: str) -> str:
        *package, struct = full_name.removeprefix("io.k8s.").split(".")
        if struct in OPAQUE:
            return OPAQUE[struct]
        name = ".".join([*package[-2:], struct])
        if name not in self.types:
            self.types[name] = {}
            folder = self.source.joinpath(*package)
            if struct.startswith(SCHEMA_UNION):
                plain = self.schemas[full_name.replace(struct, "JSONSchemaProps")]
                entry = self.struct(plain, go_fields(folder, "JSONSchemaProps"))
                self.types[name] = entry | {"open": True}
            else:
                self.types[name] = self.struct(self.schemas[full_name], go_fields(folder, struct))
        return name

    def struct(self, schema: Schema, tags: dict[str, GoField]) -> Schema:
        properties = schema.get("properties", {})
        fields = {name: self.reference(child) for name, child in properties.items()}
        for name, reference in fields.items():
            # The server rounds lists of resources up to thousandths, except a RuntimeClass's.
            if reference == {"map": "quantity"} and name != "podFixed":
                fields[name] = {"map": "resource-amount"}
        tags = {name: tags.get(name, GoField(False, "omitempty")) for name in fields}
        always = [
            name
            for name, tag in tags.items()
            if "omitzero" not in tag.options
            and (
                "omitempty" not in tag.options or (is_struct(properties[name]) and not tag.pointer)
            )
        ]
        entry = {
            "fields": fields,
            "atomic": schema.get("x-kubernetes-map-type") == "atomic",
            "pointers": [name for name, tag in tags.items() if tag.pointer],
            "always": always,
            "required": schema.get("required"),
            "enums": {n: e for n, p in properties.items() if (e := p.get("items", p).get("enum"))},
            "defaults": {
                name: child["default"]
                for name, child in properties.items()
                # The zero value of a field that is always written says nothing.
                if child.get("default")
                or ("default" in child and name not in always and child["default"] != {})
            },
        }
        return {key: value for key, value in entry.items() if value}

    def reference(self, schema: Schema) -> str | Schema:
        atomic = schema.get("x-kubernetes-map-type") == "atomic"
        if target := schema.get("allOf", [schema])[0].get("$ref"):
            name = self.named(target.rpartition("/")[2])
            # A field may override its struct either way.
            overrides = "x-kubernetes-map-type" in schema
            return {"struct": name, "atomic": atomic} if overrides else name
        if schema["type"] == "array":
            return {"list": self.reference(schema["items"])} | list_keys(schema)
        if schema["type"] == "object":
            values = {"map": self.reference(schema["additionalProperties"])}
            return values | {"atomic": True} if atomic else values
        return str(
            schema["format"] if schema.get("format") in ("int32", "byte") else schema["type"]
        )

    def text(self, version: str) -> str:
        """JSON with one kind or type on each line, so that a new release reads well as a diff."""
        sections = [f'"version":"{version}"']
        for title, entries in (("kinds", self.kinds), ("types", self.types)):
            lines = (
                f'"{name}":{json.dumps(entry, separators=(",", ":"))}'
                for name, entry in sorted(entries.items())
            )
            sections.append(f'"{title}":{{\n' + ",\n".join(lines) + "\n}")
        return "{" + ",\n".join(sections) + "}\n"


def is_struct(schema: Schema) -> bool:
    return "allOf" in schema or "$ref" in schema


def list_keys(schema: Schema) -> Schema:
    """No keys for an atomic list, and an empty list of them for a set."""
    if list_type := schema.get("x-kubernetes-list-type"):
        keys = schema.get("x-kubernetes-list-map-keys", [])
        return {} if list_type == "atomic" else {"keys": keys}
    if "merge" in schema.get("x-kubernetes-patch-strategy", ""):
        key = schema.get("x-kubernetes-patch-merge-key")
        return {"keys": [key] if key else []}
    return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds api/ and apimachinery/")
    table = Table(parser.parse_args().source)
    if not go_structs(table.source / "api/core/v1"):
        parser.error(f"{table.source} has no api/core/v1/types.go")
    for path in sorted(get("/openapi/v3")["paths"]):
        if re.fullmatch(r"api/v1|apis/(\w+|[\w.]+\.k8s\.io)/v\w+", path):
            table.add_group_version(path)
    version = get("/version")
    TABLE.write_text(table.text(f"{version['major']}.{version['minor']}"))


if __name__ == "__main__":
    main()
