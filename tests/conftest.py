"""Fixtures for every test, and the rule that no test skips in CI."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of this repository."""
    named = os.environ.get("LINKSPEC_DATA")
    if not named:
        pytest.skip("set LINKSPEC_DATA to the folder of public data sets to run this test")
    folder = Path(named).resolve()
    if not folder.is_dir():
        pytest.fail(f"LINKSPEC_DATA names {folder}, which is not a folder")
    return folder


def _fail_a_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI", "").lower() == "true":
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
