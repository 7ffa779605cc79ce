"""A dashboard with a connected repository on a stand-in forge, with jobs run in this process."""

from django.db import connection

from dashboard.core.jobs.models import job_models
from dashboard.plans.models import Plan
from dashboard.repositories import scheduling, watching
from dashboard.repositories.models import Repository
from tests.support.jobs import run_jobs
from tests.support.repositories import settings

OVERLAY = "resources: [../../base]\nnamespace: {}\n"
OVERLAYS = {
    "README.md": "Deployments\n",
    "base/kustomization.yaml": "resources: [settings.yaml]\n",
    "base/settings.yaml": settings(mode="old"),
    "envs/prod/kustomization.yaml": OVERLAY.format("prod"),
    "envs/staging/kustomization.yaml": OVERLAY.format("staging"),
}
BOTH = {"prod": "envs/prod", "staging": "envs/staging"}
PROD = {"prod": "envs/prod"}


def edit(mode="new"):
    return {"base/settings.yaml": settings(mode=mode)}


def settle():
    """Run the jobs, and what waits for a commit, which never comes in a test's transaction."""
    while True:
        waiting, connection.run_on_commit = connection.run_on_commit, []
        for _, function, _ in waiting:
            if getattr(function, "func", None) is scheduling._wake:
                function()
        if not (run_jobs() or waiting):
            return


def end_pauses():
    """Act as if the time had passed that jobs wait after a failure, and run the chore."""
    Repository.objects.update(limited_until=None)
    for model in job_models():
        model.objects.update(not_before=None)
    watching.watch_statuses()
    settle()


class Site:
    def __init__(self, admin, forge):
        self.admin, self.forge = admin, forge

    def connect(self, roots=PROD, **more):
        for name in roots:
            self.admin.post("/targets", name=name)
        fields = {"forge": self.forge.kind, "url": self.forge.url, "token": self.forge.token}
        targets = [{"target": target, "root": root} for target, root in roots.items()]
        response = self.admin.post("/repositories", name="deploy", targets=targets, **fields | more)
        assert response.status_code == 201, response.text
        settle()
        return response.json()

    def sync(self):
        assert self.admin.post("/repositories/deploy/sync").status_code == 202
        settle()

    def plans(self, pull, target="prod"):
        """Return a pull request's plans, newest first, as the REST API lists them."""
        listed = self.admin.get(f"/plans?repository=deploy&pull={pull}&target={target}").json()
        return [Plan.objects.get(pk=plan["id"]) for plan in listed["items"]]

    def plan(self, pull, target="prod"):
        return self.plans(pull, target)[0]

    def approve(self, member, pull, target="prod", **more):
        response = member.review(self.plan(pull, target), **more)
        assert response.status_code == 201, response.text
        settle()

    @property
    def problems(self):
        return self.admin.get("/repositories/deploy").json()["problems"]

    @property
    def page(self):
        return self.admin.browser.get("/repositories/deploy").text
