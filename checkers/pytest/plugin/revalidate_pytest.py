"""Picks the tests that revalidate asks for, and reports on each. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import collections
import gc
import itertools
import json
import os
import site
import sys
import traceback
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from revalidate_calls import address
from revalidate_importlib_bootstrap import Account, Recorder
from revalidate_memory import Memory
from revalidate_objects import DEPTH, Slot
from revalidate_targets import Targets
from revalidate_values import ATOMIC

Hook = Generator[None, Any, None]
LOG_LIMIT = 1 << 16
CUT_MARK = "[\u2026]"  # shows the masking of secrets where one may have been cut
# pytest parses whole files anew for each traceback, which takes minutes when hundreds of tests fail.
FULL_TRACEBACKS, LONG_FILE = 3, 1000

with open(os.path.join(os.path.dirname(__file__), "request.json"), encoding="utf-8") as request_file:
    REQUEST = json.load(request_file)
# The files in SKIP are not collected, and the tests in LEAVE do not run. Unless ONLY is None, nor do others than it names, less their parameters.
SKIP, LEAVE = set(REQUEST["skip"] or ()), set(REQUEST["leave"] or ())
ONLY: set[str] | None = None if REQUEST["only"] is None else set(REQUEST["only"])

recorder = Recorder(REQUEST["root"], os.path.dirname(os.path.dirname(__file__)))
recorder.write(process=os.getpid(), version=pytest.__version__)
if pytest.__version__.partition(".")[0] not in REQUEST["versions"]:
    os._exit(4)

# Collecting makes little garbage and many objects that stay, so looking for garbage then is wasted.
THRESHOLDS, WHILE_COLLECTING = gc.get_threshold(), 200_000
gc.set_threshold(WHILE_COLLECTING)

memory = Memory(recorder)
targets = Targets(memory)
collectors: dict[object, Account] = {}
fixtures: dict[object, Account] = {}
ids: dict[object, str] = {}
fixture_names: dict[tuple[str, ...], Account] = {}
names: dict[object, tuple[str, str]] = {}
# folders has the entries of those that pytest looked for tests in.
folders: dict[str, list[str]] = {}
outcome: dict[str, Any] = {}
writes: list[dict[str, Any]] = []
# restored has the slot of the warnings module, if pytest puts its settings back after each test.
restored: list[tuple[str, str]] = []
failures = itertools.count(1)


def look(account: Account, *, urgent: bool = False, at_setup: bool = False, leaving: Slot | None = None) -> None:
    if outcome.get("over"):  # what the session's teardown changes, no test can find
        return
    recorder.calls.pause()
    try:
        for found in memory.look(account.number, urgent=urgent, at_setup=at_setup, within_test=recorder.test in recorder.stack, leaving=leaving):
            if found["slots"][0] in restored and found["via"] in ("filters", "showwarning"):
                continue
            # What goes into a cache may come from a file, if the function behind it, or else any that names it, was reading one.
            readers = [filler + "()"] if (filler := found.pop("filler", None)) else [found["via"], "__getattr__", *(name for _, name in found["slots"])]
            if not recorder.reading.isdisjoint(readers):
                found["data"] = True
            writes.append(found)
        if not memory.since:
            recorder.reading.clear()
    except Exception as error:  # a thread may change a container meanwhile
        writes.append({"slots": [("", "memory that could not be read")], "who": [account.number], "via": type(error).__name__})
    recorder.calls.resume()


def write(**record: object) -> None:
    if writes:
        for later, earlier in zip(writes[:0:-1], writes[-2::-1]):
            if later["who"] == earlier["who"]:
                del later["who"]
        record["writes"] = writes[:]
        writes.clear()
    if memory.undone:
        record["undone"], memory.undone = memory.undone, []
    recorder.write(**record)


def loading(unfinished: list[str]) -> None:
    if recorder.test is None and unfinished:
        look(recorder.stack[-1])
        memory.add_variables(unfinished[-1], sys.modules.get(recorder.names[unfinished[-1]]))


def loaded(file: str, module: object) -> None:
    if recorder.test is None:  # otherwise what it changed is that test's doing
        look(recorder.modules[file])
    memory.add_module(file, module)


def library(before: bool) -> None:
    """What a library does to itself and to other libraries on import is no doing of the project's, unless it replaces a function or a variable."""
    if recorder.stack[-1] is not recorder.session:
        count = len(writes)
        look(recorder.stack[-1], urgent=not before and not memory.since)
        if not before:
            writes[count:] = [w for w in writes[count:] if len(w["who"]) > 1 or w["slots"][0][1].startswith(("module ", "$"))]


