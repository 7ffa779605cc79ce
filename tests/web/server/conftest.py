import pytest

from tests.support.team import Member


@pytest.fixture
def ann(db):
    return Member("ann", "planner")


@pytest.fixture
def root(db):
    return Member("root", "admin")
