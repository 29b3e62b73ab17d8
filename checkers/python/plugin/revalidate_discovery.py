"""Watches unittest's loader, to know which file each test came from and what loading that file took."""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from revalidate_importlib_bootstrap import RUNNER, Account, file_of
from revalidate_session import REQUEST, SKIP, end_of, look, name_of, note_folder, place, recorder, write

# A test keeps its collector's number under this name, so that a copy of the test has it too.
ORIGIN = "_revalidate_origin"
loader: Any = unittest.loader


class Collector:
    """One call of the loader. Its tests rest on its account, and the list of tests also on its listing."""

    def __init__(self, outer: Collector | None) -> None:
        self.account, self.listing = recorder.account(), recorder.account()
        recorder.link(self.account, self.listing)
        recorder.link(outer.account if outer else None, self.account)
        self.file, self.has_load_tests = "", False
        # classes has the names that the file gives to each class.
        self.classes: dict[type, list[str]] = {}


def tests_in(suite: Any) -> Iterator[Any]:
    if unittest.suite._isnotsuite(suite):  # type: ignore[attr-defined]
        yield suite
    else:
        for member in suite:
            yield from tests_in(member)


class Discovery:
    def __init__(self, begin: Callable[[], None]) -> None:
        """begin is called before each use of the loader."""
        self.begin = begin
        self.collectors: list[Collector] = []
        self.stack: list[Collector] = []
        self.may_skip = not REQUEST["original"]  # a trial does not know which files have a load_tests
        self.skipped: list[str] = []
        self.originals: list[tuple[object, str, object]] = []
        # errors has the cause of each test that only stands for a failure to load.
        self.errors: dict[int, BaseException] = {}
        recorder.owners[loader.__file__] = recorder.owners[__file__] = (RUNNER, "")
        self.wrap(loader, "_make_failed_test", self.make_failed_test)
        self.wrap(loader.TestLoader, "_find_tests", self.find_tests)
        self.wrap(loader.TestLoader, "_find_test_path", self.find_test_path)
        self.wrap(loader.TestLoader, "loadTestsFromName", self.load_name)
        self.wrap(loader.TestLoader, "loadTestsFromModule", self.load_module)

    def wrap(self, holder: object, name: str, around: Callable[..., object]) -> None:
        real = getattr(holder, name)
        self.originals.append((holder, name, real))
        setattr(holder, name, lambda *args, **options: around(real, *args, **options))

    def end(self) -> None:
        """From here on, a loader works for the test that uses it."""
        while self.originals:
            setattr(*self.originals.pop())
        recorder.owners.pop(loader.__file__, None)
        recorder.owners[__file__] = recorder.find_owner(__file__)

    def make_failed_test(self, real: Any, *args: object) -> object:
        suite, message = real(*args)
        for test in suite:
            self.errors[id(test._exception)] = sys.exc_info()[1] or test._exception
        return suite, message

    def find_tests(self, real: Any, this: object, folder: str, *args: object, **options: object) -> object:
        note_folder(folder)
        return real(this, folder, *args, **options)

    def find_test_path(self, real: Any, this: object, path: str, *args: object, **options: object) -> object:
        self.begin()
        if self.may_skip and not self.stack and name_of(path) in SKIP:  # what a load_tests asks for is always loaded
            self.skipped.append(name_of(path))
            return None, False
        collector, (suite, recurse) = self.collect(real, this, path, *args, **options)
        if suite is not None:
            self.adopt(collector, suite, name_of(os.path.join(path, "__init__.py") if os.path.isdir(path) else path), None)
        return suite, recurse

    def load_module(self, real: Any, this: object, module: object, *args: object, **options: object) -> object:
        collector, suite = self.collect(real, this, module, *args, **options)
        self.adopt(collector, suite, recorder.source(file_of(module)), module)
        return suite

    def load_name(self, real: Any, this: object, name: str, module: object = None) -> object:
        collector, suite = self.collect(real, this, name, module)
        while module is None and name:
            module, name = sys.modules.get(name), name.rpartition(".")[0]
        file = recorder.source(file_of(module))
        for test in tests_in(suite):
            if type(test) is loader._FailedTest and ORIGIN not in vars(test):  # the module that was named is not among those loaded
                frames = traceback.walk_tb(self.cause_of(test).__traceback__)
                file = next(filter(None, (recorder.source(frame.f_code.co_filename) for frame, _ in frames)), ".")
        self.adopt(collector, suite, file, module)
        return suite

    def collect(self, load: Any, *args: object, **options: object) -> tuple[Collector, Any]:
        self.begin()
        collector = Collector(self.stack[-1] if self.stack else None)
        self.stack.append(collector)
        recorder.open(collector.account)
        try:
            return collector, load(*args, **options)
        finally:
            recorder.close(collector.account)
            self.stack.pop()

    def adopt(self, collector: Collector, suite: object, file: str | None, module: object) -> None:
        """Gives a collector the tests that none within it has."""
        if file is None:  # it is installed
            recorder.link(collector.account)
            return
        collector.file = file
        if module is not None:
            look(collector.account)
            recorder.charge("entries", file, collector.account)
            recorder.charge("names", "load_tests", collector.account)
            collector.has_load_tests = "load_tests" in vars(module)
            for name, value in list(vars(module).items()):
                if issubclass(type(value), type) and unittest.TestCase in type.mro(value):
                    collector.classes.setdefault(value, []).append(name)
        for test in tests_in(suite):
            getattr(test, "__dict__", {}).setdefault(ORIGIN, len(self.collectors))
        self.collectors.append(collector)

    def watch_doctest(self, doctest: Any) -> None:
        """Searching a module for examples reads all of it, which matters to the list of tests and not to the other tests of a file."""

        def for_listing(real: Any, *args: object, **options: object) -> Any:
            account = self.stack[-1].listing if self.stack else recorder.session
            recorder.open(account)
            try:
                for file in filter(None, (recorder.source(file_of(arg)) for arg in args)):
                    recorder.charge("verbatim", file)
                return real(*args, **options)
            finally:
                recorder.close(account)

        if self.originals and not any(holder is doctest for holder, _, _ in self.originals):
            self.wrap(doctest.DocTestFinder, "find", for_listing)
            # It may look for its caller's module, from which three more frames now part it.
            self.wrap(doctest, "_normalize_module", lambda real, module, depth=2: for_listing(real, module, depth + 3))

    def cause_of(self, test: Any) -> BaseException:
        return self.errors.get(id(test._exception)) or test._exception

    def origin(self, test: object) -> Collector | None:
        number = getattr(test, "__dict__", {}).get(ORIGIN)
        return None if number is None else self.collectors[number]

    def stands_for_file(self, test: object) -> bool:
        """Reports whether the loader made up a test, to say that a file failed to load or skipped itself."""
        return type(test).__module__ == loader.__name__ and self.origin(test) is not None

    def report(self, tests: list[Any]) -> None:
        """Writes a record for each file that was loaded."""
        recorder.flush_calls()
        accounts: dict[str, Account] = {}
        records: dict[str, dict[str, object]] = {}
        for collector in self.collectors:
            if collector.file not in records:
                accounts[collector.file], records[collector.file] = recorder.account(), {"verdict": "passed"}
            recorder.link(collector.listing, accounts[collector.file])
            if collector.has_load_tests:
                records[collector.file]["always"] = True
        for test in filter(self.stands_for_file, tests):
            record = records[self.collectors[vars(test)[ORIGIN]].file]
            if type(test) is loader._FailedTest:
                error = self.cause_of(test)
                log = "".join(traceback.format_exception(type(error), error, error.__traceback__))
                record.update(verdict="failed", findings=[place(error, None)], log=end_of(log))
            elif record["verdict"] != "failed":
                record.update(verdict="skipped", log=getattr(test, test._testMethodName).__unittest_skip_why__)
        for file, record in records.items():
            write(collected=file, account=accounts[file].number, **record)
