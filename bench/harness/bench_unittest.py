"""Loaded as sitecustomize, it writes a line for each verdict of unittest, as bench_verdicts does for pytest."""

import os
import sys
import unittest

_path = os.environ.pop("BENCH_VERDICTS", None)  # the Pythons that tests start report nothing
_write, _root = os.write, os.getcwd()
_explain, _only = "BENCH_EXPLAIN" in os.environ, set(os.environ.get("BENCH_ONLY", "").splitlines())


def _note(outcome, unit):
    _write(_report, f"{outcome} {unit}\n".encode(errors="replace"))


def _relative(path):
    return os.path.relpath(path, _root)


def _flatten(suite):
    for member in suite:
        yield from _flatten(member) if isinstance(member, unittest.BaseTestSuite) else [member]


def _load(self, module, *args, _real=unittest.TestLoader.loadTestsFromModule, **options):
    """Names each test as revalidate does."""
    suite, file = _real(self, module, *args, **options), _relative(getattr(module, "__file__", None) or ".")
    for test in _flatten(suite):
        cls = type(test)
        if hasattr(test, "_dt_test"):
            unit = f"{_relative(test._dt_test.filename)}::{test._dt_test.name}"
        else:
            home = file if getattr(module, cls.__name__, None) is cls else _relative(sys.modules[cls.__module__].__file__)
            unit = f"{home}::{cls.__name__}::{test._testMethodName}"
        vars(test).setdefault("_bench_unit", unit)
        _members.append((f"{cls.__module__}.{cls.__qualname__}.", test._bench_unit))
    return self.suiteClass(filter(_is_wanted, _flatten(suite))) if _only else suite


def _is_wanted(test):
    """A test is asked for by its own name, or by that of its file."""
    return test._bench_unit in _only or test._bench_unit.partition("::")[0] in _only


def _hear(result, verdict, test):
    if isinstance(test, unittest.loader._FailedTest):
        path = test._testMethodName.replace(".", "/")
        _note("broken", next((found for found in (path + ".py", path) if os.path.exists(os.path.join(_root, found))), "."))
    elif isinstance(test, unittest.suite._ErrorHolder):
        # A setup stands for all the tests of its class or module, and a teardown for the last.
        step, _, scope = test.description.rstrip(")").partition(" (")
        units = [unit for owner, unit in _members if owner.startswith(scope + ".")]
        for unit in units if step.startswith("setUp") else units[-1:]:
            _note(verdict, unit)
    elif hasattr(test, "_bench_unit"):
        _note(verdict, test._bench_unit)
        if verdict == "failed" and _explain:
            from json import dumps

            message = "".join(text for failed, text in result.errors + result.failures if getattr(failed, "test_case", failed) is test)
            _note("because", dumps({"unit": test._bench_unit, "message": message}))


def _listen(method, verdict):
    real = getattr(unittest.TestResult, method)

    def heard(result, test, *args):
        real(result, test, *args)
        _hear(result, verdict or ("passed" if args[-1] is None else "failed"), test)

    setattr(unittest.TestResult, method, heard)


if _path:
    _report, _members = os.open(_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), []
    unittest.TestLoader.loadTestsFromModule = _load
    for _verdict, _methods in {
        "passed": ["addSuccess"],
        "failed": ["addError", "addFailure", "addUnexpectedSuccess"],
        "skipped": ["addSkip", "addExpectedFailure"],
        None: ["addSubTest"],
    }.items():
        for _method in _methods:
            _listen(_method, _verdict)
