import os

import pytest

pytest_plugins = ["tests.support.browser", "tests.support.kube"]


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_data_directory(tmp_path_factory):
    os.environ["TOPOPLAN_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
