import os

import pytest

from tests.support.needs import SHARED

pytest_plugins = [
    "tests.support.browser",
    "tests.support.charts",
    "tests.support.gitea",
    "tests.support.kube",
]


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_data_directory(tmp_path_factory):
    os.environ["TOPOPLAN_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
    os.environ["TOPOPLAN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


def _fail_a_skip_in_ci(report):
    """Allow only the skips of third-party cases, which a fresh clone does not have."""
    is_skip_in_ci = report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail")
    if is_skip_in_ci and (SHARED.exists() or "../shared/" not in report.longrepr[-1]):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
