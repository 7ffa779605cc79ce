"""What a KCL program cannot reach, and the limits on it."""

import sys

import pytest

from diffs.expand.crossplane.functions.kcl import process
from tests.support.compositions import composite, composition, kcl, messages, verdicts, xrd
from tests.support.loopback import serving
from tests.support.plans import plan_of


def plan_source(source, *more, **spec):
    return plan_of([xrd(), composition(kcl(source, **spec)), composite(), *more])


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ('import file\na = file.read("{path}")', "file.read"),
        ('import file as f\na = f.write("{path}", "new")', "file.write"),
        ("import \\\n  file\na = \"${{file.exists('{path}')}}\"", "file.exists"),
        ('import .file\na = file.read_env("HOME")', "file.read_env"),
        ('import crypto\na = crypto.filesha256("{path}")', "crypto.filesha256"),
        ('import net\na = net.fqdn("127.0.0.1")', "net.fqdn"),
        ("import ...other\na = 1", "import ...other"),
        ("import kcl_plugin.http\na = 1", "import kcl_plugin.http"),
        ('a = option("env")', 'option("env")'),
    ],
)
def test_a_program_that_reaches_outside_is_refused_by_name(tmp_path, source, named):
    (file := tmp_path / "own.txt").write_text("kept")
    (message,) = messages(plan_source(source.format(path=file)), "unknown-function")
    assert f"`{named}`" in message
    assert file.read_text() == "kept"


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is part of Linux")
def test_the_process_itself_sees_no_other_file_and_no_environment(tmp_path, monkeypatch):
    def run(expression):
        code = {"k_filename_list": ["a.k"], "k_code_list": [f"import file\na = {expression}"]}
        return process.ask(b"own", {"own.txt": b"inside"}, {"run": code})

    (file := tmp_path / "other.txt").write_text("outside")
    monkeypatch.setenv("OWN_SETTING", "outside")
    answer = run('file.read("own.txt")')
    assert "inside" in answer["output"]
    assert "outside" not in str(run('file.read_env("OWN_SETTING")'))
    if answer["jailed"]:
        assert "Permission denied" in run(f'file.read("{file}")')["error"]
        assert "Permission denied" in run('file.write("own.txt", "new")')["error"]


@pytest.mark.parametrize(
    "entry", ['{{ oci = "oci://{}/a/b", tag = "1" }}', '{{ git = "http://{}/a" }}']
)
def test_kcl_downloads_no_module_by_itself(entry):
    asked = []
    with serving(lambda request: asked.append(request.path)) as url:
        dependency = "shapes = " + entry.format(url.removeprefix("http://"))
        plan = plan_source("import shapes\na = 1", dependencies=dependency)
        files = {
            "kcl.mod": f"[package]\n[dependencies]\n{dependency}".encode(),
            "a.k": b"import shapes",
        }
        answer = process.ask(dependency.encode(), files, {"run": {"k_filename_list": ["a.k"]}})
    assert "--fetch" in messages(plan, "unknown-function")[0]
    assert "shapes" in answer["error"]
    assert asked == []


@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("SECONDS", "len([1 for a in range(n) for b in range(n) if a < 0])", "more than 2 seconds"),
        ("MB", '"abcdefghij" * n * n', "MB of memory"),
        ("MB", "_forever(n)", "endless recursion"),
    ],
)
def test_a_runaway_program_costs_only_its_own_composite(monkeypatch, setting, value, said):
    monkeypatch.setenv(f"TOPOPLAN_MAX_RENDER_{setting}", {"SECONDS": "2", "MB": "200"}[setting])
    source = f"""n = option("params").oxr.spec?.n or 0
_forever = lambda k {{
    _forever(k) if k else 0
}}
a = {value}
items = []"""
    objects = [xrd(), composition(kcl(source)), composite("large", n=20_000), composite()]
    plan = plan_of(objects)
    assert verdicts(plan) == {"large": "unknown", "shop": "created"}
    assert said in messages(plan, "unknown-function")[0]
