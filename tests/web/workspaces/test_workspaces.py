"""Terraform through the dashboard, with the real program and a real cluster as its store."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.cli.serve import _fail_terraform_jobs
from dashboard.plans.inputs.uploads import SAVED_PLAN
from dashboard.plans.models import Plan, PlanJob, Upload
from dashboard.workspaces.masking import shown_log
from tests.support.jobs import run_jobs
from tests.support.needs import program
from tests.support.team import Member, config_map
from tests.support.workspaces import MAIN, PASSWORD, Kept, journal, then_run

pytestmark = pytest.mark.django_db

NETWORK, SECOND = "terraform_data.network", "terraform_data.second"
UPLOADED_PLAN = {
    "format_version": "1.2",
    "resource_changes": [
        {"address": "a.b", "type": "a", "change": {"actions": ["create"], "after": {"x": 1}}}
    ],
}


class Bench(Kept):
    def __init__(self, api_server):
        super().__init__(api_server)
        self.admin = Member("root", "admin")
        self.author = Member("ann", "planner", ["infra"])
        self.reviewer = Member("bob", "approver")
        self.admin.add_target("prod", **self.settings)

    def send(self, member=None, *, target="prod", destroy=False, **sides):
        form = {
            side: [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]
            for side, files in sides.items()
        }
        return (member or self.author).upload("/plans", target=target, destroy=destroy, **form)

    def plan(self, main=None, **more):
        response = self.send(**({"terraform": {"main.tf": main}} if main else {}), **more)
        assert response.status_code == 202, response.text
        run_jobs()
        return Plan.objects.get(pk=response.json()["id"])

    def start(self, plan):
        assert plan.status == "done", plan.error
        assert self.reviewer.review(plan).status_code == 201
        return self.author.post(f"/plans/{plan.pk}/apply")

    def finish(self, plan):
        run_jobs()
        return self.author.get(f"/plans/{plan.pk}/apply").json()

    def apply(self, plan):
        response = self.start(plan)
        assert response.status_code == 202, response.text
        return self.finish(plan)

    def manifest(self, **data):
        return {"app.json": json.dumps(config_map(self.name, **data))}

    def stored_manifest(self):
        return self.store.get("v1", "ConfigMap", "default", self.name)

    def everything_shown(self, plan):
        base = f"/plans/{plan.pk}"
        paths = [base, f"{base}/apply", "/audit"]
        paths += [f"{base}/export?format={name}" for name in ("json", "markdown", "html")]
        pages = [base, f"{base}/record", *(f"{base}/applies/{a.pk}" for a in plan.applies.all())]
        answers = [*map(self.author.get, paths), *map(self.author.browser.get, pages)]
        return "".join(answer.text for answer in answers)


@pytest.fixture
def bench(api_server, settings):
    settings.TERRAFORM, settings.TERRAFORM_GROUPS = True, ["infra"]
    settings.TERRAFORM_PROGRAM = str(program("tofu"))
    return Bench(api_server)


def test_plan_approve_apply_outputs_and_destroy(bench):
    plan = bench.plan(MAIN)
    assert plan.changes.get(address=NETWORK).action == "create"
    assert bench.resources() is None
    assert bench.author.post(f"/plans/{plan.pk}/apply").status_code == 409

    apply = bench.apply(plan)
    assert (apply["status"], journal(apply)) == ("done", {NETWORK: "written"})
    assert bench.resources() == ["network"]
    assert {output["name"]: output["value"] for output in apply["outputs"]} == {
        "cidr": "10.1.0.0/16",
        "marked": "(sensitive)",
        "unmarked": {"cidr": "10.1.0.0/16", "key": "(sensitive)"},
    }
    assert "Apply complete" in apply["log"]
    assert "10.1.0.0/16" in bench.author.browser.get(f"/plans/{plan.pk}/applies/{apply['id']}").text
    assert PASSWORD not in bench.everything_shown(plan)
    assert not any(b"terraform_data" in bytes(upload.sealed) for upload in Upload.objects.all())
    assert Entry.objects.get(action="apply.done").plan == str(plan.pk)
    assert bench.author.post(f"/plans/{plan.pk}/apply").status_code == 409

    bench.admin.patch("/targets/prod", required_approvals=0)
    destroy = bench.plan(destroy=True)
    assert destroy.changes.get(address=NETWORK).action == "delete"
    assert bench.author.post(f"/plans/{destroy.pk}/apply").status_code == 409
    assert bench.apply(destroy)["status"] == "done"
    assert bench.resources() is None
    assert PASSWORD not in bench.everything_shown(destroy)


def test_a_secret_that_is_made_during_the_apply_is_hidden_in_its_copies(bench):
    main = """
    resource "terraform_data" "made" { input = { list = [sensitive(uuid()), "plain"] } }
    output "copy" { value = terraform_data.made.output }
    """
    (output,) = bench.apply(bench.plan(main))["outputs"]
    assert output["value"] == {"list": ["(sensitive)", "plain"]}


def test_a_wrapped_secret_is_scrubbed_from_a_log():
    assert shown_log("Output: open\nsesame now", {"open sesame"}) == "Output: (sensitive) now"


def test_a_server_without_terraform_fails_the_jobs_that_wait(bench):
    bench.send(terraform={"main.tf": MAIN})
    _fail_terraform_jobs()
    assert "TOPOPLAN_TERRAFORM" in Plan.objects.get().error


def test_a_moved_state_makes_a_plan_stale(bench):
    first, second = bench.plan(MAIN), bench.plan(then_run("true"))
    bench.apply(first)
    apply = bench.apply(second)
    assert (apply["status"], apply["journal"]) == ("stale", [])
    assert bench.resources() == ["network"]


def test_a_failed_apply_keeps_its_state_and_is_not_repeated(bench, tmp_path):
    runs = tmp_path / "runs"
    main = then_run(f"echo run >> {runs}; echo {PASSWORD}; exit 3")
    plan = bench.plan(main, desired=bench.manifest(mode="new"))
    apply = bench.apply(plan)
    assert apply["status"] == "failed"
    assert journal(apply) == {NETWORK: "written", SECOND: "unknown"}
    assert "exit status 3" in apply["log"]
    assert PASSWORD not in bench.everything_shown(plan)
    assert (bench.resources(), bench.is_locked()) == (["network", "second"], False)
    assert bench.stored_manifest() is None

    bench.author.post(f"/plans/{plan.pk}/apply")
    assert bench.finish(plan)["status"] == "stale"
    assert runs.read_text() == "run\n"


def test_only_the_approved_saved_plan_is_applied(bench):
    approved, other = bench.plan(MAIN), bench.plan(MAIN + "# another\n")
    sealed = other.uploads.get(side=SAVED_PLAN).sealed
    approved.uploads.filter(side=SAVED_PLAN).update(sealed=sealed)
    assert "not the one that was approved" in bench.apply(approved)["message"]
    assert bench.resources() is None


def test_manifests_follow_terraform(bench):
    plan = bench.plan(MAIN, desired=bench.manifest(mode="new"))
    apply = bench.apply(plan)
    assert (apply["status"], apply["matches"]) == ("done", True)
    assert list(journal(apply).items()) == [
        (NETWORK, "written"),
        (f"ConfigMap/default/{bench.name}", "written"),
    ]
    assert bench.stored_manifest()["data"] == {"mode": "new"}


def test_stale_manifests_hold_terraform_back(bench):
    plan = bench.plan(MAIN, desired=bench.manifest(mode="new"))
    bench.store.put(
        config_map(mode="x") | {"metadata": {"name": bench.name, "namespace": "default"}}
    )
    assert bench.apply(plan)["status"] == "stale"
    assert bench.resources() is None


def test_an_uploaded_plan_is_never_reported_as_applied(bench):
    uploaded = {"plan.json": json.dumps(UPLOADED_PLAN)}
    refusal = bench.start(bench.plan(desired=uploaded))
    assert (refusal.status_code, "applied with Terraform" in refusal.text) == (409, True)

    mixed = bench.plan(desired=uploaded | bench.manifest(mode="new"))
    assert bench.apply(mixed)["status"] == "partial"
    assert bench.stored_manifest() is not None
    assert bench.author.get(f"/plans/{mixed.pk}").json()["applied_at"] is None
    assert "Only the manifests were applied" in bench.author.browser.get(f"/plans/{mixed.pk}").text
    assert bench.author.post(f"/plans/{mixed.pk}/apply").status_code == 409


def test_a_fault_names_its_line_and_quotes_no_source(bench):
    plan = bench.plan(f'{MAIN}locals {{ x = ["{PASSWORD}", var.missing] }}\n')
    assert plan.status == "failed"
    assert "main.tf line 14" in plan.error
    assert PASSWORD not in plan.error


def test_the_page_takes_configuration_and_plans_it_again(bench):
    browser = bench.author.browser
    assert "terraform_text" in browser.get("/plans/new").text
    assert "terraform_text" not in bench.reviewer.browser.get("/plans/new").text
    browser.post("/plans/new", {"target": "prod", "terraform_text": "\ufeff" + MAIN})
    browser.post(f"/plans/{Plan.objects.get().pk}/again")
    run_jobs()
    assert [plan.summary["create"] for plan in Plan.objects.all()] == [4, 4]


@pytest.mark.parametrize("side", ["terraform", "desired"])
def test_nothing_is_queued_while_it_is_off_or_for_other_groups(bench, settings, side):
    upload = {side: {"main.tf": MAIN}}
    for outsider in (bench.reviewer, bench.admin):
        refusal = bench.send(outsider, **upload)
        assert (refusal.status_code, "planners in infra" in refusal.text) == (403, True)
    settings.TERRAFORM = False
    for refusal in (bench.send(**upload), bench.send(destroy=True)):
        assert (refusal.status_code, "TOPOPLAN_TERRAFORM" in refusal.text) == (403, True)
    assert not Plan.objects.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, settings: setattr(settings, "TERRAFORM", False), "TOPOPLAN_TERRAFORM"),
        (lambda bench, _: bench.author.user.groups.clear(), "planners in infra"),
        (lambda bench, _: bench.admin.patch("/targets/prod", workspace=None), "no longer names"),
        (lambda *_: PlanJob.objects.update(queue="default"), "only on the terraform queue"),
    ],
)
def test_the_worker_checks_again(bench, settings, change, cause):
    settings.TERRAFORM_PROGRAM = "no-such-program"
    bench.send(desired={"main.tf": MAIN})
    assert PlanJob.objects.get().queue == "terraform"
    change(bench, settings)
    run_jobs()
    assert cause in Plan.objects.get().error


def test_an_apply_is_limited_to_the_groups_too(bench):
    plan = bench.plan(MAIN)
    assert bench.reviewer.post(f"/plans/{plan.pk}/apply").status_code == 403
    bench.start(plan)
    assert Apply.objects.get().queue == "terraform"
    bench.author.user.groups.clear()
    assert "planners in infra" in bench.finish(plan)["message"]
    assert bench.resources() is None


@pytest.mark.parametrize(
    ("upload", "cause"),
    [
        ({"terraform": {"main.tf": MAIN}, "target": ""}, "names a workspace"),
        ({"terraform": {"notes.txt": "x"}}, "no .tf or .tofu file"),
        ({"terraform": {"main.tf": MAIN, "terraform.tfstate": "{}"}}, "state files"),
        ({"terraform": {"main.tf": "#" * 1_000_001}}, "larger than"),
        ({"terraform": {"main.tf": MAIN}, "base": {"a.yaml": ""}}, "its own state"),
    ],
)
def test_a_bad_upload_is_refused_at_once(bench, upload, cause):
    assert cause in bench.send(**upload).json()["detail"]


def test_only_a_live_target_names_a_workspace(bench):
    admin, workspace = bench.admin, bench.settings["workspace"]
    assert admin.get("/targets/prod").json()["workspace"] == workspace
    assert admin.post("/targets", name="dry", workspace=workspace).status_code == 422
    for fault in ({"name": "No"}, {"purpose": ""}, {"extra": "x"}):
        assert admin.patch("/targets/prod", workspace=workspace | fault).status_code == 422
    assert admin.patch("/targets/prod", source="none").json()["workspace"] is None


def test_the_form_names_a_workspace(bench):
    numbers = ["required_approvals", "approvals_for_deletions", "approvals_for_rollouts"]
    form = dict.fromkeys([*numbers, "approval_hours"], 1) | {"source": "kubeconfig"}
    browser = bench.admin.browser
    assert bench.name in browser.get("/targets/prod/edit").text
    assert "DNS name" in browser.post("/targets/prod/edit", form | {"workspace_name": "a"}).text
    named = {"purpose": "dns", "namespace": "ops", "name": "shop"}
    browser.post("/targets/prod/edit", form | {f"workspace_{k}": v for k, v in named.items()})
    assert bench.admin.get("/targets/prod").json()["workspace"] == named
    browser.post("/targets/prod/edit", form)
    assert bench.admin.get("/targets/prod").json()["workspace"] is None
