"""Run commands in this process. What they would send goes to Django's test client."""

from collections import defaultdict

from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.cli import client
from tests.support.jobs import run_jobs


def commands_of(member, monkeypatch):
    """Give a function that takes a command's module and its arguments."""

    def post(_, path, form):
        fields = defaultdict(list)
        for name, value in form:
            fields[name].append(value if isinstance(value, str) else SimpleUploadedFile(*value))
        response = member.upload(path, **fields)
        if response.status_code >= 400:
            raise client.ApiError(response.status_code, response.json())
        run_jobs()
        return response.json()

    monkeypatch.setattr(client.Client, "post", post)
    monkeypatch.setattr(client.Client, "get", lambda _, path: member.get(path).json())
    monkeypatch.setenv("TOPOPLAN_TOKEN", member.secret)
    monkeypatch.setenv("TOPOPLAN_URL", "http://127.0.0.1")
    return lambda module, line: CliRunner().invoke(module.command, line.split())