recorder.loading, recorder.loaded, recorder.library = loading, loaded, library
recorder.running, recorder.installed_loaded = targets.add_code, targets.add_package
recorder.altering = memory.watch_definition
# A folder of installed packages is one that Python names as such, or the one that holds pytest.
INSTALLED = [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.path.dirname(pytest.__file__))]
INSTALLED = [folder for folder in dict.fromkeys(INSTALLED) if folder in sys.path and not recorder.root.startswith(os.path.join(folder, ""))]
recorder.start(INSTALLED)


def start_of(message: str) -> str:
    return message if len(message) <= 1000 else message[:1000] + CUT_MARK


def end_of(log: str) -> str:
    return log if len(log) <= LOG_LIMIT else CUT_MARK + log[-LOG_LIMIT:]


def place(error: BaseException, home: str | None) -> dict[str, object]:
    """Returns the message of an error, and its innermost line in the test's file or else in the project."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and (cause := error.__cause__ or error.__context__):
        error = cause
    lines = [(recorder.source(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    lines = [(file, line) for file, line in lines if file is not None]
    lines = [(file, line) for file, line in lines if file == home] or lines
    message = traceback.format_exception_only(type(error), error)
    if isinstance(error, SyntaxError) and (file := recorder.source(error.filename or "<none>")):
        lines, message = [(file, error.lineno or 0)], message[-1:]
    file, line = lines[-1] if lines else (None, 0)
    return {"file": file, "line": line, "message": start_of("".join(message).strip().partition("\n")[0])}


def name_of(path: object) -> str:
    """Names a test file as it was found, so that a link to one is a file of its own."""
    name = recorder.relative(str(path))
    return os.path.relpath(str(path), recorder.root).replace(os.sep, "/") if name is None else name or "."


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests() -> Hook:
    result = yield
    error = result.excinfo[1] if result.excinfo else None
    if error is not None and type(error).__name__ == "ConftestImportFailure":
        recorder.flush_calls()
        write(collected=name_of(error.path), verdict="failed", findings=[place(error, None)], fatal=True)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    # Each test needs a verdict of its own, and a part of the suite cannot meet a bar for the whole.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    if config.pluginmanager.has_plugin("warnings"):
        restored.append(("", "module warnings"))
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage is not None:
        coverage.options.cov_fail_under = 0


def pytest_plugin_registered(plugin: object) -> None:
    if isinstance(plugin, ModuleType) and (file := recorder.source(vars(plugin).get("__file__"))):
        recorder.charge("entries", file)
        memory.add_module(file, plugin)


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    look(recorder.session, urgent=True)  # what happened so far counts for all tests anyway


def note_folder(path: Path) -> None:
    name = name_of(path)
    if name not in folders:
        recorder.busy.add(recorder.thread)
        try:
            folders[name] = os.listdir(path)
        except OSError:
            folders[name] = []
        recorder.busy.discard(recorder.thread)


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path) -> bool | None:
    note_folder(collection_path.parent)
    return name_of(collection_path) in SKIP and collection_path.name != "__init__.py" or None  # pytest 7 needs that to see a package


def holder_of(node: Any) -> Any:
    """Returns the file that a node is in, or else the node."""
    return node.getparent(pytest.File) or node


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Hook:
    holder = holder_of(collector)
    if holder not in collectors:
        collectors[holder] = recorder.session if isinstance(holder, pytest.Session) else recorder.account()
        recorder.link(collectors.get(holder.parent), collectors[holder])
    account, is_file = collectors[holder], isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
    recorder.open(account)
    report = (yield).get_result()
    if is_file and (type(module := vars(collector).get("_obj")) is ModuleType or not report.passed):
        look(account)
        memory.add_module(name_of(holder.path), module)
    recorder.close(account)
    if is_file or not report.passed:
        call = getattr(report, "call", None)
        findings = [place(call.excinfo.value, None)] if report.failed and call and call.excinfo else []
        write(collected=name_of(holder.path), account=account.number, verdict=report.outcome, findings=findings, log=end_of(report.longreprtext))
    elif collector is holder and collector.path.is_dir() and not isinstance(holder, pytest.Session):
        note_folder(collector.path)


def names_of(item: pytest.Item) -> tuple[str, str]:
    """Returns the file of a test, and its name as a unit."""
    if item not in names:
        holder = holder_of(item)
        if holder not in names:
            names[holder] = (name_of(holder.path), "")
        _, separator, rest = ids.get(item, item.nodeid).partition("::")
        names[item] = (names[holder][0], names[holder][0] + separator + rest)
    return names[item]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Hook:
    ids.update((item, item.nodeid) for item in items)  # before a plugin changes them
    yield
    recorder.flush_calls()
    look(recorder.session, urgent=True)
    collects = [hook.plugin_name for hook in config.pluginmanager.hook.pytest_collect_file.get_hookimpls()]
    any_file = any(name not in ("python", "doctest") for name in collects) or bool(config.option.doctestglob)
    cache = name_of(config.cache._cachedir) if hasattr(config, "cache") else ""
    write(tests=[names_of(item)[1] for item in items], listed=True, folders=folders, anyFile=any_file, installed=INSTALLED, cache=cache)
    wanted = [item for item in items if (name := names[item][1]) not in LEAVE and (ONLY is None or name.partition("[")[0] in ONLY)]
    if not (wanted and REQUEST["whole_if_new"]):
        items[:] = wanted
    ids.clear()
    watch_shared_objects(config, items)
    memory.begin_tests()
    if gc.get_threshold()[0] == WHILE_COLLECTING:
        gc.set_threshold(*THRESHOLDS)
    gc.freeze()


def watch_shared_objects(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Watches the parameters that several tests get, and the project's objects in pytest's config."""
    given = [(item, value) for item in items if hasattr(item, "callspec") for value in item.callspec.params.values() if type(value) not in ATOMIC]
    counts = collections.Counter(address(value) for _, value in given)
    for item, value in given:
        if counts[address(value)] > 1:
            file, name = names[item]
            memory.add(value, (file, name.partition("[")[0].split("::")[1]), "", DEPTH // 2)
    for value in (*vars(config).values(), *getattr(config.stash, "_storage", {}).values()):
        if memory.values.is_own(type(value)) or type(value) in (dict, list, set) and not value:
            memory.add(value, ("", "pytest's config"), "", DEPTH)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Hook:
    if request.scope == "function" or request.scope == "class" and request.cls is None:  # that too lasts for one test
        yield
        return
    account = fixtures[fixturedef] = recorder.account()
    recorder.charge("fixture", fixturedef.argname, account)
    # The teardown counts for those who use the fixture, and for the test during which it happens.
    teardown = recorder.account()
    recorder.link(teardown, account)
    code = getattr(fixturedef.func, "__code__", None)
    slot = (recorder.source(code and code.co_filename) or "", getattr(fixturedef.func, "__qualname__", "").partition(".")[0])
    cls = request.cls if request.scope == "class" and getattr(fixturedef, "_autouse", True) else None

    def begin_teardown() -> None:
        if recorder.test is not None:
            outcome["shared"] = True
            is_last = request.scope == "session" and bool(outcome.get("last") and outcome["verdict"])  # one with parameters may end before a test
            look(recorder.test, urgent=is_last, leaving=slot if slot[0] else None)
            outcome["over"] = outcome.get("over") or is_last
        recorder.link(teardown)
        recorder.open(teardown)

    def end(ended: Account) -> None:
        recorder.close(ended)
        if cls is not None:  # whichever of its tests run, the class is set up for them in this way
            memory.accept(cls)

    def end_teardown() -> None:
        end(teardown)
        if recorder.test is not None:
            memory.in_teardown = True
            look(recorder.test)
            memory.in_teardown = False

    # Finalizers run in reverse, so these two enclose those of the fixture.
    fixturedef.addfinalizer(end_teardown)
    if recorder.test is not None:
        outcome["shared"] = True
        look(recorder.test, at_setup=True)
    memory.setups += 1
    recorder.link(account)
    recorder.open(account)
    result = yield
    for other in shared_fixtures(request):
        recorder.link(other)
    end(account)
    fixturedef.addfinalizer(begin_teardown)
    if recorder.test is not None:
        look(recorder.test, at_setup=True)
    memory.setups -= 1
    if slot[0] and not result.excinfo:
        memory.add(result.get_result(), slot, "", DEPTH)


def shared_fixtures(request: Any) -> list[Account]:
    """Returns the accounts of the fixtures in use that outlive a test."""
    return [fixtures[fixture] for fixture in getattr(request, "_fixture_defs", {}).values() if fixture in fixtures]


def charge_definition(item: Any) -> None:
    """Charges the names by which pytest found a test and its fixtures, since a test that is skipped executes nothing."""
    if item.__class__.__name__ == "DoctestItem":
        recorder.charge("reflected", names[item][0])
    elif hasattr(item, "originalname"):
        for name in (item.originalname, *item.nodeid.partition("[")[0].split("::")[1:-1]):
            recorder.charge("names", name)
    # Many tests have the same fixtures, whose names then need only be written once.
    if (used := tuple(getattr(item, "fixturenames", ()))) not in fixture_names:
        fixture_names[used] = recorder.account()
        for name in used:
            recorder.charge("names", name, fixture_names[used])
    recorder.link(fixture_names[used])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Hook:
    began, (file, name), request = memory.clock(), names_of(item), getattr(item, "_request", None)
    account = recorder.test = recorder.account()
    outcome.update(verdict="", log="", findings=[], shared=False, misplaced=False, file=file, line=(item.location[1] or 0) + 1)
    outcome["last"] = item is item.session.items[-1]
    recorder.link(collectors.get(holder_of(item)), account)
    recorder.send({"test": name, "account": account.number})
    recorder.open(account)
    charge_definition(item)
    result = yield
    for fixture in shared_fixtures(request):
        recorder.link(fixture)
    recorder.close(account)
    look(account, urgent=outcome["last"])
    if outcome["verdict"] == "failed" and not outcome["findings"]:
        outcome["findings"] = [{"file": file, "line": outcome["line"], "message": outcome["log"].strip().rpartition("\n")[2]}]
    if not result.excinfo:
        details = {key: outcome[key] for key in ("verdict", "log", "findings", "shared", "misplaced") if outcome[key]}
        write(test=name, account=account.number, seconds=round(memory.clock() - began, 6), **details)
    outcome.clear()


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if not outcome:  # the controller of xdist hears of tests that it does not run
        return
    if report.failed:
        outcome["verdict"] = "failed"
    elif outcome["verdict"] != "failed" and (report.skipped or report.passed and report.when == "call"):
        outcome["verdict"] = report.outcome
    if (report.failed or report.skipped) and len(outcome["log"]) < 4 * LOG_LIMIT:
        outcome["log"] += end_of(report.longreprtext) + "\n"
    if report.when == "teardown":
        outcome["misplaced"] = report.failed and outcome["shared"]
        outcome["log"] += "".join(f"--- {title}\n{end_of(text)}\n" for title, text in report.sections)


def pytest_exception_interact(node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any], report: Any) -> None:
    is_last = next(failures) == FULL_TRACEBACKS or outcome.get("line", 0) > LONG_FILE
    if is_last and node.config.option.tbstyle != "no":
        node.config.option.tbstyle = "native"
    if outcome and call.excinfo is not None:
        finding = place(call.excinfo.value, outcome["file"])
        if not finding["file"]:
            finding.update(file=outcome["file"], line=outcome["line"])
        if hasattr(report, "context") and report.head_line:
            finding["message"] = f"{start_of(report.head_line.partition(' ')[2])}: {finding['message']}"
        outcome["findings"].append(finding)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    recorder.flush_calls()
    write()
