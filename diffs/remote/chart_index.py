"""Download a chart from an HTTP repository without helm, which follows redirects to any host."""

import re
from dataclasses import replace

from diffs.load.documents import parse_documents
from diffs.load.references import Reference
from diffs.model.limits import Limits
from diffs.model.values import Object, as_list, as_map
from diffs.remote.addresses import Address, parse_address
from diffs.remote.content import SourceError, sha256
from diffs.remote.packages import Package
from diffs.remote.registry import pull
from diffs.remote.versions import choose
from diffs.remote.web import Web, join


class ChartIndexes:
    """Downloads each repository's index once."""

    def __init__(self, web: Web, limits: Limits) -> None:
        self._web, self._limits = web, limits
        self._indexes: dict[Address, str] = {}

    def download(self, reference: Reference) -> Package:
        given = parse_address(reference.url, "https", "http")
        folder, mark, query = given.path.partition("?")
        index = given._replace(path=f"{folder.rstrip('/')}/index.yaml{mark}{query}")
        if index not in self._indexes:
            self._indexes[index] = self._web.get(index).require_ok().body.decode(errors="replace")
        entries = self._entries(self._indexes[index], reference.name)
        if (version := choose(reference, entries)) is None:
            raise SourceError(f"the repository has no such {'version' if entries else 'chart'}")
        link = str(next(iter(as_list(entries[version].get("urls"))), ""))
        if link.startswith("oci://"):
            repository, tag = re.findall(r"(.*?)(?::([^/:]+))?$", link)[0]
            wanted = replace(Reference.chart(repository, ""), version=tag or version, semver="")
            return pull(wanted, self._web, lambda _: None)._replace(version=version)
        address = parse_address(join(index, link), "https", "http")
        if (address.scheme, address.host) == (given.scheme, given.host):
            address = address._replace(login=given.login)
        data = self._web.get(address).require_ok().body
        promised = str(entries[version].get("digest") or "").removeprefix("sha256:")
        if promised and sha256(data) != f"sha256:{promised}":
            raise SourceError("its package does not match the digest in the repository's index")
        return Package(data, version)

    def _entries(self, index: str, name: str) -> dict[str, Object]:
        """Parse only the chart's own block if possible, as an index can be tens of megabytes."""
        indent = re.search(r"(?m)^entries:\s*\n( +)", index)
        block = indent and re.search(
            rf"(?m)^{indent[1]}{re.escape(name)}:\s*\n(?:(?:{indent[1]}[ -].*|\r?)(?:\n|\Z))++",
            index,
        )
        text = f"entries:\n{block[0]}" if block else index
        documents = parse_documents(text, "index.yaml", self._limits)
        charts = as_map(as_map(documents[0].value).get("entries")) if documents else {}
        entries = map(as_map, as_list(charts.get(name)))
        return {str(entry.get("version")): entry for entry in entries}
