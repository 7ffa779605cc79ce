"""Plans recorded from OpenTofu 1.11.5, from configurations written for this project.

The host in provider names was changed to example.com; nothing else was edited.
"""

import gzip
import json
import random
from pathlib import Path

import pytest

from diffs.model.errors import InputError
from diffs.model.paths import describe
from tests.support.leaks import every_format, leaked
from tests.support.objects import config_map, mutated, one_change
from tests.support.plans import plan_of

CASES = json.loads(
    gzip.decompress(Path(__file__).with_name("terraform_plans.json.gz").read_bytes())
)


def planned(name):
    return plan_of(CASES[name]["plan"])


@pytest.mark.parametrize("name", CASES)
def test_actions_match_and_nothing_leaks(name):
    plan = planned(name)
    found = [
        (c.address.partition(" (deposed ")[0], c.action) for c in plan.changes if c.kind != "output"
    ]
    expected = [
        (c["address"], c["action"].replace("no-op", "unchanged")) for c in CASES[name]["changes"]
    ]
    assert found == expected
    assert len({change.address for change in plan.changes}) == len(plan.changes)
    assert not leaked(CASES[name]["must_not_show"], every_format(plan))


@pytest.mark.parametrize(
    ("name", "has_changes", "blocked"),
    [
        ("empty", False, False),
        ("no-op", False, False),
        ("refresh-only", False, False),
        ("moved-only", True, False),
        ("import", True, False),
        ("outputs-only", True, False),
        ("unknowns", True, False),
        ("errored", True, True),
    ],
)
def test_flags(name, has_changes, blocked):
    plan = planned(name)
    assert (plan.has_changes, plan.blocked) == (has_changes, blocked)


def test_drift_is_apart_from_changes():
    plan = planned("drift")
    assert [change.action for change in plan.drift] == ["delete"]
    assert plan.summary["delete"] == 0


def test_an_unknown_value_is_not_a_removal():
    before, after = {"id": "1", "ips": ["a"]}, {"ips": [None]}
    (change,) = plan_of(
        one_change(before=before, after=after, after_unknown={"id": True, "ips": [True]})
    ).changes
    assert change.after == {"id": "(known after apply)", "ips": ["(known after apply)"]}
    assert {field.op for field in change.fields} == {"change"}


def test_both_orders_of_replace_say_what_forces_them():
    details = [c.details for c in planned("replace-both-orders").changes if c.action == "replace"]
    assert {tuple(d["replace_order"]) for d in details} == {
        ("delete", "create"),
        ("create", "delete"),
    }
    assert all(d["replace_paths"] for d in details)


def test_a_policy_is_diffed_by_field_unless_it_is_sensitive():
    sides = {
        s: {"policy": json.dumps({"Action": v})} for s, v in (("before", "get"), ("after", "put"))
    }
    assert describe(plan_of(one_change(**sides)).changes[0].fields[0].path) == "policy.Action"
    assert "Action" not in every_format(
        plan_of(one_change(**sides, after_sensitive={"policy": True}))
    )


def test_the_keys_of_a_sensitive_map_and_short_unmarked_copies_are_hidden():
    sides = {
        "before": {"map": {"first-key": "x"}},
        "after": {"map": {"other-key": "q7z"}, "copy": "q7z"},
    }
    shown = every_format(plan_of(one_change(**sides, before_sensitive={"map": True})))
    assert not leaked(["first-key", "other-key", "q7z"], shown)


def test_an_action_from_the_future_is_unknown_and_never_a_no_op():
    plan = plan_of(one_change(actions=["teleport"]))
    assert (plan.has_changes, plan.has_unknowns, plan.changes[0].fidelity) == (
        True,
        True,
        "unknown",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 4, "serial": 1, "lineage": "x"}', "state"),
        ('{"format_version": "1.0", "terraform_version": "1.11.5", "values": {}}', "state"),
        (
            '{"@level": "info", "@message": "a"}\n{"@level": "info", "@message": "b"}',
            "streaming log",
        ),
        ('{"format_version": "2.0", "resource_changes": []}', "version 2.0"),
    ],
)
def test_what_is_not_a_plan_names_the_right_command(text, cause):
    with pytest.raises(InputError, match=f"{cause}.*show -json"):
        plan_of(text)


def test_a_plan_can_lie_beside_manifests_and_its_configuration(tmp_path):
    (tmp_path / "main.tf").write_text('resource "terraform_data" "a" {}')
    with pytest.raises(InputError, match=r"main\.tf: .*runs code"):
        plan_of(tmp_path)
    (tmp_path / "plan.json").write_text(json.dumps(CASES["create"]["plan"]), encoding="utf-16")
    (tmp_path / "settings.json").write_text(json.dumps(config_map()))
    assert {change.origin.by for change in plan_of(tmp_path).changes} == {"input", "terraform"}


def test_a_damaged_plan_gives_a_plan_or_an_input_error():
    rng = random.Random(1)
    shown = []
    for _ in range(400):
        content = rng.choice([c["plan"] for c in CASES.values() if c["changes"]])
        try:
            plan = plan_of(
                content | {"resource_changes": mutated(rng, content["resource_changes"])}
            )
        except InputError:
            continue
        shown.append(every_format(plan))
    assert len(shown) > 200


