"""Pack the copy of a chart that helm gets. It is one archive, so it can hold no link."""

import codecs
import gzip
import re
import tarfile
from collections.abc import Mapping
from typing import Final

import orjson

from diffs.helm.calls import CONVERSIONS, HAS, LOOKUP, Calls
from diffs.helm.chart import Chart
from diffs.helm.schema import SCHEMA_FILE, self_contained
from diffs.helm.values import VALUES_FILE
from diffs.load.capabilities import served_by_files
from diffs.load.helm.names import CHART_FILE
from diffs.model.diagnostic import Diagnostic
from diffs.model.paths import leaves
from diffs.model.values import Object

_ALWAYS_READ: Final = re.compile(
    r"(templates|crds)/.*|(Chart|requirements)\.(yaml|lock)|values\.(yaml|schema\.json)", re.DOTALL
)
# Helm prints this comment. Otherwise no output could not be told from a chart with no objects.
PROOF: Final = b"# Rendered for topoplan"
# JSON may hold these as they are, and YAML may not.
_NOT_IN_YAML: Final = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def as_yaml(value: Object) -> bytes:
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return (_NOT_IN_YAML.sub(lambda c: f"\\u{ord(c[0]):04x}", text) + "\n").encode()


class PrivateCopy:
    """`replaced` are files of the top chart. `values` are all values, with the defaults."""

    def __init__(
        self, chart: Chart, replaced: Mapping[str, bytes], values: Object, asks_cluster: bool
    ) -> None:
        self.diagnostics: list[Diagnostic] = []
        # By their paths in the copy, as they were written.
        self.files: dict[str, bytes] = {}
        self._schemas: dict[str, bytes] = {}
        self._add(chart, "")
        self.files |= replaced
        texts = {name: data.decode(errors="surrogateescape") for name, data in self.files.items()}
        self.templates = {name: text for name, text in texts.items() if _is_template(name)}
        self.text = "\n".join(self.templates.values())
        # What `tpl` may run.
        indirect = [value for _, value in leaves(values) if isinstance(value, str)]
        indirect += (text for name, text in texts.items() if not _ALWAYS_READ.fullmatch(_own(name)))
        indirect = [text for text in indirect if "{{" in text]
        functions = CONVERSIONS.keys() - (set() if asks_cluster else {LOOKUP, HAS})
        calls = Calls(functions - {"tpl"})
        self.embedded: dict[str, str] = {}
        if any(map(calls.actions_in, indirect)):
            calls = Calls(functions)
            self.embedded = {a: b for text in indirect for a, b in calls.actions_in(text).items()}
        rewritten = {name: calls.rewrite(text) for name, text in self.templates.items()}
        self.calls = calls.met
        self.with_lookups = [
            text for text in (*self.templates.values(), *indirect) if LOOKUP in text
        ]
        encoded = {name: text.encode(errors="surrogateescape") for name, text in rewritten.items()}
        self.entries = _tar_entries(self.files | encoded)
        _record_reads(chart, "\n".join([self.text, *indirect]), str(values))

    def defined_versions(self) -> list[str]:
        """List the API versions that the files in `crds/` define."""
        files = [data for name, data in self.files.items() if _own(name).startswith("crds/")]
        # Parsing CRDs is slow, and most charts never ask.
        return served_by_files(files) if "APIVersions" in self.text else []

    def additions(self, definitions: str, validates: bool) -> bytes:
        own = {"templates/_topoplan.tpl": definitions.encode(errors="replace")}
        own["templates/topoplan.proof.yaml"] = PROOF
        return _tar_entries(own | (self._schemas if validates else {}))

    def archive(self, additions: bytes) -> bytes:
        return gzip.compress(self.entries + additions + bytes(2 * tarfile.BLOCKSIZE), 1)

    def _add(self, chart: Chart, prefix: str) -> None:
        for name in chart.files:
            data = chart.peek(name).removeprefix(codecs.BOM_UTF8)
            if name != SCHEMA_FILE:
                self.files[prefix + name] = data
            elif data.strip():
                self._add_schema(prefix + name, data, chart.display(name))
        for index, subchart in enumerate(chart.subcharts):
            self._add(subchart, f"{prefix}charts/{index}/")

    def _add_schema(self, name: str, data: bytes, file: str) -> None:
        self._schemas[name], dropped = self_contained(data, file)
        if dropped:
            message = (
                "The values schema refers to other files or URLs, which are not read. The values "
                "were checked against the rest of the schema."
            )
            self.diagnostics.append(Diagnostic("note", "schema-reference", message, None, file))


def chart_file(chart: Chart, version: str) -> dict[str, bytes]:
    return {CHART_FILE: as_yaml(chart.metadata | {"version": version})}


def values_file(values: Object) -> dict[str, bytes]:
    return {VALUES_FILE: as_yaml(values)}


def _own(name: str) -> str:
    """Give a file's path within the subchart that has it."""
    return re.sub(r"\A(charts/\d+/)+", "", name)


def _is_template(name: str) -> bool:
    return _own(name).startswith("templates/")


def _record_reads(chart: Chart, templates: str, values: str) -> None:
    """Leave out what no template can read, so that an edit to values-prod.yaml counts as unread."""
    for one in chart.family():
        for name, file in one.files.items():
            top = name.partition("/")[0]
            is_named = name in templates or name in values or f'"{top}/' in templates
            is_data = ".Files" in templates and (is_named or "values" not in top.lower())
            if is_data or _ALWAYS_READ.fullmatch(name):
                file.tree.read(file.path)


def _tar_entries(files: Mapping[str, bytes]) -> bytes:
    pieces = []
    for name, data in sorted(files.items()):
        entry = tarfile.TarInfo(f"chart/{name}")
        entry.size = len(data)
        pieces += [entry.tobuf(), data, bytes(-len(data) % tarfile.BLOCKSIZE)]
    return b"".join(pieces)
