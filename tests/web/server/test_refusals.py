import os
import signal
import tarfile
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.test import Client, override_settings
from urllib3 import encode_multipart_formdata

from dashboard.core import side_process
from dashboard.core.errors import TooLargeError
from dashboard.core.jobs import isolation
from dashboard.plans.inputs import upload_checks
from dashboard.plans.models import Plan
from dashboard.plans.requests import Options
from tests.support.uploads import config_maps, planned, post_plan, tar_gz

GOOD = config_maps()
# Enough that the upload is screened instead of being built whole.
PADDING = config_maps(4000, name="padding") + "---\n"
ALIAS_BOMB = GOOD + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
ALIAS_BOMB += "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
TOO_DEEP = {
    "brackets": GOOD + "deep: " + "[" * 300 + "]" * 300,
    "braces": GOOD + "deep: " + "{a: " * 300 + "1" + "}" * 300,
    "unclosed": GOOD + "deep: " + "[" * 50_000,
    "indents": GOOD + "".join(" " * n + "a:\n" for n in range(300)),
    "dashes": GOOD + "deep:\n" + "- " * 300 + "x",
}


def refused(member, *arguments, **fields):
    response = post_plan(member, *arguments, **fields)
    assert 400 <= response.status_code < 500, response.text
    assert not Plan.objects.exists()
    return response.json()


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
@pytest.mark.parametrize("name", TOO_DEEP)
def test_deep_nesting_is_refused_at_once(ann, name, padding):
    assert "depth" in refused(ann, padding + TOO_DEEP[name])["detail"].lower()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("side", ["desired", "current"])
def test_an_alias_bomb_is_refused_at_once(ann, side, encoding):
    sides = {"desired": GOOD, side: (PADDING + ALIAS_BOMB).encode(encoding)}
    assert "alias" in refused(ann, **sides)["detail"]


@pytest.mark.parametrize(
    ("limit", "files"),
    [
        ({"max_upload_mb": 1}, {"a.yaml": "#" * 600_000, "b.yaml": "#" * 600_000}),
        ({"max_unpacked_mb": 1}, {"a.tgz": tar_gz({"a.yaml": "#" * 2_000_000})}),
        ({"max_files": 2}, dict.fromkeys(["a.yaml", "b.yaml", "c.yaml"], GOOD)),
        ({"max_files": 2}, {f"{number}.yaml": GOOD for number in range(9)}),
        ({"max_objects": 3999}, {"a.yaml": PADDING}),
    ],
    ids=["bytes", "unpacked", "files", "many files", "objects"],
)
def test_a_limit_is_named(ann, settings, limit, files):
    settings.LIMITS = replace(settings.LIMITS, **limit)
    problem = refused(ann, files)
    assert problem["status"] == 413
    assert f"TOPOPLAN_{next(iter(limit)).upper()}" in problem["detail"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../a.yaml": GOOD}, "escapes"),
        ({"a.tgz": tar_gz({"../a.yaml": GOOD})}, "escapes"),
        ({"a.tgz": tar_gz({"a.yaml": ""}, type=tarfile.SYMTYPE, linkname="b.yaml")}, "link"),
        ({"a.tgz": tar_gz({"notes": ""}, type=tarfile.SYMTYPE, linkname="../b")}, "link"),
        ({"a.tgz": tar_gz({"a.yaml": GOOD})[:40]}, "cannot be read"),
        ({}, "desired"),
    ],
)
def test_a_bad_upload_is_explained(ann, files, cause):
    assert cause in refused(ann, files)["detail"]


def test_an_upload_may_hold_a_link_to_nothing_that_is_not_read(ann):
    link = tar_gz({"build": ""}, type=tarfile.SYMTYPE, linkname="out")
    plan = planned(ann, {"a.yaml": GOOD, "more.tgz": link})
    assert "more.tgz/build" in ann.get(f"/plans/{plan['id']}/export").text


