"""Takes the place of the loop in which unittest runs a suite, to pick the tests that revalidate asks for and report on each.

Every Python of the command loads this and records from its start, since Django loads most of a project before it
looks for tests. Only the one that goes on to load or run tests writes its records.
"""

from __future__ import annotations

import atexit
import functools
import operator
import os
import sys
import traceback
import unittest
from types import CodeType
from typing import Any

import revalidate_session as session
from revalidate_discovery import Discovery, tests_in
from revalidate_django import Django
from revalidate_importlib_bootstrap import PLUGIN, RUNNER, Account, file_of
from revalidate_session import LOG_LIMIT, REQUEST, Fixture, end_of, look, memory, outcome, place, recorder, start_of

# Tracebacks leave out the frames of a module with this name.
__unittest = True

# These are the methods of a result by which a test ends. An expected failure counts as skipped.
VERDICTS = {
    "addSuccess": "passed",
    "addSubTest": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
}
EXPLANATIONS = {"addExpectedFailure": "It failed as expected.", "addUnexpectedSuccess": "It was expected to fail, and passed."}


class Process:
    """This Python, which may yet turn out to be the one that has the tests."""

    def __init__(self) -> None:
        self.has_tests = self.has_run_project = False
        self.django: Django | None = None
        self.run: Run | None = None
        self.cleanups: list[object] = []
        memory.settings.append([self.early_cleanups, 0, ("", "unittest's module cleanups"), ""])

    def early_cleanups(self) -> int:
        """Counts those left of the module cleanups that imports added. They run after whichever module's tests come first."""
        pending = unittest.case._module_cleanups  # type: ignore[attr-defined]
        if recorder.test is None:
            self.cleanups = pending[:]
        return sum(map(operator.is_, self.cleanups, pending))

    def running(self, code: CodeType | None) -> None:
        """Says once that it runs code of the project. If another process does too, that is a script which starts the tests."""
        if not self.has_run_project:
            self.has_run_project = True
            recorder.send({"runsProject": True})
        if code is not None:
            session.targets.add_code(code)

    def take_tests(self) -> None:
        if self.has_tests:
            return
        self.has_tests = True
        self.running(None)
        # The Pythons that tests start are theirs.
        search = [folder for folder in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if not folder.startswith(PLUGIN)]
        if search:
            os.environ["PYTHONPATH"] = os.pathsep.join(search)
        # What a script does under `if __name__ == "__main__"` is no part of its outline.
        if script := recorder.source(file_of(sys.modules["__main__"])):
            recorder.charge("reflected", script, recorder.session)
            recorder.charge("verbatim", script, recorder.session)
            memory.add_module(script, sys.modules["__main__"])
        if "django.test.runner" in sys.modules:
            self.django = Django(Listing)
            # Django makes test databases only for the classes that it finds. Without them, another test could write to a real one.
            discovery.may_skip = False
        look(recorder.session, urgent=True)  # what happened so far counts for all tests anyway
        session.write(process=os.getpid(), python=sys.executable)

    def end(self) -> None:
        if self.has_tests:
            session.end()


def identify(test: Any) -> tuple[str, str, list[str]]:
    """Returns the file of a test, its name as a unit, and the names by which the loader found it."""
    cls, collector = test.__class__, discovery.origin(test)
    home = collector.file if collector else "."
    if (examples := getattr(test, "_dt_test", None)) is not None:
        file = recorder.source(examples.filename) or home
        return file, f"{file}::{examples.name}", []
    if collector and cls in collector.classes:
        file, names = home, collector.classes[cls]
    else:
        file, names = module_of(cls) or home, cls.__qualname__.split(".")[::-1]
    method = getattr(test, "_testMethodName", "runTest")
    # Some libraries run one method several times, and tell those apart by their ids.
    case = str(test.id()).removeprefix(f"{cls.__module__}.{cls.__qualname__}.{method}") if hasattr(test, "id") else ""
    return file, f"{file}::{cls.__name__ if cls.__name__ in names else names[0]}::{method}{case and f'[{case}]'}", [*names, method]


