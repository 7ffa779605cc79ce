"""Pod Security levels, emulated and enforced by a real kube-apiserver."""

import re
from random import Random

import pytest

from diffs.kube.connect import from_files
from diffs.model.merge_patch import apply_merge_patch
from tests.support.emulation import emulator, said
from tests.support.live import container, deployment, make

ENFORCE = "pod-security.kubernetes.io/enforce"
LOCKED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
SHARED = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
EITHER = [
    *({"runAsNonRoot": value} for value in (True, False, None)),
    *({"runAsUser": value} for value in (0, 1)),
    *({"seccompProfile": {"type": value}} for value in ("RuntimeDefault", "Unconfined")),
    *({"seLinuxOptions": {"type": value}} for value in ("container_engine_t", "spc_t")),
    {"seLinuxOptions": {"role": "admin"}},
    {"seLinuxOptions": {"level": "s0"}},
    {"seccompProfile": None},
    {"appArmorProfile": {"type": "Unconfined"}},
]
CONTAINER_EDITS = [
    *({"securityContext": edit} for edit in EITHER),
    *({"securityContext": {"capabilities": {"add": [n]}}} for n in ("KILL", "NET_ADMIN")),
    {"securityContext": {"capabilities": {"add": ["NET_BIND_SERVICE"]}}},
    {"securityContext": {"capabilities": {"drop": ["all"]}}},
    {"securityContext": {"privileged": True, "allowPrivilegeEscalation": None}},
    {"securityContext": None},
    {"ports": [{"containerPort": 1, "hostPort": 1}]},
    {"livenessProbe": {"tcpSocket": {"host": "example.com", "port": 1}}},
]
POD_EDITS = [
    *({"securityContext": edit} for edit in EITHER),
    *(
        {"securityContext": {"sysctls": [{"name": name, "value": "1"}]}}
        for name in ("kernel.msgmax", "net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies")
    ),
    {"hostPID": True},
    {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]},
    {"volumes": [{"name": "v", "nfs": {"server": "a", "path": "/"}}]},
    {"volumes": [{"name": "v"}]},
]


def random_pod(random):
    def edited(start, edits):
        for edit in random.sample(edits, random.choice([0, 0, 1, 2])):
            start = apply_merge_patch(start, edit)
        return start

    first = edited(container(securityContext=LOCKED), CONTAINER_EDITS)
    second = edited(container(name="setup", securityContext=LOCKED), CONTAINER_EDITS[:-1])
    spec = {"securityContext": SHARED, "containers": [first], "initContainers": [second]}
    return edited(spec, POD_EDITS)


def standards(message):
    """The names of those that are broken, without the server's details."""
    listed = re.sub(r" \([^()]*\)", "", message).partition('": ')[2].rstrip(".")
    return {name.replace("profiles", "profile") for name in listed.split(", ") if name}


@pytest.mark.parametrize("version", ["latest", "v1.30", "v1.18"])
@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_the_same_standards_are_broken(api_server, level, version):
    connection, random = from_files(str(api_server.kubeconfig())), Random(level + version)
    name = f"{level}-{version.replace('.', '-')}"
    namespace = make("v1", "Namespace", name)
    namespace["metadata"]["labels"] = {ENFORCE: level, f"{ENFORCE}-version": version}
    assert connection.for_writing().request("POST", "/api/v1/namespaces", body=namespace).ok
    emulate, verdicts = emulator(namespace), set()
    for _ in range(80):
        pod = make("v1", "Pod", "web", name, spec=random_pod(random))
        answer = connection.request("POST", f"/api/v1/namespaces/{name}/pods", body=pod)
        assert answer.status in (201, 403), answer.message
        broken = set() if answer.ok else standards(answer.message)
        error = (emulate(None, pod).outcome.error or "").partition("violates")[2]
        assert standards(error) == broken, pod
        edit = {"metadata": {"namespace": name}, "spec": {"template": {"spec": pod["spec"]}}}
        outcome = emulate(None, apply_merge_patch(deployment("web"), edit)).outcome
        assert (outcome.error, standards(said(outcome, "pod-security"))) == (None, broken)
        verdicts.add(answer.ok)
    assert verdicts == {True, False}
