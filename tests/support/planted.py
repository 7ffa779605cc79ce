"""Repositories with a secret planted in each input of Helm, Flux, Argo CD and Kustomize."""

from tests.support import argo_cd
from tests.support.flux import OWN, cluster, data_object, encrypted, flux_object
from tests.support.repositories import flux_kustomization

_CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: shop}\ndata:\n%s"
_GIT_FILES = {"git": {"repoURL": argo_cd.URL, "revision": "HEAD", "files": [{"path": "envs/*"}]}}


def chart(name="password", values=None, folder="chart/", template=None):
    """Give a chart that copies a value, and makes other texts from it."""
    forms = ("quote", "b32enc", "sha1sum", "trunc 9 | upper")
    data = "".join(f"  k{n}: {{{{ .Values.{name} | {how} }}}}\n" for n, how in enumerate(forms))
    return {
        f"{folder}Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
        f"{folder}values.yaml": values or f"{name}: none",
        f"{folder}templates/a.yaml": template or _CONFIG_MAP % ("web", data),
    }


def _substituting(post_build, *objects, app=None):
    made = _CONFIG_MAP % ("app", "  a: ${TOKEN}\n  b: ${TOKEN^^}\n  c: x-${TOKEN:0:9}\n")
    pointer = flux_kustomization("app", "./app", postBuild=post_build)
    return cluster(pointer, *objects) | {"app/a.yaml": app or made}


def _from_secret(value, **more):
    source = {"substituteFrom": [{"kind": "Secret", "name": "v"}]}
    return _substituting(source, data_object("Secret", "v", TOKEN=value), **more)


def _release(**spec):
    source = {"spec": {"chart": "./chart", "sourceRef": OWN}}
    return flux_object("HelmRelease", "web", chart=source, **spec)


def _values_from(text, **reference):
    release = _release(valuesFrom=[{"kind": "Secret", "name": "v", **reference}])
    return cluster(release, data_object("Secret", "v", **{"values.yaml": text})) | chart("magic")


def _application(**source):
    return {"boot/a.yaml": argo_cd.application("web", "chart", source=source)} | chart()


def _generated(generator, secret, **helm):
    spec = argo_cd.app_spec("chart", source={"helm": helm})
    written = argo_cd.application_set([generator], "{{.name}}", spec, goTemplate=True)
    return {"boot/a.yaml": written, "envs/a.yaml": f"name: a\ntoken: {secret}\n"} | chart("magic")


def _cluster_secret(secret):
    written = argo_cd.cluster_secret("p").replace("made-up-token-of-p", secret)
    files = _generated({"clusters": {}}, "", values="magic: a")
    return files | {"boot/c.yaml": written.replace("https://p.", f"https://u:{secret}@p.")}


def _url(secret):
    return f"https://bob:{secret}@git.example.com/other"


# Each gives a plan with changes.
PLANNED = {
    "helm values": lambda s: chart(values=f"password: {s}", folder=""),
    "flux substitute": lambda s: _substituting({"substitute": {"TOKEN": s}}),
    "flux substituteFrom": _from_secret,
    "flux sops": lambda s: _from_secret(encrypted(s)),
    "flux values": lambda s: cluster(_release(values={"password": s})) | chart(),
    "flux valuesFrom": lambda s: _values_from(f"magic: {s}"),
    "flux targetPath": lambda s: _values_from(s, targetPath="magic"),
    "flux variable in values": lambda s: (
        _from_secret(s, app=_release(values={"magic": "${TOKEN}"})) | chart("magic")
    ),
    "argo parameter": lambda s: _application(
        helm={"parameters": [{"name": "password", "value": s}]}
    ),
    "argo values": lambda s: _application(helm={"values": f"password: {s}"}),
    "argo valuesObject": lambda s: _application(helm={"valuesObject": {"password": s}}),
    "argo cluster": _cluster_secret,
    "argo file in values": lambda s: _generated(_GIT_FILES, s, values="magic: {{.token}}"),
    "argo file in valuesObject": lambda s: _generated(
        _GIT_FILES, s, valuesObject={"magic": "{{.token | trunc 9}}"}
    ),
    "argo list in a parameter": lambda s: _generated(
        {"list": {"elements": [{"name": "a", "token": s}]}},
        "",
        parameters=[{"name": "magic", "value": "{{.token}}"}],
    ),
}
# Each gives an error, or a plan with a part that cannot be predicted.
REFUSED = {
    "helm alias": lambda s: chart(values=f"password: *{s}", folder=""),
    "helm error": lambda s: chart(
        values=f"password: {s}", folder="", template="{{ fail (upper .Values.password) }}"
    ),
    "flux alias": lambda s: _values_from(f"magic: *{s}"),
    "flux path": lambda s: _from_secret(s, app=flux_kustomization("b", "./x/${TOKEN}")),
    "argo alias": lambda s: _application(helm={"values": f"a: b\npassword: *{s}\n"}),
    "argo repoURL": lambda s: _application(repoURL=_url(s)),
    "argo values URL": lambda s: _application(helm={"valueFiles": [_url(s)]}),
    "argo template error": lambda s: _generated(_GIT_FILES, s, values="a: {{fail .token}}"),
    "kustomize base": lambda s: {"kustomization.yaml": f"resources: ['{_url(s)}//a?ref=v1']"},
}
