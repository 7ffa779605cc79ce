"""Objects that move between what is deployed and the loose manifests beside it."""

import pytest

from tests.support.argo_cd import URL, app_spec, application, application_set
from tests.support.repositories import flux_kustomization, plan_edit, settings

OBJECT, OTHER = (settings(f"{name}, namespace: shop", a="1") for name in ("moved", "other"))
FLUX = {"cluster/flux-system/gotk-sync.yaml": flux_kustomization("flux-system", "./cluster")}
ARGO = {"boot/web.yaml": application("web", "web"), "web/other.yaml": OTHER}
LISTED = "resources: [other.yaml, moved.yaml]"


def changed(new, old):
    plan = plan_edit(new, old, repo_urls=(URL,))
    assert not plan.blocked
    return {change.name: change.action for change in plan.changes if change.is_notable}


@pytest.mark.parametrize(
    ("both", "deployed", "archived"),
    [
        (ARGO, {"web/moved.yaml": OBJECT}, {"archive/moved.yaml": OBJECT}),
        (ARGO, {"web/moved.yaml": OBJECT}, {"web/not-recursed/moved.yaml": OBJECT}),
        (ARGO | {"backup/moved.yaml": OBJECT}, {"web/moved.yaml": OBJECT}, {}),
        (ARGO, {"web/other.yaml": f"{OTHER}---\n{OBJECT}"}, {"archive/moved.yaml": OBJECT}),
        (
            ARGO | {"lib/kustomization.yaml": "resources: [moved.yaml]", "lib/moved.yaml": OBJECT},
            {"web/kustomization.yaml": "resources: [other.yaml, ../lib]"},
            {"web/kustomization.yaml": "resources: [other.yaml]"},
        ),
        (
            {"web.yaml": flux_kustomization("web", "./web"), "web/other.yaml": OTHER},
            {"web/moved.yaml": OBJECT},
            {"archive/moved.yaml": OBJECT},
        ),
        (
            {"prod/other.yaml": OTHER},
            {"prod/kustomization.yaml": LISTED, "prod/moved.yaml": OBJECT},
            {"prod/kustomization.yaml": "resources: [other.yaml]", "old/moved.yaml": OBJECT},
        ),
    ],
)
def test_an_object_that_leaves_is_deleted_and_one_that_returns_is_created(both, deployed, archived):
    assert changed(both | archived, both | deployed) == {"moved": "delete"}
    assert changed(both | deployed, both | archived) == {"moved": "create"}


@pytest.mark.parametrize(
    ("both", "folder", "pointer"),
    [
        (FLUX, "cluster", flux_kustomization("shop", "./shop")),
        (ARGO, "web", application("shop", "shop", finalizer=True)),
    ],
    ids=["flux", "argo-cd"],
)
def test_an_archived_pointer_takes_its_objects_along(both, folder, pointer):
    both = both | {"shop/moved.yaml": OBJECT}
    deployed, archived = (both | {f"{name}/shop.yaml": pointer} for name in (folder, "archive"))
    assert changed(archived, deployed) == {"shop": "delete", "moved": "delete"}
    assert changed(deployed, archived) == {"shop": "create", "moved": "create"}


def test_a_folder_that_returns_to_an_application_set_is_created():
    folders = {"git": {"repoURL": URL, "revision": "HEAD", "directories": [{"path": "apps/*"}]}}
    fleet = application_set([folders], "{{path.basename}}", app_spec("{{path}}"))
    both = {"boot/fleet.yaml": fleet, "apps/web/other.yaml": OTHER}
    new, old = (both | {f"{name}/shop/moved.yaml": OBJECT} for name in ("apps", "archive"))
    assert changed(new, old) == {"shop": "create", "moved": "create"}


def test_a_root_application_that_starts_to_manage_itself_changes_nothing():
    assert changed(ARGO | {"web/web.yaml": ARGO["boot/web.yaml"]}, ARGO) == {}


def test_plain_manifests_that_become_a_kustomization_change_nothing():
    new = {"base/kustomization.yaml": "resources: [moved.yaml]", "base/moved.yaml": OBJECT}
    assert changed(new, {"k8s/moved.yaml": OBJECT}) == {}


def test_a_new_application_adopts_what_was_applied_by_hand():
    old = {"boot/a.yaml": application("a", "a"), "a/a.yaml": OBJECT, "k8s/other.yaml": OTHER}
    new = {name: text for name, text in old.items() if name != "k8s/other.yaml"} | ARGO
    assert changed(new, old) == {"web": "create"}
