"""A stand-in for GitHub or GitLab on loopback, with a real Git repository behind it.

It answers the calls that topoplan makes, in the shapes of the published API descriptions.
"""

import base64
import gzip
import itertools
import json
import os
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.loopback import serving
from tests.support.needs import program
from tests.support.repositories import commit, git, write

TOKEN = "planted-forge-token-5d1e"
PAGE_SIZE = 2
_PREFIXES = {"github": "/api/v3/repos/team/deploy", "gitlab": "/api/v4/projects/team%2Fdeploy"}
_GITLAB_STATES = {"open": "opened"}
_ALLOWED_STATES = {
    "github": {"error", "failure", "pending", "success"},
    "gitlab": {"pending", "running", "success", "failed", "canceled", "skipped"},
}
_NOT_FOUND = 404, {"message": "Not Found"}, {}


class FakeForge:
    def __init__(self, kind, folder):
        self.kind, self.folder, self.url, self.token = kind, folder, None, TOKEN
        self.pulls, self.comments, self.statuses, self.calls = {}, {}, [], []
        self.fetches = 0
        # Takes the request and a function that answers it as usual.
        self.interfere = lambda request, answer: answer()
        self._ids = itertools.count(100)

    def commit(self, branch, files, author="ann", start=None):
        """Commit to a branch, which begins at `start` if that is given. Return the commit."""
        git(self.folder, "checkout", "-q", *(["-B", branch, start] if start else [branch]))
        write(self.folder, files)
        git(self.folder, "add", "-A")
        by = f"--author={author} <{author}@example.com>"
        git(self.folder, "commit", "-qm", "edit", "--allow-empty", by)
        return git(self.folder, "rev-parse", "HEAD").strip()

    def open(self, files, author="ann", base="main", is_fork=False, title="An edit"):
        number = len(self.pulls) + 1
        facts = {"author": author, "base": base, "is_fork": is_fork, "title": title}
        self.pulls[number] = {"state": "open", "branch": f"edit/{number}", **facts}
        self.push(number, files, author, start="main")
        return number

    def push(self, number, files, author="ann", start=None):
        pull = self.pulls[number]
        pull["head"] = self.commit(pull["branch"], files, author, start)
        name = "pull" if self.kind == "github" else "merge-requests"
        git(self.folder, "update-ref", f"refs/{name}/{number}/head", pull["head"])
        if pull["is_fork"]:
            git(self.folder, "checkout", "-q", "main")
            git(self.folder, "branch", "-qD", pull["branch"])
        return pull["head"]

    def merge(self, number):
        git(self.folder, "checkout", "-q", "main")
        git(self.folder, "merge", "-q", "--no-ff", "-m", "merge", self.pulls[number]["head"])
        self.pulls[number]["state"] = "merged"

    def states(self, number_or_commit):
        """Return the latest state of each target on a commit, or on a pull request's head."""
        head = self.pulls.get(number_or_commit, {}).get("head", number_or_commit)
        own = (status for status in self.statuses if status["commit"] == head)
        return {s["context"].removeprefix("topoplan/"): s["state"] for s in own}

    def comments_on(self, number):
        comments = list(self.comments.values())  # A real worker may be adding one.
        return [c["body"] for c in comments if c["number"] == number]

    def add_comment(self, number, body):
        comment = {"id": next(self._ids), "number": number, "body": body}
        self.comments[comment["id"]] = comment
        return comment

    def answer(self, request):
        self.calls.append(f"{request.method} {request.path}")
        is_git = request.path.startswith("/team/deploy.git/")
        return self.interfere(request, lambda: (self._git if is_git else self._api)(request))

    def _git(self, request):
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        if login.decode().partition(":")[2] != self.token:
            return 401, b"", {"WWW-Authenticate": "Basic"}
        is_listing = request.method == "GET"
        self.fetches += is_listing
        is_packed = request.headers.get("Content-Encoding") == "gzip"
        command = [program("git"), "upload-pack", "--stateless-rpc", str(self.folder)]
        output = subprocess.run(
            command + ["--advertise-refs"] * is_listing,
            input=gzip.decompress(request.body) if is_packed else request.body,
            env=os.environ | {"GIT_PROTOCOL": request.headers["Git-Protocol"]},
            capture_output=True,
        ).stdout
        kind = "advertisement" if is_listing else "result"
        return 200, output, {"Content-Type": f"application/x-git-upload-pack-{kind}"}

    def _api(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {"message": f"Bad credentials: {request.headers['Authorization']}"}, {}
        _, _, path, query, _ = urlsplit(request.path)
        route = f"{request.method} {path.removeprefix(_PREFIXES[self.kind])}"
        query = {name: values[0] for name, values in parse_qs(query).items()}
        fields = json.loads(request.body or "{}")
        for pattern, handler in self._routes():
            if found := re.fullmatch(pattern, route):
                return handler(query | fields, *found.groups())
        return _NOT_FOUND

    def _routes(self):
        is_github = self.kind == "github"
        pulls = "/pulls" if is_github else "/merge_requests"
        comments = r"/issues/(\d+)/comments" if is_github else r"/merge_requests/(\d+)/notes"
        comment = r"/issues/comments/(\d+)" if is_github else r"/merge_requests/\d+/notes/(\d+)"
        return [
            ("GET ", lambda _: (200, {"default_branch": "main"}, {})),
            (f"GET {'' if is_github else '/repository'}/branches/(.+)", self._branch),
            (f"GET {pulls}", self._open_pulls),
            (rf"GET {pulls}/(\d+)", lambda _, n: (200, self._pull(int(n)), {})),
            (r"GET /pulls/(\d+)/commits", self._commits),
            (f"GET {comments}", self._comments),
            (f"POST {comments}", lambda f, n: (201, self.add_comment(int(n), f["body"]), {})),
            (f"{'PATCH' if is_github else 'PUT'} {comment}", self._edit_comment),
            (f"DELETE {comment}", self._delete_comment),
            ("POST /statuses/([0-9a-f]{40})", self._set_status),
        ]

    def _branch(self, _, name):
        head = git(
            self.folder, "for-each-ref", "--format=%(objectname)", f"refs/heads/{unquote(name)}"
        )
        key = "sha" if self.kind == "github" else "id"
        return (200, {"commit": {key: head.strip()}}, {}) if head else _NOT_FOUND

    def _open_pulls(self, fields):
        assert fields["state"] == ("open" if self.kind == "github" else "opened")
        found = [self._pull(n) for n, pull in self.pulls.items() if pull["state"] == "open"]
        return _page(found, fields)

    def _pull(self, number):
        pull = self.pulls[number]
        is_merged, source = pull["state"] == "merged", 2 if pull["is_fork"] else 1
        shared = {
            "title": pull["title"],
            "merged_at": "2026-01-02T03:04:05Z" if is_merged else None,
        }
        if self.kind == "github":
            return shared | {
                "number": number,
                "state": "open" if pull["state"] == "open" else "closed",
                "user": {"login": pull["author"]},
                "head": {"ref": pull["branch"], "sha": pull["head"], "repo": {"id": source}},
                "base": {"ref": pull["base"], "sha": "0" * 40, "repo": {"id": 1}},
                "merged_by": {"login": "max"} if is_merged else None,
            }
        return shared | {
            "iid": number,
            "state": _GITLAB_STATES.get(pull["state"], pull["state"]),
            "author": {"username": pull["author"]},
            "sha": pull["head"],
            "source_branch": pull["branch"],
            "target_branch": pull["base"],
            "source_project_id": source,
            "target_project_id": 1,
            "merge_user": {"username": "max"} if is_merged else None,
        }

    def _commits(self, fields, number):
        logins = self.pulls[int(number)].get("committers", ())
        return _page(
            [{"author": None}, {"author": {}}, *({"author": {"login": n}} for n in logins)], fields
        )

    def _comments(self, fields, number):
        return _page([c for c in self.comments.values() if c["number"] == int(number)], fields)

    def _edit_comment(self, fields, comment_id):
        if (comment := self.comments.get(int(comment_id))) is None:
            return _NOT_FOUND
        comment["body"] = fields["body"]
        return 200, comment, {}

    def _delete_comment(self, _, comment_id):
        return (204, b"", {}) if self.comments.pop(int(comment_id), None) else _NOT_FOUND

    def _set_status(self, fields, head):
        context, state = fields.get("context") or fields["name"], fields["state"]
        if state not in _ALLOWED_STATES[self.kind] or len(fields["description"]) > 140:
            return 422, {"message": "Validation Failed"}, {}
        was = self.states(head).get(context.removeprefix("topoplan/"))
        if self.kind == "gitlab" and state == was == "pending":
            return 400, {"message": "Cannot transition status via :enqueue from :pending"}, {}
        state = "failure" if state == "failed" else state
        self.statuses.append(fields | {"commit": head, "context": context, "state": state})
        return 201, {}, {}


def _page(items, fields):
    start = (int(fields["page"]) - 1) * PAGE_SIZE
    # The client must count pages itself. Nothing listens at this link.
    link = {"Link": '<next-page>; rel="next"'} if items[start + PAGE_SIZE :] else {}
    return 200, items[start : start + PAGE_SIZE], link


@contextmanager
def fake_forge(kind, folder, files):
    commit(folder, files)
    forge = FakeForge(kind, folder)
    with serving(forge.answer) as url:
        forge.url = f"{url}/team/deploy"
        yield forge
