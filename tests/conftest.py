import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets; docs/datasets.md says where each is published."""
    folder = os.environ.get("WIDEMARGIN_DATA")
    if not folder:
        pytest.skip("set WIDEMARGIN_DATA to the folder of public data sets")
    return Path(folder).resolve()


class SkipsFail:
    """Turns the skip of a test, or of a whole module, into a failure."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return self.failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return self.failed_if_skipped((yield))

    @staticmethod
    def failed_if_skipped(report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome = "failed"
            report.longrepr = f"WIDEMARGIN_NO_SKIP is set, but: {report.longrepr[-1]}"
        return report


def pytest_configure(config):
    # As a plugin, its hooks also reach the doctests outside this folder.
    if os.environ.get("WIDEMARGIN_NO_SKIP"):
        config.pluginmanager.register(SkipsFail())
