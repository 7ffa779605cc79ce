"""KCL sources in an upload, and a target's running functions."""

import json

from tests.support.compositions import composite, composition, kcl, kcl_bucket, step, xrd
from tests.support.functions import running_function
from tests.support.uploads import planned, post_plan


def errors(member, plan):
    found = member.get(f"/plans/{plan['id']}/export?format=json").json()["diagnostics"]
    return [one["code"] for one in found if one["severity"] == "error"]


def test_an_edit_of_an_uploaded_kcl_file_is_planned(ann):
    objects = {"all.json": json.dumps([xrd(), composition(kcl("./kcl")), composite()])}
    new, old = (objects | {"kcl/main.k": kcl_bucket(f"days = {n}")} for n in (30, 7))
    plan = planned(ann, new, base=old)
    assert (plan["summary"]["update"], errors(ann, plan)) == (1, [])


def test_only_a_targets_functions_are_called(ann, root):
    desired = json.dumps([xrd(), composition(step("buckets", days=7)), composite()])
    with running_function() as address:
        root.add_target("prod", functions=f"function-buckets={address}\r\nother={address}\n")
        assert errors(ann, planned(ann, desired, target="prod")) == []
        assert errors(ann, planned(ann, desired)) == ["unknown-function"]
        assert post_plan(ann, desired, functions=f"function-buckets={address}").status_code == 422


def test_a_bad_address_is_refused(root):
    answer = root.post("/targets", name="prod", functions="function-buckets")
    assert (answer.status_code, "NAME=HOST:PORT" in answer.text) == (422, True)
