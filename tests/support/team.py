"""A cast of users who act through the REST API and the pages, with jobs run in this process."""

import json
from functools import cached_property

from django.test import Client

from dashboard.accounts.models import Group
from dashboard.accounts.tokens import issue_token
from dashboard.accounts.users import ensure_user
from dashboard.plans.requests import Options, PlanRequest
from dashboard.plans.services import submit
from tests.support.jobs import run_jobs


def files(objects):
    return [("objects.json", "\n".join(map(json.dumps, objects)).encode())] if objects else []


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


class Member:
    """Making one twice under one name gives the same user with another token."""

    def __init__(self, name, role, groups=()):
        self.user = ensure_user(name, role)
        self.user.groups.add(*(Group.objects.get_or_create(name=group)[0] for group in groups))
        self.token, self.secret = issue_token("test", self.user, name="test", role=role)

    @cached_property
    def browser(self):
        client = Client()
        client.force_login(self.user)
        return client

    def call(self, method, path, body=None):
        data = "" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.secret}"}
        return Client().generic(method, f"/api/v1{path}", data, "application/json", headers=headers)

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def patch(self, path, **body):
        return self.call("PATCH", path, body)

    def upload(self, path, **form):
        headers = {"Authorization": f"Bearer {self.secret}"}
        return Client().post(f"/api/v1{path}", form, headers=headers)

    def add_target(self, name="prod", **settings):
        response = self.post("/targets", name=name, **settings)
        assert response.status_code == 201, response.text
        return name

    def plan(self, desired=None, base=None, current=None, options=None, **fields):
        """A finished plan. By default it creates one ConfigMap."""
        sides = map(files, (desired or [config_map(mode="new")], base, current))
        plan = submit(self.user, PlanRequest(*sides, options=Options(**options or {}), **fields))
        run_jobs()
        plan.refresh_from_db()
        assert plan.status == "done", plan.error
        return plan

    def review(self, plan, decision="approve", **more):
        body = {"decision": decision, "digest": plan.digest, **more}
        return self.post(f"/plans/{plan.pk}/reviews", **body)

    def override(self, plan, reason="The site is down.", **more):
        return self.post(f"/plans/{plan.pk}/override", digest=plan.digest, reason=reason, **more)

    def state_of(self, plan):
        return self.get(f"/plans/{plan.pk}").json()["review_state"]
