import json
import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from diffs.assess.narrowing import only_clusters
from diffs.assess.risks import RULE_NAMES
from diffs.assess.team_rules import check
from diffs.assess.team_rules.check import read_rules, results_of, with_rules
from diffs.assess.team_rules.definition import parse_team_rules
from diffs.assess.team_rules.variables import known_keys
from diffs.merge.openapi import sandbox
from diffs.model.errors import InputError
from diffs.model.values import UNKNOWN
from diffs.planning.planner import Planner
from diffs.planning.request import PlanOptions
from diffs.report.document import dump, plan_from_json
from tests.support.fleets import Fleet
from tests.support.objects import config_map, deployment, named, secret
from tests.support.plans import inputs_of, plan_of
from tests.support.rules import DOCUMENTED, MANUAL, rule

EXAMPLES = Path(__file__).parents[3] / "dashboard/demo/examples"
BUMPED = deployment(image="example.com/web:2")
DATABASE = named("postgresql.cnpg.io/v1", "Cluster", "orders", spec={"instances": 3})
VOLUME = named(
    "v1",
    "PersistentVolumeClaim",
    "data",
    spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
)


def judged(text, desired, base=None):
    return plan_of(desired, base, rules=read_rules(text))


def outcomes(plan):
    return [(result.rule, result.outcome) for result in plan.rules]


def test_databases_need_the_dba_group():
    plan = judged(DOCUMENTED["databases"], [DATABASE, config_map()])
    (result,) = plan.rules
    assert (result.outcome, result.group, result.approvals) == ("require", "dba", 1)
    assert result.addresses == ("Cluster.postgresql.cnpg.io/default/orders",)
    assert not plan.blocked
    unchanged = judged(DOCUMENTED["databases"], [DATABASE, config_map()], [DATABASE])
    assert unchanged.rules == ()


@pytest.mark.parametrize(
    ("desired", "is_waived"),
    [
        ([BUMPED, config_map(image="a")], True),
        ([deployment(), config_map(image="a")], True),
        ([deployment(image="example.com/web:2", replicas=3), config_map(image="a")], False),
        ([BUMPED, config_map(image="b")], False),
        ([BUMPED, config_map(image="a"), config_map("other")], False),
        ([BUMPED], False),
    ],
)
def test_an_image_bump_needs_nobody(desired, is_waived):
    plan = judged(DOCUMENTED["image-bumps"], desired, [deployment(), config_map(image="a")])
    assert outcomes(plan) == [("image-bumps", "waive")] * is_waived


def test_a_waiver_needs_every_risk_to_be_below_its_level():
    assert judged(DOCUMENTED["low-risk"], config_map(a="2"), config_map(a="1")).rules
    assert not judged(DOCUMENTED["low-risk"], BUMPED, deployment()).rules
    everything = rule("waive", below="critical")
    assert not judged(everything, config_map(), [config_map(), VOLUME]).rules


def test_two_waivers_cover_a_plan_together_unless_a_group_is_asked():
    both = DOCUMENTED["image-bumps"] + rule("waive", "change.kind == 'ConfigMap'", below="high")
    sides = [BUMPED, config_map()], deployment()
    assert outcomes(judged(both, *sides)) == [("image-bumps", "waive"), ("waive", "waive")]
    asking = both + rule("require", "change.action == 'create'", group="sre")
    assert outcomes(judged(asking, *sides)) == [("require", "require")]


def test_nothing_unknown_or_unread_is_waived():
    plan, rules = plan_of(config_map(a="2"), config_map(a="1")), read_rules(DOCUMENTED["low-risk"])
    vague = replace(plan.changes[0], unknown=(("data", "a"),))
    assert results_of(plan, rules)
    assert not results_of(replace(plan, unread=("values.yaml",)), rules)
    assert not results_of(replace(plan, changes=(vague,)), rules)
    assert not judged(DOCUMENTED["low-risk"], deployment(replicas="many")).rules


def test_a_denial_blocks_names_the_line_and_leaves_the_digests():
    sides = config_map(), [config_map(), VOLUME]
    plan = judged(DOCUMENTED["keep-volumes"], *sides)
    (found,) = [d for d in plan.diagnostics if d.code == "rule-denied"]
    assert found.message.endswith("after taking a backup.")
    assert (found.address, found.file) == ("PersistentVolumeClaim/default/data", "base.yaml")
    assert plan.has_errors
    assert plan.headline == "Deletes 1 object; denied by 1 rule (keep-volumes)"

    def digests(rules):
        planner = Planner(inputs_of(*sides), PlanOptions(rules=rules))
        return planner.digests([planner.run()], b"key")

    assert digests(()) == digests(read_rules(DOCUMENTED["keep-volumes"]))


