"""A target's own rules, as the panel, the gate and the REST API see them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.accounts.models import Group
from dashboard.audit.models import Entry
from dashboard.cli import gate as gate_command
from dashboard.cli import submit as submit_command
from dashboard.plans.requests import PlanRequest
from dashboard.plans.services import submit
from dashboard.reviews import events, rechecks
from dashboard.reviews.models import Recheck
from dashboard.reviews.signals import plan_announced
from dashboard.targets.models import Target
from diffs.report.yaml_lines import to_yaml
from tests.support.clock import hours_later
from tests.support.commands import commands_of
from tests.support.jobs import run_jobs
from tests.support.objects import deployment, named
from tests.support.repositories import flux_kustomization
from tests.support.rules import DOCUMENTED, rule
from tests.support.team import Member, config_map, files

pytestmark = pytest.mark.django_db

DATABASE = named("postgresql.cnpg.io/v1", "Cluster", "orders", spec={"instances": 3})
BUMPED = deployment(image="example.com/web:2")
NO_DELETIONS = rule("deny", "change.action == 'delete'", message="Ask first.")


@pytest.fixture
def dana():
    return Member("dana", "approver", ["dba"])


@pytest.fixture
def told():
    """The events that webhooks and forges hear of, as (event, plan, state)."""
    heard = []

    def listen(event, plan, data, **_):
        heard.append((event.value, plan.pk, data["plan"]["state"]))

    plan_announced.connect(listen)
    yield heard
    plan_announced.disconnect(listen)


def gate(member, plan):
    return member.get(f"/targets/{plan.target}/approvals/{plan.intent_digest}")


def shown(member, plan):
    return member.get(f"/plans/{plan.pk}").json()


def page(member, plan):
    return " ".join(member.browser.get(plan.get_absolute_url()).text.split())


def inbox(member):
    return [item["id"] for item in member.get("/reviews/awaiting").json()["items"]]


def set_rules(admin, rules):
    assert admin.patch("/targets/prod", rules=rules).status_code == 200


def test_databases_need_the_dba_group(admin, author, bob, cara, dana):
    admin.add_target(rules=DOCUMENTED["databases"])
    plan, other = (author.plan([body], target="prod") for body in (DATABASE, config_map()))
    bob.review(plan), bob.review(other)
    assert gate(author, other).status_code == 200
    assert "Rule databases asks for 1 approval from dba." in gate(author, plan).json()["detail"]
    assert shown(author, plan)["missing_groups"] == {"dba": 1}
    assert "Waits for dba." in page(bob, plan)
    assert (inbox(cara), inbox(dana)) == ([], [plan.pk])
    dana.review(plan)
    assert gate(author, plan).json()["approved_by"] == ["bob", "dana"]
    assert "Given by dana." in page(bob, plan)
    admin.patch("/users/dana", groups=[])
    assert gate(author, plan).status_code == 404


def test_one_approval_counts_for_the_target_and_the_rule(admin, author, dana):
    admin.add_target(rules=DOCUMENTED["databases"])
    plan = author.plan([DATABASE], target="prod")
    assert dana.review(plan).json()["review_state"] == "approved"


def test_a_rule_lets_its_group_review_but_not_stand_in_for_the_usual_approvers(admin, author, dana):
    sam = Member("sam", "approver", ["sre"])
    admin.add_target(rules=DOCUMENTED["databases"], approver_groups=["sre"], approval_hours=10)
    plan, other = (author.plan([body], target="prod") for body in (DATABASE, config_map()))
    assert dana.review(other).status_code == 403
    assert dana.review(plan).json()["review_state"] == "pending"
    with hours_later(6):
        assert sam.review(plan).json()["review_state"] == "approved"
    with hours_later(11):
        assert (author.state_of(plan), inbox(dana)) == ("expired", [plan.pk])


def test_a_rule_asks_where_the_target_asks_for_nobody(admin, author, bob, dana):
    admin.add_target(rules=rule("require", group="dba", approvals=2), required_approvals=0)
    plan = author.plan(target="prod")
    bob.review(plan), dana.review(plan)
    assert author.state_of(plan) == "pending"
    assert Member("dirk", "approver", ["dba"]).review(plan).json()["review_state"] == "approved"


def test_choosing_another_baseline_does_not_avoid_a_group(admin, author, bob, dana):
    admin.add_target(rules=DOCUMENTED["databases"], snapshot=to_yaml(config_map()))
    plan = author.plan([DATABASE], current=[DATABASE], target="prod")
    assert bob.review(plan).json()["review_state"] == "pending"
    assert "as the full effect is not known" in page(bob, plan)


def test_an_image_bump_in_staging_needs_nobody(admin, author, bob):
    staging = admin.add_target(
        "staging", rules=DOCUMENTED["image-bumps"], snapshot=to_yaml(deployment())
    )
    bump = author.plan([BUMPED], target=staging)
    assert gate(author, bump).json()["basis"] == "waiver"
    assert "Rule image-bumps of staging asks for no approval" in page(bob, bump)
    assert Entry.objects.get(action="review.waived").reason.startswith("Rule image-bumps")
    scaled = author.plan([deployment(replicas=5, image="example.com/web:2")], target=staging)
    assert (author.state_of(scaled), inbox(bob)) == ("pending", [scaled.pk])
    # The waived input would now take the replicas back, unreviewed.
    bob.review(scaled)
    assert "has been approved or applied since" in gate(author, bump).json()["detail"]


@pytest.mark.parametrize(
    "choice",
    [{"current": [deployment()]}, {"base": [deployment()], "live": False}]
    + [{"options": option} for option in ({"strategy": "two-way"}, {"no_follow": True})],
)
def test_an_author_cannot_arrange_a_waiver(admin, author, choice):
    admin.add_target(rules=DOCUMENTED["image-bumps"], snapshot=to_yaml(deployment()))
    plan = author.plan([BUMPED], target="prod", **choice)
    assert [result["outcome"] for result in shown(author, plan)["rules"]] == ["waive"]
    assert author.state_of(plan) == "pending"
    assert "A rule waives approval only for" in page(author, plan)


def test_an_old_version_that_hides_what_flux_deploys_gets_no_waiver(admin, author):
    admin.add_target(rules=DOCUMENTED["low-risk"], snapshot=to_yaml(config_map()))
    tree = {
        "cluster/apps.yaml": flux_kustomization("apps", "./apps"),
        "apps/web.yaml": to_yaml(deployment()),
    }
    upload = [(name, text.encode()) for name, text in tree.items()]
    plans = [submit(author.user, PlanRequest(upload, base, target="prod")) for base in ([], upload)]
    run_jobs()
    assert [author.state_of(plan) for plan in plans] == ["approved", "pending"]
    assert "its old version decides" in page(author, plans[1])


@pytest.mark.parametrize("rules", [NO_DELETIONS, rule("warn", "change.before.spec.size > 1")])
def test_a_denial_or_a_failed_rule_stops_approval_override_and_gate(admin, author, bob, rules):
    admin.add_target(rules=rules, required_approvals=0)
    plan = author.plan([config_map()], [config_map(), config_map("old")], target="prod")
    assert (shown(author, plan)["state"], plan.has_errors) == ("denied", True)
    assert bob.review(plan, accept_unknown=True).status_code == 409
    assert admin.override(plan, accept_unknown=True).status_code == 409
    assert gate(author, plan).json()["detail"].count("The plan is denied. Rule") == 1
    assert inbox(bob) == []
    assert 'value="approve"' not in page(admin, plan)
    assert [item["id"] for item in bob.get("/plans?state=denied").json()["items"]] == [plan.pk]


def test_a_denial_follows_the_input(admin, author, bob, told):
    admin.add_target(rules=NO_DELETIONS, required_approvals=0)
    earlier = author.plan([config_map()], target="prod")
    assert gate(author, earlier).status_code == 200
    denied = author.plan([config_map()], [config_map("old")], target="prod")
    assert gate(author, earlier).status_code == 404
    events.announce_ended_approvals()
    assert told[-1] == ("plan.decided", earlier.pk, "denied")
    admin.post(f"/plans/{denied.pk}/erase", reason="x")
    later = author.plan([config_map()], target="prod")
    assert gate(author, later).status_code == 404
    assert "A rule denied the same input in" in page(bob, later)
    bob.review(later)
    assert gate(author, later).json()["plan"] == later.pk


def test_changed_rules_reach_plans_that_were_approved_before(admin, author, bob, dana, told):
    admin.add_target()
    database, plain = (author.plan([body], target="prod") for body in (DATABASE, config_map()))
    deleting = author.plan([config_map("new")], [config_map("old")], target="prod")
    plans = database, plain, deleting
    for plan in plans:
        bob.review(plan)
    told.clear()
    set_rules(admin, DOCUMENTED["databases"] + NO_DELETIONS + rule("warn", message="Careful."))
    assert "is being checked against them" in gate(author, plain).json()["detail"]
    events.announce_ended_approvals()
    run_jobs()
    assert [shown(author, plan)["state"] for plan in plans] == ["pending", "approved", "denied"]
    assert told == [
        ("plan.decided", deleting.pk, "denied"),
        ("plan.needs_review", database.pk, "pending"),
    ]
    assert "Careful." in page(bob, plain)
    set_rules(admin, "")
    run_jobs()
    assert [gate(author, plan).status_code for plan in plans] == [200] * 3
    assert [state for _, _, state in told[2:]] == ["approved"] * 2
    assert Recheck.objects.count() == 1


def test_a_plan_made_under_a_denial_that_has_gone_is_planned_again(admin, author):
    admin.add_target(rules=rule("deny"), required_approvals=0)
    plan = author.plan(target="prod")
    set_rules(admin, "")
    run_jobs()
    assert shown(author, plan)["state"] == "outdated"
    assert gate(author, plan).json()["detail"].endswith("has changed. Plan again.")
    assert gate(author, author.plan(supersedes=plan.pk)).status_code == 200


def test_removing_a_waiver_ends_it(admin, author, bob):
    admin.add_target(rules=DOCUMENTED["image-bumps"], snapshot=to_yaml(deployment()))
    plan = author.plan([BUMPED], target="prod")
    set_rules(admin, "")
    assert gate(author, plan).status_code == 404
    run_jobs()
    assert (gate(author, plan).status_code, inbox(bob)) == (404, [plan.pk])


def test_rules_that_change_while_a_plan_is_queued_still_reach_it(admin, author):
    admin.add_target(required_approvals=0)
    plan = submit(author.user, PlanRequest(files([config_map()]), target="prod"))
    set_rules(admin, rule("deny"))
    run_jobs()
    assert shown(author, plan)["state"] == "denied"


def test_a_recheck_that_was_lost_is_queued_again(admin, author):
    admin.add_target(required_approvals=0)
    plan = author.plan(target="prod")
    set_rules(admin, rule("warn"))
    Recheck.objects.update(status="failed")
    rechecks.queue_missed_rechecks()
    run_jobs()
    assert gate(author, plan).status_code == 200


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("- name: a\n  action: deny\n  when: change.kind ==", "Line 3: rule a: Syntax error"),
        (rule("require", group="nobody"), "Line 1: rule require: there is no group named 'nobody'"),
        ("- [", "Line"),
    ],
)
def test_a_faulty_rule_is_not_saved(admin, rules, message):
    admin.add_target()
    for refusal in (
        admin.patch("/targets/prod", rules=rules),
        admin.post("/targets/prod/rules/try", rules=rules),
    ):
        assert (refusal.status_code, refusal.json()["detail"][: len(message)]) == (422, message)
    assert Target.objects.get().rules_version == 0


def test_a_group_that_a_rule_names_cannot_be_deleted(admin, dana):
    admin.add_target(rules=DOCUMENTED["databases"])
    path = f"/groups/{Group.objects.get().pk}"
    assert admin.call("DELETE", path).status_code == 409
    set_rules(admin, "")
    assert admin.call("DELETE", path).status_code == 204


def test_a_trial_says_what_rules_would_have_said_and_saves_nothing(admin, author):
    Member("vic", "viewer", ["dba"])
    admin.add_target()
    plans = [author.plan([body], target="prod", title="<b>") for body in (DATABASE, config_map())]
    rules = DOCUMENTED["databases"] + DOCUMENTED["image-bumps"]
    trial = admin.post("/targets/prod/rules/try", rules=rules).json()
    said = [(plan["id"], [r["outcome"] for r in plan["results"]]) for plan in trial["plans"]]
    assert said == [(plans[1].pk, []), (plans[0].pk, ["require"])]
    assert "dba has 0 approvers" in trial["warnings"][0]
    assert "waives only pull requests on prod" in trial["warnings"][1]
    text = admin.browser.post("/targets/prod/rules/try", {"rules": rules}).text
    assert "Rule databases asks for 1 approval from dba." in text
    assert "<b>" not in text
    assert (Target.objects.get().rules, shown(author, plans[0])["rules"]) == ("", [])


def test_an_upload_brings_rules_only_without_a_target(admin, author):
    def upload(**form):
        return author.upload("/plans", desired=SimpleUploadedFile(*files([DATABASE])[0]), **form)

    assert upload(rules=rule("warn"), target=admin.add_target()).status_code == 422
    assert upload(rules=rule("warn", "1 +")).status_code == 422
    plan_id = upload(rules=rule("deny")).json()["id"]
    run_jobs()
    assert author.get(f"/plans/{plan_id}").json()["state"] == "denied"


def test_submit_and_gate_stop_at_a_denial(admin, author, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.yaml").write_text(to_yaml(config_map()))
    (tmp_path / "rules.yaml").write_text(rule("deny", message="Frozen."))
    admin.add_target(rules=rule("deny", message="Frozen."), required_approvals=0)
    run = commands_of(author, monkeypatch)
    for rules in ("--rules rules.yaml", "--target prod"):
        done = run(submit_command, f"-f new.yaml --accept-unknown {rules}")
        assert (done.exit_code, "Rule deny denies this change. Frozen." in done.output) == (3, True)
    refused = run(gate_command, "-f new.yaml --target prod")
    assert (refused.exit_code, "Frozen." in refused.output) == (1, True)
