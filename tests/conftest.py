"""Data that cannot be had skips a test, except in CI, where every skip is a failure."""

import os

import pytest

from smedoids_nb.datasets import DataUnavailableError


@pytest.fixture(autouse=True, scope="session")
def empty_embedding_cache(tmp_path_factory):
    """Tests and notebooks neither read nor write the user's own."""
    with pytest.MonkeyPatch.context() as patches:
        patches.setenv("SMEDOIDS_EMBEDDINGS", str(tmp_path_factory.mktemp("embeddings")))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(DataUnavailableError):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[2]}"
    return report