def test_a_rule_on_the_whole_plan():
    many = [config_map(f"c{n}") for n in range(12)]
    plan = judged(DOCUMENTED["keep-volumes"], many[:1], many)
    assert outcomes(plan) == [("mass-deletion", "warn")]
    assert not plan.blocked
    pair = rule("deny", "plan.changes.exists(c, c.after.data.a == '1')")
    assert judged(pair, config_map(a="1")).rules[0].message == "Rule deny denies this plan."


def test_removing_a_label_does_not_slip_past_a_rule():
    labelled = config_map()
    labelled["metadata"]["labels"] = {"tier": "data"}
    assert judged(rule("deny", "'tier' in change.labels"), config_map(), labelled).has_errors


def test_a_rule_cannot_read_a_secret():
    guess = rule("deny", "change.after.data.password in ['hunter2-long', 'aHVudGVyMi1sb25n']")
    assert not judged(guess, secret(password="hunter2-long")).rules
    failing = judged(rule("warn", "int(change.after.data.password) > 0"), secret(password="x9-k2m"))
    assert outcomes(failing) == [("warn", "failed")]
    assert b"x9-k2m" not in dump(failing)


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("change.after.spec.replicas > 1", '"spec"'),
        ("change.name > 1", "overload"),
        ("change.name", "true or false"),
        ("change.name.matches('(')", "regular expression"),
        ("lists.range(9000).all(a, lists.range(9000).all(b, change.name != ''))", "too m"),
    ],
)
@pytest.mark.parametrize("action", ["warn", "waive"])
def test_a_rule_that_cannot_be_evaluated_blocks(action, when, cause):
    more = {"below": "high"} if action == "waive" else {}
    plan = judged(rule(action, when, **more), config_map())
    assert outcomes(plan) == [(action, "failed")]
    assert plan.has_errors
    assert cause in plan.rules[0].message


def test_rules_that_use_up_their_time_block():
    (result,) = results_of(plan_of(config_map()), read_rules(rule("warn", "true")), seconds=0)
    assert result.outcome == "failed"


