"""Plan a path's history in a Git clone, and print each plan's risks as a line of JSON.

usage: python -m tests.support.replay CLONE PATH COUNT [STEP [PLAN OPTION...]]

Takes the newest COUNT commits that remove over five lines from PATH, which leaves out most version
bumps. With a STEP above 1, each plan spans that many such commits, as an upgrade does.
"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from click.testing import CliRunner

from dashboard.cli import topoplan

FEWEST_REMOVED_LINES = 6


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True).stdout


def commits(clone, path, most):
    command = ["git", "-C", clone, "log", "--first-parent", "-m", "--numstat", "--no-renames"]
    command += ["--format=%h", "--", path]
    found, commit, removed = {}, None, 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as log:
        for cells in filter(None, map(str.split, log.stdout)):
            if len(cells) == 1:
                commit, removed = cells[0], 0
            elif cells[1].isdecimal() and cells[-1].endswith((".yaml", ".yml", ".tpl")):
                removed += int(cells[1])
            if removed >= FEWEST_REMOVED_LINES:
                found[commit] = None
            if len(found) == most:
                log.kill()
                break
    return list(found)


def unpack(clone, commit, path, folder):
    if archive := git(clone, "archive", commit, path):
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return str(folder / path)


def replay(clone, path, count, step="1", *options):
    chosen, step = commits(clone, path, int(count) * int(step)), int(step)
    for start in range(0, len(chosen), step):
        new, old = chosen[start], f"{chosen[start : start + step][-1]}^"
        with tempfile.TemporaryDirectory() as folder:
            desired = unpack(clone, new, path, Path(folder, "new"))
            base = unpack(clone, old, path, Path(folder, "old"))
            arguments = ["plan", "-f", desired, "--base", base, "-o", "json", *options]
            result = CliRunner().invoke(topoplan, arguments)
        entry = {"clone": clone, "path": path, "old": old, "new": new}
        if result.stdout:
            plan = json.loads(result.stdout)
            entry |= {key: plan[key] for key in ("headline", "summary", "risks")}
        else:
            entry["error"] = result.stderr or repr(result.exception)
        print(json.dumps(entry), flush=True)


if __name__ == "__main__":
    replay(*sys.argv[1:])
