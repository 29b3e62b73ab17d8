"""Picks the tests that revalidate asks for, and reports on each. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
import revalidate_session as session
from revalidate_calls import address
from revalidate_importlib_bootstrap import Account
from revalidate_objects import DEPTH
from revalidate_session import LOG_LIMIT, SKIP, Fixture, end_of, look, memory, name_of, note_folder, outcome, place, recorder, start_of, write
from revalidate_values import ATOMIC

Hook = Generator[None, Any, None]
# pytest parses whole files anew for each traceback, which takes minutes when hundreds of tests fail.
FULL_TRACEBACKS, LONG_FILE = 3, 1000

recorder.write(process=os.getpid(), version=pytest.__version__)
if pytest.__version__.partition(".")[0] not in map(str, session.REQUEST["versions"]):
    os._exit(4)

collectors: dict[object, Account] = {}
fixtures: dict[object, Account] = {}
ids: dict[object, str] = {}
fixture_names: dict[tuple[str, ...], Account] = {}
names: dict[object, tuple[str, str]] = {}
failures = itertools.count(1)

session.start(os.path.dirname(os.path.dirname(pytest.__file__)))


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
        session.restored.append(("", "module warnings"))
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
    collects = [hook.plugin_name for hook in config.pluginmanager.hook.pytest_collect_file.get_hookimpls()]
    any_file = any(name not in ("python", "doctest") for name in collects) or bool(config.option.doctestglob)
    cache = name_of(config.cache._cachedir) if hasattr(config, "cache") else ""
    tests = [names_of(item)[1] for item in items]
    session.report_tests(tests, anyFile=any_file, cache=cache)
    wanted = session.choose(tests)
    items[:] = [item for item in items if names[item][1] in wanted]
    ids.clear()
    watch_shared_objects(config, items)
    session.begin_tests()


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
    code = getattr(fixturedef.func, "__code__", None)
    slot = (recorder.source(code and code.co_filename) or "", getattr(fixturedef.func, "__qualname__", "").partition(".")[0])
    cls = request.cls if request.scope == "class" and getattr(fixturedef, "_autouse", True) else None
    fixture = Fixture(fixturedef.argname, cls)
    fixtures[fixturedef] = fixture.account

    def begin_teardown() -> None:
        is_last = request.scope == "session" and bool(outcome.get("last") and outcome["verdict"])  # one with parameters may end before a test
        fixture.begin_teardown(is_last=is_last, leaving=slot if slot[0] else None)

    # Finalizers run in reverse, so these two enclose those of the fixture.
    fixturedef.addfinalizer(fixture.end_teardown)
    fixture.begin_setup()
    result = yield
    for other in shared_fixtures(request):
        recorder.link(other)
    fixture.end_setup()
    fixturedef.addfinalizer(begin_teardown)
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
    (file, name), request = names_of(item), getattr(item, "_request", None)
    account = session.begin_test(name, file, (item.location[1] or 0) + 1, collectors.get(holder_of(item)))
    outcome["last"] = item is item.session.items[-1]
    charge_definition(item)
    result = yield
    for fixture in shared_fixtures(request):
        recorder.link(fixture)
    session.end_test(account, is_last=outcome["last"], has_verdict=not result.excinfo)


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
    session.end()
