"""A pytest plugin that writes a line for each verdict, so that pytest's own output can stay as users have it."""

import os
from json import dumps

_report = os.open(os.environ["BENCH_VERDICTS"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write = os.write  # A test may replace os.write.
_explain = "BENCH_EXPLAIN" in os.environ


def _note(outcome, node):
    _write(_report, f"{outcome} {node}\n".encode(errors="replace"))


def pytest_collectreport(report):
    if report.failed:
        _note("broken", report.nodeid)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        _note(report.outcome, report.nodeid)
    if report.failed and _explain:
        _note("because", dumps({"unit": report.nodeid, "message": report.longreprtext}))
