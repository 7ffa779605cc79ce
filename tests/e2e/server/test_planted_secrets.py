"""A secret in every kind of input, and a search of every format, page, log and stored byte."""

import json
import zlib
from base64 import b32encode

import psycopg

from diffs.report.document import plan_from_json
from diffs.report.text import render_text
from tests.support import compositions
from tests.support.argo_cd import URL
from tests.support.fleets import Fleet
from tests.support.forges import TOKEN, fake_forge
from tests.support.leaks import leaked
from tests.support.loopback import kubeconfig_text, serving, status
from tests.support.needs import program, wait_for
from tests.support.objects import deployment, env, secret
from tests.support.planted import PLANNED, REFUSED, chart
from tests.support.rules import rule
from tests.support.server import Server, finished, look_at_files, submit
from tests.support.uploads import tar_gz

OLD, NEW = "planted-0f9c2e71-old", "planted-77d1b3a9-new"


def manifests(value):
    # Larger than the size at which Django would spool an upload to disk.
    padding = "\n" * 3_000_000
    return json.dumps([secret(key=value), deployment(env=env(DB_PASSWORD=value))]) + padding


def kustomization(value):
    return tar_gz({"kustomization.yaml": f"secretGenerator: [{{name: a, literals: [b={value}]}}]"})


def cluster_api(value):
    fleet = Fleet()
    fleet.define("registryPassword", type="string")
    fleet.patch("login", "{name: auth, value: '{{ .registryPassword | b64enc }}'}")
    fleet.set(registryPassword=value)
    return json.dumps(fleet.objects())


def crossplane(value):
    copy = compositions.patch("spec.dbPassword", "login", compositions.fmt("admin/%s"))
    step = compositions.patching(compositions.resource("db", copy, size=1))
    composite = compositions.composite(dbPassword=value)
    return json.dumps([compositions.xrd(), compositions.composition(step), composite])


def terraform(value):
    change = {
        "actions": ["create"],
        "after": {"a": value, "b": value},
        "after_sensitive": {"a": True},
    }
    entry = {"address": "x.y", "type": "x", "name": "y", "change": change}
    return json.dumps({"format_version": "1.2", "resource_changes": [entry]})


def built(api):
    """Plan a chart with values from the form, and repositories that Flux and Argo CD follow."""
    sides = {"desired": ("c.tgz", tar_gz(chart(folder=""))), "values": ("v.yaml", f"token: {NEW}")}
    sent = api.post("/plans", files=sides, data={"set": f"password={NEW}", "target": "saved"})
    yield sent.raise_for_status().json()["id"]
    for name in ("flux valuesFrom", "flux substituteFrom", "argo file in values", "argo repoURL"):
        make = (PLANNED | REFUSED)[name]
        sides = {"desired": ("a.tgz", tar_gz(make(NEW))), "base": ("a.tgz", tar_gz(make(OLD)))}
        fields = {"all_roots": "true", "repo_url": URL, "rules": rule("warn")}
        yield api.post("/plans", files=sides, data=fields).raise_for_status().json()["id"]


def inflated(data):
    """Finished plans are stored compressed, where a plain search would not see a secret."""
    start = data.find(b"x")
    while start >= 0:
        try:
            yield zlib.decompressobj().decompress(data[start : start + 100_000])
        except zlib.error:
            yield b""
        start = data.find(b"x", start + 1)


def postgres_tables(url):
    with psycopg.connect(url) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in tables.fetchall():
            with database.cursor().copy(f"COPY {table} TO STDOUT (FORMAT binary)") as rows:
                yield b"".join(map(bytes, rows))


def stored_bytes(server, folder):
    stored = list(look_at_files(folder, lambda path: path.read_bytes() if path.is_file() else b""))
    if url := server.environment.get("TOPOPLAN_DATABASE_URL"):
        stored += postgres_tables(url)
    return [*stored, *(text for data in stored for text in inflated(data))]


def with_credentials(api):
    """What admins see of a webhook and a cluster, each of which refuses its secret."""
    with serving(lambda _: status(401, "Unauthorized")) as url:
        hook = api.post("/webhooks", json={"url": f"{url}/{NEW}"}).json()["id"]
        kubeconfig = kubeconfig_text({"server": url}, {"token": NEW})
        api.post("/targets", json={"name": "live", "kubeconfig": kubeconfig}).raise_for_status()
        failed = finished(api, submit(api, manifests(NEW), target="live"))
        assert failed["status"] == "failed"
        api.post(f"/webhooks/{hook}/test")
        deliveries = f"/webhooks/{hook}/deliveries"
        wait_for(lambda: "401" in api.get(deliveries).json()["items"][0]["error"], "a delivery")
        seen = [
            api.post("/targets/live/test"),
            *map(api.get, ("/targets", "/webhooks", deliveries)),
        ]
        api.delete(f"/webhooks/{hook}")
    return [response.raise_for_status().content for response in seen]