@pytest.mark.parametrize(
    "fields",
    [
        {"strategy": "best"},
        {"namespace": "Not A Name"},
        {"force_conflicts": "perhaps"},
        {"title": "x" * 201},
        {"ticket": "javascript:alert(1)"},
        {"traget": "prod"},
        {"live": "true"},
        {"ignore": "- colour: red"},
        {"supersedes": 10**30},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_bad_field_is_refused(ann, fields):
    assert refused(ann, GOOD, **fields)["detail"]


def test_malformed_yaml_names_its_file_and_line(ann):
    broken = GOOD + "  oops: [\n"
    problem = refused(ann, {"app/broken.yaml": broken})
    assert (problem["file"], problem["line"] >= 7) == ("app/broken.yaml", True)
    plan = planned(ann, {"app/broken.yaml": broken, "padding.yaml": PADDING})
    assert (plan["status"], plan["error"]) == ("failed", problem["detail"])


def test_an_upload_that_is_cut_short_anywhere_makes_no_plan(ann, settings):
    """Without its base or its target, it would be the plan of something else."""
    settings.UPLOADS_PER_MINUTE = 1000
    parts = [("desired", ("a.yaml", GOOD)), ("base", ("b.yaml", GOOD)), ("namespace", "shop")]
    body, content_type = encode_multipart_formdata(parts)
    client = Client(headers={"Authorization": f"Bearer {ann.secret}"})
    for end in range(1, len(body) - 2, 5):
        assert client.generic("POST", "/api/v1/plans", body[:end], content_type).status_code == 400
    assert not Plan.objects.exists()
    assert client.generic("POST", "/api/v1/plans", body[:-2], content_type).status_code == 202


def slow_tower():
    """Give a Kustomize tree that is within every limit, and takes many seconds to build."""
    files = {"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": config_maps(40)}
    for level in range(1, 13):
        files[f"{level}/kustomization.yaml"] = f"resources: [../a{level}, ../b{level}]"
        for side in "ab":
            text = f"resources: [../{level - 1}]\nnamePrefix: {side}"
            files[f"{side}{level}/kustomization.yaml"] = text
    return {"tower.tgz": tar_gz(files)}


def test_an_upload_that_is_slow_to_check_is_left_to_a_bulk_job(ann, monkeypatch):
    monkeypatch.setattr(upload_checks, "_SCREENING_CPU_SECONDS", 1)
    assert post_plan(ann, slow_tower()).status_code == 202
    assert [job.queue for job in Plan.objects.get().jobs.all()] == ["bulk"]


@pytest.mark.parametrize(("limit", "value"), [("JOB_SECONDS", 1), ("JOB_MEMORY_MB", 1)])
def test_the_gate_builds_within_a_jobs_limits(settings, limit, value):
    files = list(slow_tower().items())
    with override_settings(**{limit: value}), pytest.raises(TooLargeError, match=limit):
        upload_checks.digest_upload(files, [], Options(), b"key")
    assert upload_checks.digest_upload([("a.yaml", GOOD.encode())], [], Options(), b"key")


def test_a_crash_in_a_side_process_logs_its_place_but_not_its_text(caplog):
    with pytest.raises(RuntimeError, match="crashed"):
        side_process.call(int, "hunter2")
    assert ("ValueError" in caplog.text, "hunter2" in caplog.text) == (True, False)


def test_a_side_process_that_died_while_idle_is_replaced():
    first = side_process.call(os.getpid)
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert side_process.call(os.getpid) not in (first, os.getpid())


def test_a_job_starts_no_side_process(monkeypatch):
    def execute(_):
        os._exit(7 if side_process.call(os.getpid) == os.getpid() else 8)

    monkeypatch.setattr(isolation, "execute", execute)
    never_closed = os.pipe()
    if not (child := os.fork()):
        isolation._run_in_child(SimpleNamespace(grace=0), never_closed[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    for end in never_closed:
        os.close(end)
