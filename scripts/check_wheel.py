"""Builds the wheel, installs it into a fresh environment, and runs a plan and a page from it.

The tests import the checkout, with every extra installed, so they cannot notice a file that the
wheel lacks or a library that only an extra brings.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

REPOSITORY = Path(__file__).resolve().parents[1]
PLAN_SECONDS = 120


def install(folder: Path) -> Path:
    """Return the path of the installed command."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY], check=True)
    (wheel,) = folder.glob("topoplan-*.whl")
    constraints = REPOSITORY / "constraints.txt"
    subprocess.run(
        [*pip, "install", "--no-compile", "--constraint", constraints, wheel], check=True
    )
    return folder / "venv/bin/topoplan"


def check_plan(topoplan: Path) -> None:
    example = REPOSITORY / "dashboard/demo/examples/10-cluster-api"
    plan = [topoplan, "plan", "-f", example / "desired", "--base", example / "base", "-o"]
    for output in ("html", "json"):
        done = subprocess.run([*plan, output], stdout=subprocess.PIPE, text=True)
        assert (done.returncode, bool(done.stdout)) == (1, True), f"-o {output} failed"
    assert json.loads(done.stdout)["rollouts"]


def check_pages(topoplan: Path) -> None:
    """Sign in to the demo, and load its newest plan's page with every script and style sheet."""
    browser = build_opener(HTTPCookieProcessor, ProxyHandler({}))

    def load(url: str, form: bytes | None = None) -> str:
        with browser.open(url, form) as response:
            return response.read().decode()

    serve = [topoplan, "serve", "--demo", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if line.startswith("http"))
            site = link.partition("/login")[0]
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', load(link))[1]
            newest = re.search(
                r'"(/plans/\d+)"', load(link, f"csrfmiddlewaretoken={token}".encode())
            )[1]
            deadline = time.monotonic() + PLAN_SECONDS
            while "MachineDeployment" not in (page := load(site + newest)):
                assert time.monotonic() < deadline, "the Cluster API example was not planned"
                time.sleep(0.5)
            assets = set(re.findall(r'"(/static/[^"]+)"', page))
            assert assets
            for asset in assets:
                assert load(site + asset), asset
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for variable in [v for v in os.environ if v.startswith("TOPOPLAN_") or v == "PYTHONPATH"]:
            del os.environ[variable]
        os.environ["TOPOPLAN_DATA_DIR"] = f"{name}/data"
        os.chdir(name)
        topoplan = install(Path(name))
        check_plan(topoplan)
        check_pages(topoplan)
    print("The wheel installs, plans and serves a page.")


if __name__ == "__main__":
    main()