def test_without_the_cel_library_the_plan_is_made_and_blocked(tmp_path, monkeypatch):
    (tmp_path / "cel_expr_python.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    sandbox._stop()
    try:
        plan = judged(DOCUMENTED["image-bumps"], BUMPED, deployment())
    finally:
        sandbox._stop()
    assert outcomes(plan) == [("image-bumps", "failed")]
    assert "cel-expr-python, is not installed" in plan.rules[0].message
    assert plan.has_errors


def test_a_value_known_after_apply_is_not_taken_for_a_no():
    plan = plan_of(config_map(public=UNKNOWN, other="x"))
    reads = "has(change.after.data.public) && change.after.data.public == 'yes'"
    denied = with_rules(plan, read_rules(rule("deny", reads)))
    assert outcomes(denied) == [("deny", "undecided")]
    assert (denied.has_unknowns, denied.has_errors) == (True, False)
    assert results_of(plan, read_rules(rule("require", reads, group="sre")))
    assert not results_of(plan, read_rules(rule("deny", "change.after.data.other == 'yes'")))


@pytest.mark.parametrize(
    ("when", "is_undecided"),
    [
        ("change.after.data.image.endsWith(':latest')", True),
        ("change.labels.tier == 'database'", True),
        ("!change.after.data.image.startsWith('example.com/')", False),
        ("change.kind == 'Secret'", False),
    ],
)
def test_a_rule_may_deny_an_unknown_label_or_part_of_a_text(when, is_undecided):
    body = config_map(image=f"example.com/web:{UNKNOWN}")
    body["metadata"]["labels"] = {"tier": UNKNOWN}
    found = results_of(plan_of(body), read_rules(rule("deny", when)))
    assert [result.outcome for result in found] == ["undecided"] * is_undecided


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\naction: warn", "rules:1: rules must be a list"),
        ("- just text", "rules:1: a rule is a map"),
        ("- name: a", "rules:1: a rule needs an action"),
        ("- name: a\n  action: [warn]", "rules:2: a rule needs an action"),
        ("- action: warn", "rules:1: a warn rule needs `name`"),
        ("- name: a\n  action: require", "rules:1: a require rule needs `group`"),
        ("- name: a\n  action: waive\n  below: all", "rules:3: below must be a risk level"),
        ("- name: a\n  action: deny\n  group: x", "rules:3: unknown key 'group'"),
        ("- name: a\n  action: deny\n  when: true", "rules:3: when must be text"),
        ("- name: a\n  action: deny\n  when:", "rules:3: when must be text"),
        ("- name: a\n  action: deny\n  name: b", "rules:3: name is given twice"),
        ("- {name: a, action: require, group: x, approvals: 0}", "rules:1: approvals must be"),
        ("- {name: a b, action: deny}", "rules:1: name takes letters"),
        (rule("deny") * 2, "rules:2: rule deny: another rule has this name"),
        ("- name: a\n  action: deny\n  when: change.kind ==", "rules:3: rule a: Syntax error"),
        (rule("deny", "change.knd == ''"), "rules:1: rule deny: `change` has no key 'knd'"),
        (rule("deny", "object.kind == ''"), "rules:1: rule deny: undeclared reference"),
        (
            rule("deny", "change.action == 'deleted'"),
            "rules:1: rule deny: `change.action` is never",
        ),
        (rule("deny", "plan.summary.deletes > 0"), "rules:1: rule deny: `plan.summary` has no key"),
        (
            rule("deny", "plan.changes.exists(c, c.risks.exists(r, r.rule in ['exposed', 'x']))"),
            "rules:1: rule deny: `r.rule` is never 'x'",
        ),
        (rule("deny", "plan.risks.exists(r, r.level >= 'high')"), "rules:1: rule deny: `>=` comp"),
        (rule("deny", "1 + 1"), "rules:1: rule deny: it must give true or false"),
        (rule("deny", "change.name in plan.unread"), "rules:1: rule deny: it reads both"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_line(text, message):
    with pytest.raises(InputError) as refusal:
        read_rules(text)
    assert str(refusal.value).startswith(message)


def test_a_rule_may_name_each_documented_risk_and_any_value_of_an_object():
    page = (Path(__file__).parents[3] / "docs" / "risks.md").read_text()
    documented = re.findall(r"^\| `([a-z-]+)` \| (?:critical|high|medium|low) ", page, re.MULTILINE)
    assert sorted(set(documented)) == RULE_NAMES
    assert read_rules(rule("deny", "change.after.spec.rules.exists(r, r.action == 'ALLOW')"))


def test_ordinary_spellings_give_the_same_rules():
    text = DOCUMENTED["databases"]
    wrapped = "rules:\n" + text
    assert parse_team_rules(wrapped) == parse_team_rules(text.replace("\n", "\r\n"))
    assert parse_team_rules("") == parse_team_rules("# none\n") == parse_team_rules("rules:") == ()
    assert read_rules(rule("warn", "change.name == 'change.knd' // or change.nme"))


def test_the_manual_lists_every_key():
    listed = set(re.findall(r"`(\w+)`", MANUAL.partition("## What a rule reads")[2]))
    assert {key for keys in known_keys().values() for key in keys} <= listed


@pytest.mark.parametrize("example", ["10-cluster-api", "20-crossplane", "60-terraform"])
def test_a_stored_plan_gets_the_same_results(example, monkeypatch):
    """The dashboard runs changed rules over stored plans, in batches of any size."""
    conditions = [
        "change.by != 'input'",
        "change.fields.exists(f, f.op == 'change' && f.before != f.after)",
        "has(change.after.spec) && size(change.risks) > 0",
        "plan.rollouts.exists(r, r.machines > 2)",
        "plan.risks.exists(r, r.level == 'critical')",
    ]
    rng = random.Random(example)
    text = "".join(
        rule(rng.choice(["warn", "deny"]), when, name=f"r{n}") for n, when in enumerate(conditions)
    )
    plan = judged(text, EXAMPLES / example / "desired", EXAMPLES / example / "base")
    stored = plan_from_json(json.loads(dump(plan)))
    monkeypatch.setattr(check, "_CHANGES_PER_CALL", rng.randint(1, 7))
    assert results_of(stored, read_rules(text)) == stored.rules == plan.rules
    assert plan.rules
    assert "failed" not in dict(outcomes(plan)).values()


def test_a_narrowed_plan_has_its_own_clusters_results_and_stays_blocked():
    fleet = Fleet("east", "west")
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    text = rule("deny", "change.name.startsWith('west')", name="frozen")
    text += rule("warn", "change.kind == 'MachineDeployment'", name="machines")
    plan = judged(text + rule("warn", "!plan.has_unknowns", name="whole"), fleet.objects(), base)
    narrowed = only_clusters(plan, ["east"])
    assert [(r.rule, len(r.addresses)) for r in narrowed.rules] == [
        ("machines", len(plan.rules[1].addresses) // 2),
        ("whole", 0),
    ]
    assert "denied" not in narrowed.headline
    assert [d.code for d in narrowed.diagnostics if d.severity == "error"] == ["left-out"]
    assert "left-out" not in [d.code for d in only_clusters(plan, ["west"]).diagnostics]


def test_the_command_exits_3_for_a_denial_even_when_unknowns_are_accepted(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(config_map()))
    (tmp_path / "rules.yaml").write_text(rule("deny", "change.name == 'settings'"), "utf-16")
    command = [sys.executable, "-c", "from dashboard.cli import main; main()", "plan"]
    options = ["-f", "new.json", "--rules", "rules.yaml", "--accept-unknown"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3
    assert "Rule deny denies this change." in done.stdout
