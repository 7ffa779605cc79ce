import pytest


@pytest.fixture(autouse=True)
def _with_helm(helm):
    pass
