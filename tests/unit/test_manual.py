"""The manual against the code: links, diagnostic codes, variables and public names."""

import re
from dataclasses import fields
from functools import cache

import pytest
from markdown_it import MarkdownIt

import diffs.api
from diffs.api import Limits
from tests.support.diagnostic_codes import diagnostic_codes
from tests.support.needs import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
SOURCES = [file for top in ("diffs", "dashboard") for file in (REPOSITORY / top).rglob("*.py")]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    parts = (part for token in tokens(page) for part in token.children or ())
    found = (part.attrs.get("href") or part.attrs.get("src") for part in parts)
    return [link for link in found if link and "://" not in link]


def anchors(page):
    parts = tokens(page)
    titles = (parts[at + 1].content for at, part in enumerate(parts) if part.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_links_every_page():
    linked = {REPOSITORY / link.partition("#")[0] for link in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_each_diagnostic_code_is_listed_once():
    first_cells = re.findall(r"^\| (`.*?) \|", (DOCS / "diagnostics.md").read_text(), re.MULTILINE)
    listed = re.findall(r"`(.*?)`", " ".join(first_cells))
    assert sorted(listed) == sorted(diagnostic_codes(SOURCES))


def test_each_variable_is_described():
    source = "".join(file.read_text() for file in SOURCES)
    names = re.findall(r'(?:\bTOPOPLAN_|\benv\.\w+\(")([A-Z_]*[A-Z])\b', source)
    names += [limit.name.upper() for limit in fields(Limits)]
    page = (DOCS / "configuration.md").read_text()
    assert {name for name in names if f"`TOPOPLAN_{name}`" not in page} == set()


def test_each_public_name_is_described():
    page = (DOCS / "python.md").read_text()
    assert [name for name in diffs.api.__all__ if not re.search(rf"`{name}\b|{name}\(", page)] == []