def in_pull_requests(api, folder):
    """What a forge is told about a pull request with secrets, and about one that does not parse."""

    def files(value):
        kinds = (cluster_api, crossplane, lambda value: manifests(value).strip())
        plain = {f"{number}/objects.json": make(value) for number, make in enumerate(kinds)}
        return plain | PLANNED["flux variable in values"](value)

    with fake_forge("github", folder, files(OLD)) as forge:
        pulls = [forge.open(files(NEW)), forge.open({"2/objects.json": f'{{"data": "{NEW}'})]
        api.post("/targets", json={"name": "git"})
        settings = {"name": "git", "forge": "github", "url": forge.url, "token": TOKEN}
        seen = [api.post("/repositories", json=settings | {"targets": [{"target": "git"}]})]
        wait_for(lambda: all(map(forge.comments_on, pulls)), "the comments")
        assert "(sensitive)" in forge.comments_on(1)[0]
        seen += map(api.get, ("/repositories", "/repositories/git/pulls"))
    told = json.dumps([forge.comments, forge.statuses]).encode()
    return [told, *(response.raise_for_status().content for response in seen)]


def test_no_format_page_log_or_stored_byte_holds_a_planted_secret(tmp_path, tmp_path_factory):
    announced = []

    def hear(request):
        announced.append(request.body)
        return 200, {}, {}

    with (
        serving(hear) as listener,
        Server(tmp_path, LOG_LEVEL="debug", HELM=program("helm")) as server,
        server.api("alice", "admin") as api,
    ):
        api.post("/webhooks", json={"url": listener}).raise_for_status()
        kinds = (manifests, kustomization, cluster_api, crossplane, terraform)
        plans = [submit(api, make(NEW), base=make(OLD)) for make in kinds]
        plans.append(submit(api, manifests(NEW), current=manifests(OLD)))
        api.post("/targets", json={"name": "saved", "snapshot": manifests(OLD)})
        plans.append(submit(api, manifests(NEW), target="saved"))
        plans += built(api)
        results = [finished(api, plan) for plan in plans]
        assert [(r["status"], r["has_changes"]) for r in results] == [("done", True)] * len(plans)
        broken = f'kind: Secret\nstringData: {{a: "{NEW}'
        refusal = api.post("/plans", files={"desired": ("a.yaml", broken)})
        assert refusal.is_client_error

        routes = ("", "/changes", *(f"/export?format={f}" for f in ("json", "markdown", "html")))
        seen = [api.get(f"/plans/{plan}{route}").content for plan in plans for route in routes]
        exports = [api.get(f"/plans/{plan}/export").json() for plan in plans]
        seen += [render_text(plan_from_json(export)).encode() for export in exports]
        seen += with_credentials(api)
        seen += in_pull_requests(api, tmp_path_factory.mktemp("forge"))
        # A mirror is a clone: it holds what the repository holds, but never the token.
        mirrored = b"".join(stored_bytes(server, server.data_dir / "mirrors"))
        assert not leaked([TOKEN, f"x-access-token:{TOKEN}"], mirrored.decode(errors="ignore"))
        api.delete("/repositories/git")
        seen += [api.get(route).content for route in ("/plans", "/audit/export", "/metrics")]
        with server.signed_in("alice") as browser:
            pages = [browser.get(result["url"]) for result in results]
            assert all("(sensitive)" in page.text for page in pages)
            targets = (f"{server.url}/targets/{name}" for name in ("saved", "live", "git"))
            pages += [browser.get(url).raise_for_status() for url in targets]
        wait_for(lambda: announced, "a webhook")
        seen += announced
        seen += [response.content for response in (*pages, refusal)]
        text = b"".join([*seen, *stored_bytes(server, tmp_path)]).decode(errors="ignore")
        made = [b32encode(value.encode()).decode()[:24] for value in (OLD, NEW)]
        assert not leaked([OLD, NEW, *made, TOKEN, server.token("alice", "admin")], text)
