"""Small edits whose right plan is known, run through the command. The answers are model-labelled.

Each folder of scenarios.tar.xz has a case.json. Its `args` follow `topoplan`, `why` gives the
answer in words, `truth` says how it was established, and `expect` is what this test checks.
"""

import gc
import json
import os
import sys
import tarfile
from pathlib import Path

import pytest

from dashboard.cli import main
from diffs.model.paths import get_at, parse_pointer
from diffs.model.values import ABSENT
from tests.support.needs import program

ARCHIVE = Path(__file__).parent / "scenarios.tar.xz"
with tarfile.open(ARCHIVE) as listing:
    CASES = sorted(
        n.removesuffix("/case.json") for n in listing.getnames() if n.endswith("/case.json")
    )
RANKS = {"note": 1, "low": 1, "warning": 2, "medium": 2, "error": 3, "high": 3, "critical": 4}


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def topoplan(monkeypatch, capfd):
    """Run the command in this process, which is ten times as quick as starting one."""
    for name in ("freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["topoplan", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return run


def value_at(body, pointer):
    value = get_at(body, parse_pointer(pointer, body))
    return "(absent)" if value is ABSENT else value


def fits(change, wanted):
    actions = wanted.get("action", change["action"])
    return (
        change["action"] in ([actions] if isinstance(actions, str) else actions)
        and all(
            wanted.get(key, change[key]) == change[key] for key in ("kind", "namespace", "name")
        )
        and all(
            value_at(change["after"], at) == value for at, value in wanted.get("after", {}).items()
        )
        and wanted.get("because", "")
        in json.dumps([field["because"] for field in change["fields"]])
    )


def is_said(plan, wanted):
    said = [
        (risk["level"], [risk["rule"], risk["message"], risk["addresses"]])
        for risk in plan["risks"]
    ]
    said += [(d["severity"], [d["code"], d["message"], d["address"]]) for d in plan["diagnostics"]]
    return any(
        RANKS[level] >= RANKS[wanted["level"]]
        and all(word.lower() in str(words).lower() for word in wanted.get("about", ()))
        for level, words in said
    )


@pytest.mark.parametrize("name", CASES)
def test_a_scenario_gives_its_known_answer(name, scenarios, topoplan, monkeypatch):
    folder = scenarios / name
    if any(folder.rglob("Chart.yaml")) or any(folder.rglob("*.tgz")):
        monkeypatch.setenv("PATH", str(Path(program("helm")).parent), prepend=os.pathsep)
    monkeypatch.chdir(folder)
    case = json.loads((folder / "case.json").read_text())
    expect = case["expect"]
    status, output, errors = topoplan(*case["args"], "-o", "json")
    assert status in expect["exit"], (case["why"], errors)
    for form in ("json", "text", "markdown", "html") if "hidden" in expect else ():
        printed = "".join(topoplan(*case["args"], "-o", form)[1:])
        assert [secret for secret in expect["hidden"] if secret in printed] == []
    if status == 2:
        assert [
            word for word in expect.get("stderr", ()) if word.lower() not in errors.lower()
        ] == []
        return
    plan, wanted = json.loads(output), expect.get("changes", ())
    changes = plan["changes"]
    assert [w for w in wanted if sum(fits(c, w) for c in changes) < w.get("count", 1)] == []
    unwanted = expect.get("no_changes", ())
    assert [c["address"] for c in changes if any(fits(c, w) for w in unwanted)] == []
    if expect.get("only"):
        others = (c for c in changes if not any(fits(c, w) for w in wanted))
        assert [c["address"] for c in others if c["action"] != "unchanged"] == []
    assert [w for w in expect.get("says", ()) if not is_said(plan, w)] == []
    assert [w for w in expect.get("never_says", ()) if is_said(plan, w)] == []
    assert [text for text in expect.get("shown", ()) if text not in output] == []
    if expect.get("never_masked"):
        sides = [(f["before"], f["after"]) for change in changes for f in change["fields"]]
        assert "(sensitive)" not in json.dumps(sides)