def line_of(test: Any, file: str) -> int:
    """Returns where a test begins in its file, or 0 if that is not known."""
    if hasattr(test, "_dt_test"):
        return int(test._dt_test.lineno or 0) + 1
    code = getattr(getattr(test.__class__, getattr(test, "_testMethodName", ""), None), "__code__", None)
    return code.co_firstlineno if code and recorder.source(code.co_filename) == file else 0


def module_of(cls: type) -> str | None:
    return recorder.source(file_of(sys.modules.get(cls.__module__)))


class Listing:
    """The tests of a suite, and those that are to run."""

    def __init__(self, suite: object) -> None:
        look(recorder.session, urgent=True)  # so that no test file is blamed for what Django does next
        self.tests = list(tests_in(suite))
        self.names = [identify(test)[1] for test in self.tests if not discovery.stands_for_file(test)]
        self.wanted = set() if REQUEST["list_only"] else session.choose(self.names)

    def report(self) -> None:
        discovery.report(self.tests)
        discovery.end()
        session.report_tests(self.names, skipped=discovery.skipped)


class Scope:
    """The setup of a class or a module. If that fails or skips, so does each of its tests."""

    def __init__(self, name: str, cls: type | None, set_up: Any, *, does_something: bool) -> None:
        self.fixture = Fixture(name, cls) if does_something else None
        if self.fixture:
            self.fixture.begin_setup()
        set_up()
        if self.fixture:
            self.fixture.end_setup()
        self.outcome = {"verdict": outcome["verdict"], "log": outcome["log"], "findings": outcome["findings"][:]}

    def use(self) -> None:
        recorder.link(self.fixture.account if self.fixture else None)
        if self.outcome["verdict"]:
            outcome.update(self.outcome, findings=self.outcome["findings"][:])

    def end(self, tear_down: Any) -> None:
        count = len(outcome["findings"])
        if self.fixture:
            self.fixture.begin_teardown()
        tear_down()
        if self.fixture:
            self.fixture.end_teardown()
        outcome["misplaced"] = outcome["misplaced"] or len(outcome["findings"]) > count


def has_class_setup(cls: type) -> bool:
    return any(name in vars(base) for base in cls.__mro__ if base is not unittest.TestCase for name in ("setUpClass", "tearDownClass"))


