"""Small objects and shortcuts for tests of the emulated apply."""

import yaml

from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchOptions
from diffs.merge.schemas import Schemas
from diffs.model.baseline import Store
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import Resource
from tests.support.needs import REPOSITORY

FOLDER = REPOSITORY / "tests" / "conformance" / "apply"
SEEDS = list(yaml.load_all((FOLDER / "seeds.yaml").read_text(), yaml.CSafeLoader))
GADGET = yaml.load((FOLDER / "gadget.yaml").read_text(), yaml.CSafeLoader)
IDENTITY = {"metadata": {"name": "web", "namespace": "shop"}}


def emulator(*context, crd=GADGET, writer=None):
    schemas = Schemas(lambda group, kind: crd if kind == "Gadget" else None)
    return EmulatedApply(schemas, Store(map(Resource, context)), writer)


def example(kind, edit="{}"):
    """The first object of that kind in seeds.yaml, with a merge patch written in YAML."""
    seed = next(seed for seed in SEEDS if seed["kind"] == kind)
    return changed(apply_merge_patch(seed, IDENTITY), edit)


def changed(body, edit):
    return apply_merge_patch(body, yaml.safe_load(edit))


def against_base(base, desired, emulate=None, **options):
    emulate = emulate or emulator()
    return emulate(emulate.adopt(base), desired, PatchOptions(previous=base, **options)).outcome


def said(outcome, code):
    return " ".join(notice.message for notice in outcome.notices if notice.code == code)
