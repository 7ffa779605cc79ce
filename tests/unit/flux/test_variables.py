"""Variables that are known, secret, encrypted or outside Git."""

import pytest

from diffs.api import plan_to_json
from tests.support.flux import after, cluster, data_object, encrypted, flux_object, said
from tests.support.repositories import actions, flux_kustomization, plan_edit, settings

SITE = "ConfigMap/default/site"


def repository(*sources, kind="Secret", text="https://${HOST}/a", name="site", **reference):
    post_build = {"substituteFrom": [{"kind": kind, "name": "vars", **reference}]}
    pointer = flux_kustomization("apps", "./apps", postBuild=post_build)
    return cluster(pointer, *sources) | {"apps/site.yaml": settings(name, url=text)}


def test_an_encrypted_variable_changes_what_uses_it_only_if_its_ciphertext_does():
    def with_secret(host, other):
        return repository(data_object("Secret", "vars", HOST=encrypted(host), B=encrypted(other)))

    base = with_secret("YQ==", "YQ==")
    assert SITE not in actions(plan_edit(with_secret("YQ==", "Yg=="), base))
    plan = plan_edit(with_secret("Yg==", "YQ=="), base)
    assert actions(plan)[SITE] == "update"
    assert after(plan, "site")["data"] == {"url": "https://(known after apply)/a"}
    assert not plan_to_json(plan)["blocked"]


@pytest.mark.parametrize("optional", [False, True])
def test_a_variable_outside_git_is_unknown_and_does_not_hide_an_edit_beside_it(optional):
    old, new = (repository(text=f"${{HOST}}/{end}", optional=optional) for end in "ab")
    plan = plan_edit(new, old)
    assert after(plan, "site")["data"] == {"url": "(known after apply)/b"}
    assert not plan_to_json(plan)["blocked"]


def test_an_unknown_variable_in_a_name_gives_one_valid_object():
    secret = data_object("Secret", "vars", HOST=encrypted("YQ=="))
    old, new = (repository(secret, name='"${HOST/./-}-tls"', text=text) for text in "ab")
    plan = plan_edit(new, old)
    [change] = (one for one in plan.changes if one.is_notable)
    assert (change.action, change.after["metadata"]["name"]) == (
        "update",
        "(known after apply)-tls",
    )
    assert not plan_to_json(plan)["blocked"]


def test_an_external_secret_says_which_variables_it_sets():
    def with_key(key, other="b"):
        keys = {"HOST": key, "OTHER": other}
        data = [{"secretKey": name, "remoteRef": {"key": at}} for name, at in keys.items()]
        maker = flux_object("ExternalSecret", "maker", target={"name": "vars"}, data=data)
        return repository(maker, text="${HOST}:${PORT:=80}")

    assert SITE not in actions(plan_edit(with_key("a", "c"), with_key("a")))
    plan = plan_edit(with_key("z"), with_key("a"))
    assert after(plan, "site")["data"] == {"url": "(known after apply):80"}


@pytest.mark.parametrize("text", ["${HOST}", "go to ${HOST} now", "${HOST^^}", "${HOST:2}"])
@pytest.mark.parametrize(
    "values", [("plum-ladder-4471-otter", "fern-bucket-9038"), ("qzxw", "jvkq")]
)
def test_a_secret_variable_stays_hidden_in_whatever_is_made_of_it(text, values):
    old, new = (repository(data_object("Secret", "vars", HOST=v), text=text) for v in values)
    plan = plan_edit(new, old)
    assert actions(plan)[SITE] == "update"
    printed = str(plan_to_json(plan)).lower()
    assert [value for value in values if value[2:] in printed] == []


def test_editing_a_variable_builds_only_what_names_it():
    def with_other(value):
        variables = data_object("ConfigMap", "vars", HOST="a", OTHER=value)
        return repository(variables, kind="ConfigMap") | {"apps/broken.yaml": "not: an object"}

    plan = plan_edit(with_other("2"), with_other("1"))
    assert (actions(plan), said(plan)) == ({"ConfigMap/flux-system/vars": "update"}, {})


def test_a_variable_from_another_kustomization_is_found():
    def with_host(host):
        files = repository(flux_kustomization("vars", "./vars"), kind="ConfigMap")
        return files | {"vars/vars.yaml": data_object("ConfigMap", "vars", HOST=host)}

    assert after(plan_edit(with_host("b"), with_host("a")), "site")["data"]["url"] == "https://b/a"


def test_deleting_a_source_of_variables_is_called_out():
    old = repository(data_object("ConfigMap", "vars", HOST="a"), kind="ConfigMap")
    plan = plan_edit(repository(kind="ConfigMap"), old)
    assert "needs ConfigMap flux-system/vars" in said(plan)["outside-git"]


def test_only_a_newly_unset_variable_is_warned_of():
    def using(text):
        return repository(data_object("ConfigMap", "vars", A="a"), kind="ConfigMap", text=text)

    assert "${TYPO}" in said(plan_edit(using("a${TYPO}"), using("${A}")))["unset-variable"]
    assert said(plan_edit(using("a${TYPO}"), using("b${TYPO}"))) == {}
    in_password = said(plan_edit(using("p${Xk7qZw42Lr}q"), using("${A}")))["unset-variable"]
    assert in_password.startswith("Nothing sets ${(sensitive)}.")


@pytest.mark.parametrize(
    ("text", "value", "cause"),
    [("${a.b}", "x", "write $${"), ("${A}", "key: hush-hush", "not valid YAML")],
)
def test_a_failed_substitution_names_its_line_and_no_value(text, value, cause):
    secret = data_object("Secret", "vars", A=value)
    plan = plan_edit(repository(secret, text=text), repository(secret, text="x"))
    message = said(plan)["unknown-build"]
    assert "apps/site.yaml:4: data.url" in message
    assert cause in message
    assert "hush" not in message
    assert actions(plan) == {}


def test_a_secret_variable_stays_hidden_in_what_a_childs_patch_sets():
    def with_word(word):
        patch = {"patch": settings("inner", word="${W}")}
        files = repository(data_object("Secret", "vars", W=word))
        child = flux_kustomization("child", "./inner", patches=[patch])
        return files | {"apps/site.yaml": child, "inner/a.yaml": settings("inner")}

    plan = plan_edit(with_word("Qz7!xw"), with_word("Jv4!kq"))
    assert actions(plan)["ConfigMap/default/inner"] == "update"
    assert [word for word in ("Qz7!xw", "Jv4!kq") if word in str(plan_to_json(plan))] == []
