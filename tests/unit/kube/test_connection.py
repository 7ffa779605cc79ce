import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from diffs.kube.connect import from_text
from diffs.kube.failures import NoAnswerError
from diffs.kube.live import LiveCluster
from diffs.kube.probe import probe
from diffs.model.errors import ClusterError, UnreadableError
from diffs.model.resource import Address
from tests.support.loopback import kubeconfig_text, self_signed, serving, status, tls_context
from tests.support.needs import free_port

OK = (200, {"kind": "Fine"}, {})


def connect(url, **cluster):
    return from_text(kubeconfig_text({"server": url, **cluster}, {"token": "hunter22"}))


class Script:
    """Gives its answers in turn, then the last one for ever."""

    def __init__(self, *answers):
        self.answers, self.seen = answers, []

    def __call__(self, request):
        self.seen.append(request)
        return self.answers[min(len(self.seen), len(self.answers)) - 1]


def one_sentence(connection):
    with pytest.raises(ClusterError) as info:
        probe(connection)
    text = str(info.value)
    assert connection.server in text
    assert text.endswith(".")
    assert not any(part in text for part in ("\n", ". ", "hunter22", "urllib3", "0x"))
    return text


def test_an_unreachable_cluster():
    assert "connection refused" in one_sentence(connect(f"https://127.0.0.1:{free_port()}"))


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_a_bad_certificate(tmp_path):
    with serving(Script(OK), tls_context(tmp_path, *self_signed())) as url:
        assert "certificate" in one_sentence(connect(url))
        assert connect(url, **{"insecure-skip-tls-verify": True}).request("GET", "/").ok


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (status(401, "Unauthorized"), "has expired"),
        (status(429, Retry_After="0"), "overloaded"),
        (status(503, "starting", Retry_After="0"), "not available"),
        ((200, b"<html>", {}), "does not answer like a Kubernetes cluster"),
        ((302, b"", {"Location": "/elsewhere"}), "does not answer like a Kubernetes cluster"),
        (None, "closed the connection"),
    ],
)
def test_other_failures(answer, cause):
    script = Script(answer)
    with serving(script) as url:
        assert cause in one_sentence(connect(url))
    assert {request.path for request in script.seen} == {"/apis"}


def test_a_stall_ends_at_the_timeout(monkeypatch):
    monkeypatch.setenv("TOPOPLAN_CLUSTER_TIMEOUT", "1")
    released = threading.Event()
    with serving(lambda request: released.wait() and None) as url:
        assert "did not answer within 1 seconds" in one_sentence(connect(url))
        released.set()


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_only_a_writing_connection_writes(method):
    script = Script(OK)
    with serving(script) as url:
        connect(url).request(method, "/x", {"dryRun": ""}, {})
        connect(url).for_writing().read_only().request(method, "/x", body={})
        connect(url).for_writing().request(method, "/x", body={})
    assert [request.is_write for request in script.seen] == [False, False, True]
    assert (json.loads(script.seen[0].body) == {"dryRun": ["All"]}) == (method == "DELETE")


def test_a_write_is_sent_again_after_429_but_never_when_its_fate_is_unknown():
    script = Script(status(429, Retry_After="0"), OK, status(504), None)
    with serving(script) as url:
        writing = connect(url).for_writing()
        assert writing.request("PATCH", "/x").ok
        assert writing.request("PATCH", "/x").status == 504
        with pytest.raises(NoAnswerError):
            writing.request("PATCH", "/x")
    assert len(script.seen) == 4


def test_a_dry_run_is_sent_again_after_a_passing_fault():
    with serving(Script(None, status(503, Retry_After="0"), OK)) as url:
        assert connect(url).request("PATCH", "/x").ok


@pytest.mark.parametrize("answer", [(404, b"nginx", {}), (200, b"{", {}), status(500), status(403)])
def test_no_failure_reads_as_absent(answer):
    served = {"resources": [{"name": "pods", "kind": "Pod", "namespaced": True}]}
    with serving(Script((200, {"groups": []}, {}), (200, served, {}), answer)) as url:
        cluster = LiveCluster(connect(url))
        with pytest.raises(UnreadableError):
            cluster.get(Address("", "Pod", "default", "a"))
        with pytest.raises(UnreadableError):
            cluster.of_kind("", "Pod")
        assert cluster.get(Address("", "Pod", "default", "a/log")) is None
        assert cluster.of_kind("example.com", "Widget") == ()


def test_threads_do_not_each_wait_for_a_stalled_discovery(monkeypatch):
    monkeypatch.setenv("TOPOPLAN_CLUSTER_TIMEOUT", "1")
    released, stalled = threading.Event(), []

    def answer(request):
        stalled.append(request.path)
        released.wait()

    with serving(answer) as url, ThreadPoolExecutor(4) as pool:
        cluster = LiveCluster(connect(url))
        reads = [pool.submit(cluster.of_kind, "", "Pod") for _ in range(4)]
        errors = [str(read.exception()) for read in reads]
        released.set()
    assert all("timed out" in error for error in errors)
    assert len(stalled) <= 1