@pytest.mark.parametrize("value", ["value", True])
def test_an_unmarked_copy_of_a_sensitive_map_hides_its_keys(value):
    hidden = {"key-Sw0rdfish": value}
    plan = plan_of(
        one_change(
            before={"input": hidden, "output": hidden},
            after={"input": {}},
            before_sensitive={"input": True},
        )
    )
    assert plan.changes[0].before == {"input": "(sensitive)", "output": "(sensitive)"}
    assert not leaked(hidden, every_format(plan))


def test_an_invoked_action_is_unknown_and_never_no_change():
    stop = {
        "address": "action.stop_instance.db",
        "type": "stop_instance",
        "name": "db",
        "config_values": {"instance": "i-0abc", "unlock": "Sw0rdfish"},
        "config_sensitive": {"unlock": True},
    }
    plan = plan_of({"format_version": "1.2", "action_invocations": [stop, stop]})
    assert (plan.has_changes, plan.has_unknowns) == (True, True)
    assert [c.address for c in plan.changes] == [stop["address"], f"{stop['address']} (run 2)"]
    assert plan.changes[0].after == {"instance": "i-0abc", "unlock": "(sensitive)"}


@pytest.mark.parametrize(
    ("value", "mask", "step"),
    [
        ({"q7z": "a"}, True, "q7z"),
        ([{"pin": "q7z"}], [{"pin": True}], {"pin": "q7z"}),
        (["q7z"], [True], "q7z"),
    ],
)
def test_what_forces_a_replace_is_named_without_its_secret(value, mask, step):
    plan = plan_of(
        one_change(
            actions=["delete", "create"],
            before={"keepers": None},
            after={"keepers": value},
            after_sensitive={"keepers": mask},
            replace_paths=[["keepers", step]],
        )
    )
    assert plan.changes[0].details["replace_paths"] == ["keepers"]
    assert not leaked(["q7z"], every_format(plan))


@pytest.mark.parametrize(
    ("secret", "copy", "telling"),
    [
        (4821, "4821", "4821"),
        ("48219977", 48219977, "48219977"),
        ("Zq<8&xKw>3", r'{"a":"Zq\u003c8\u0026xKw\u003e3"}', "xKw"),
    ],
)
def test_a_copy_that_terraform_converted_is_hidden(secret, copy, telling):
    sides = {"before": {}, "after": {"given": secret, "copy": copy}}
    plan = plan_of(one_change(**sides, after_sensitive={"given": True}))
    assert not leaked([telling], every_format(plan))


@pytest.mark.parametrize(
    ("actions", "shown"), [(["delete"], "delete"), (["create"], "create"), (["no-op"], "update")]
)
def test_a_deferred_change_is_listed_as_unknown(actions, shown):
    sides = {"before": {"a": "q7z-old"}, "after": {"a": "q7z-new"}, "after_sensitive": {"a": True}}
    (entry,) = one_change(actions=actions, **sides)["resource_changes"]
    deferred = [{"reason": "provider_config_unknown", "resource_change": entry}]
    plan = plan_of({"format_version": "1.2", "planned_values": {}, "deferred_changes": deferred})
    assert [(c.address, c.action, c.fidelity) for c in plan.changes] == [
        ("a.b (deferred)", shown, "unknown")
    ]
    assert (plan.has_unknowns, plan.has_errors) == (True, False)
    assert "q7z" not in every_format(plan)


@pytest.mark.parametrize(
    "document",
    [
        "a:\n  licence: Lic-7Qx81\n  pin: 4821\n",
        '{"a": {"licence": "Lic-7Qx81", "pin": 4821}}',
        '[a]\nlicence = "Lic-7Qx81"\npin = 4821\n',
    ],
)
def test_the_values_in_a_marked_document_are_hidden_in_unmarked_copies(document):
    copies = {"json": '{"b":1,"a":{"pin":4821}}', "flag": "--a=Lic-7Qx81", "other": '{"b":2}'}
    change = one_change(
        before={}, after={"values": [document], **copies}, after_sensitive={"values": [True]}
    )
    assert plan_of(change).changes[0].after == {
        "values": ["(sensitive)"],
        "json": "(sensitive)",
        "flag": "--a=(sensitive)",
        "other": '{"b":2}',
    }


@pytest.mark.parametrize(
    "document",
    ["bWFnaWM6IExpYy03UXg4MQo=", "https://a.example/?magic=Lic-7Qx81", "<a><b>Lic-7Qx81</b></a>"],
)
def test_a_value_in_marked_base64_or_xml_or_a_marked_url_is_hidden(document):
    after = {"given": document, "copy": "Lic-7Qx81"}
    change = one_change(before={}, after=after, after_sensitive={"given": True})
    assert plan_of(change).changes[0].after["copy"] == "(sensitive)"


def test_a_short_password_in_a_changed_json_attribute_is_hidden():
    before = {"a": '{"env":[]}'}
    after = {"a": '{"env":[{"name":"PASSWORD","value":"qzx"}]}'}
    assert "qzx" not in every_format(plan_of(one_change(before=before, after=after)))


@pytest.mark.parametrize(
    ("text", "line"),
    [("[command]tofu-bin show -json a\n%s\n", 1), ("%s\n::debug::exitcode: 0\n", 2)],
)
def test_the_lines_of_the_github_wrapper_are_named(text, line):
    with pytest.raises(InputError, match="terraform_wrapper: false") as refused:
        plan_of(text % json.dumps(one_change()))
    assert refused.value.line == line


def test_a_plan_of_terraform_1_0_asks_for_a_newer_version():
    with pytest.raises(InputError, match=r"Terraform 1\.1 or later"):
        plan_of(one_change() | {"format_version": "0.2"})