class Run:
    """Does what `TestSuite.run` does, in the same order. A test ends when the next begins, since only then is its class torn down."""

    def __init__(self, suite: object, result: Any) -> None:
        listing = Listing(suite)
        listing.report()
        self.result, self.wanted = result, listing.wanted
        self.account: Account | None = None
        self.module: Scope
        self.cls: Scope
        result._testRunEntered, result.failfast = True, False  # each test needs a verdict of its own
        for name in VERDICTS:
            if hasattr(result, name):
                setattr(result, name, functools.partial(self.hear, name, getattr(result, name)))
        if process.django:
            process.django.begin_tests()
        session.begin_tests()

    def walk(self, suite: Any) -> None:
        for index, test in enumerate(suite):
            if self.result.shouldStop:
                break
            if not unittest.suite._isnotsuite(test):  # type: ignore[attr-defined]
                test(self.result)
            elif not discovery.stands_for_file(test) and (identity := identify(test))[1] in self.wanted:
                self.end_test(suite, test)
                self.run_test(suite, test, *identity)
            if suite._cleanup:
                suite._removeTestAtIndex(index)

    def run_test(self, suite: Any, test: Any, file: str, name: str, mentions: list[str]) -> None:
        result, cls, collector = self.result, test.__class__, discovery.origin(test)
        self.account = session.begin_test(name, file, line_of(test, file), collector.account if collector else recorder.session)
        # A test that is skipped executes nothing, so it rests on the names by which it was found.
        for word in mentions:
            recorder.charge("names", word)
        if home := module_of(cls) if mentions else file:
            recorder.link(recorder.modules.get(home))
            for how in ("entries",) if mentions else ("reflected", "verbatim"):
                recorder.charge(how, home)
        previous = getattr(result, "_previousTestClass", None)
        if previous is None:
            has_setup = any(hasattr(sys.modules.get(cls.__module__), name) for name in ("setUpModule", "tearDownModule"))
            self.module = Scope(cls.__module__, None, lambda: suite._handleModuleFixture(test, result), does_something=has_setup)
        self.module.use()
        if previous != cls:
            self.cls = Scope(cls.__name__, cls, lambda: suite._handleClassSetUp(test, result), does_something=has_class_setup(cls))
        self.cls.use()
        result._previousTestClass = cls
        if not getattr(cls, "_classSetupFailed", False) and not result._moduleSetUpFailed:
            test(result)
        recorder.close(self.account)  # what a suite does between two tests counts for all

    def end_test(self, suite: Any, following: Any) -> None:
        """Ends the latest test, with the teardowns that are due before the following one. That is None after the last."""
        if self.account is None:
            return
        result, cls = self.result, self.result._previousTestClass
        recorder.open(self.account)
        if following.__class__ != cls:
            self.cls.end(lambda: suite._tearDownPreviousClass(following, result))
        if following is None or following.__class__.__module__ != cls.__module__:
            self.module.end(lambda: suite._handleModuleTearDown(result))
            result._previousTestClass = None  # or the next module's setup would tear this one down again
        if process.django:
            session.writes.extend(process.django.writes_of(cls, self.account))
        outcome["verdict"] = outcome["verdict"] or "skipped"  # its class chose not to run it
        session.end_test(self.account, is_last=following is None)

    def hear(self, name: str, real: Any, test: Any, *args: Any, **options: object) -> object:
        """Passes a verdict on to the runner's own result, and takes the traceback from there."""
        lists = [getattr(self.result, kind, []) for kind in ("errors", "failures")]
        counts = list(map(len, lists))
        answer = real(test, *args, **options)
        if not outcome:
            return answer
        error = args[-1][1] if args and type(args[-1]) is tuple and name != "addExpectedFailure" else None
        verdict, subtest = "failed" if error is not None else VERDICTS[name], args[0] if name == "addSubTest" else test
        label = start_of(subtest._subDescription()) + ": " if hasattr(subtest, "_subDescription") and verdict != "passed" else ""
        text = str(args[0]) if name == "addSkip" and args else EXPLANATIONS.get(name)
        if error is not None:
            finding = place(error, outcome["file"])
            if not finding["file"]:
                finding.update(file=outcome["file"], line=outcome["line"])
            outcome["findings"].append({**finding, "message": f"{label}{finding['message']}"})
            text = "".join(str(entry[1]) for entries, count in zip(lists, counts) for entry in entries[count:])
            text = text or "".join(traceback.format_exception(*args[-1]))
        if text and len(outcome["log"]) < 4 * LOG_LIMIT:
            outcome["log"] += end_of(label + text) + "\n"
        if outcome["verdict"] != "failed" and not (verdict == "skipped" and label and outcome["verdict"]):  # one subtest does not skip the rest
            outcome["verdict"] = verdict
        return answer


def run_suite(suite: Any, result: Any, debug: bool = False) -> Any:
    if debug or discovery.stack or recorder.test in recorder.stack or os.getpid() != recorder.process:  # a test or an import runs a suite of its own
        return plain_run(suite, result, debug)
    if process.run is not None:
        process.run.walk(suite)
        return result
    process.take_tests()
    run = process.run = Run(suite, result)
    run.walk(suite)
    run.end_test(suite, None)
    result._testRunEntered, process.run, recorder.test = False, None, None
    return result


def installed_loaded(name: str) -> None:
    session.targets.add_installed(name)
    if name == "doctest" and name in sys.modules:
        discovery.watch_doctest(sys.modules[name])


process = Process()
discovery = Discovery(process.take_tests)
plain_run = unittest.TestSuite.run
unittest.TestSuite.run = run_suite  # type: ignore[method-assign, assignment]
recorder.owners[__file__] = (RUNNER, "")
recorder.running, recorder.installed_loaded = process.running, installed_loaded
atexit.register(process.end)
session.start()
