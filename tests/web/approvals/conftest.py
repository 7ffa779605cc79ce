import pytest

from tests.support.team import Member


@pytest.fixture
def admin():
    return Member("root", "admin")


@pytest.fixture
def author():
    return Member("ann", "planner")


@pytest.fixture
def bob():
    return Member("bob", "approver")


@pytest.fixture
def cara():
    return Member("cara", "approver")
