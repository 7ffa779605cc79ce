from contextlib import ExitStack

import pytest

from tests.support.forges import fake_forge
from tests.support.pulls import OVERLAYS, Site
from tests.support.team import Member


@pytest.fixture
def site_with(db, tmp_path, settings):
    """Return a function that makes a Site, whose repository is not connected yet."""
    settings.DATA_DIR = tmp_path
    with ExitStack() as stack:

        def make(files=OVERLAYS, kind="github"):
            forge = stack.enter_context(fake_forge(kind, tmp_path / "forge", files))
            return Site(Member("root", "admin"), forge)

        yield make


@pytest.fixture
def site(site_with):
    return site_with()


@pytest.fixture
def forge(site):
    return site.forge


@pytest.fixture
def bob(db):
    return Member("bob", "approver")
