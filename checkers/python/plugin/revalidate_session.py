"""What the plugins for pytest and unittest share: the request, the recorder, and the records of tests and fixtures."""

from __future__ import annotations

import gc
import json
import os
import site
import sys
import traceback
from typing import Any

from revalidate_files import Files
from revalidate_importlib_bootstrap import Account, Recorder
from revalidate_memory import Memory
from revalidate_objects import Slot
from revalidate_targets import Targets

LOG_LIMIT = 1 << 16
CUT_MARK = "[\u2026]"  # shows the masking of secrets where one may have been cut
# Collecting makes little garbage and many objects that stay, so looking for garbage then is wasted.
THRESHOLDS, WHILE_COLLECTING = gc.get_threshold(), 200_000

with open(os.path.join(os.path.dirname(__file__), "request.json"), encoding="utf-8") as request_file:
    REQUEST = json.load(request_file)
# The files in SKIP are not collected, and the tests in LEAVE do not run. Unless ONLY is None, nor do others than it names, less their parameters.
SKIP, LEAVE = set(REQUEST["skip"] or ()), set(REQUEST["leave"] or ())
ONLY: set[str] | None = None if REQUEST["only"] is None else set(REQUEST["only"])

recorder = Recorder(REQUEST["root"], os.path.dirname(os.path.dirname(__file__)), untraced=REQUEST["untraced"])
memory = Memory(recorder)
targets = Targets(memory)
# folders has the entries of those that the runner looked for tests in.
folders: dict[str, list[str]] = {}
# outcome is that of the test that is running.
outcome: dict[str, Any] = {}
writes: list[dict[str, Any]] = []
# restored has the slot of the warnings module, if the runner puts its settings back after each test.
restored: list[tuple[str, str]] = []
installed: list[str] = []


def look(account: Account, *, urgent: bool = False, at_setup: bool = False, leaving: Slot | None = None) -> None:
    if REQUEST["original"] or outcome.get("over"):  # what the session's teardown changes, no test can find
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


def look_at_files(files: Files) -> None:
    if not files.removed or recorder.test is None or outcome.get("over"):
        return
    recorder.busy.add(recorder.thread)
    for name, value in files.left():
        writes.append({"slots": [("", "files")], "who": [recorder.test.number], "via": name, "key": memory.values.digest(name), "value": value, "adds": True})
    recorder.busy.discard(recorder.thread)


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
recorder.running, recorder.installed_loaded = targets.add_code, targets.add_installed
recorder.altering = memory.watch_definition


def start(*homes: str) -> None:
    """Begins to record. A folder of installed packages is one that Python names as such, or one of the runner's homes."""
    gc.set_threshold(WHILE_COLLECTING)
    for folder in dict.fromkeys([*site.getsitepackages(), site.getusersitepackages(), *homes]):
        if folder in sys.path and not recorder.root.startswith(os.path.join(folder, "")):
            installed.append(folder)
    if REQUEST["original"]:
        from revalidate_copy import redirect

        redirect(REQUEST["original"], REQUEST["root"])
    else:
        recorder.start(installed)


def end() -> None:
    recorder.flush_calls()
    write()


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


def note_folder(path: str | os.PathLike[str]) -> None:
    name = name_of(path)
    if name not in folders:
        recorder.busy.add(recorder.thread)
        try:
            folders[name] = os.listdir(path)
        except OSError:
            folders[name] = []
        recorder.busy.discard(recorder.thread)


def report_tests(tests: list[str], **details: object) -> None:
    recorder.flush_calls()
    look(recorder.session, urgent=True)
    write(tests=tests, listed=True, folders=folders, installed=installed, **details)


def choose(tests: list[str]) -> set[str]:
    """Returns those of the collected tests that are to run."""
    wanted = {name for name in tests if name not in LEAVE and (ONLY is None or name.partition("[")[0] in ONLY)}
    return set(tests) if wanted and REQUEST["whole_if_new"] else wanted


def begin_tests() -> None:
    memory.begin_tests()
    if gc.get_threshold()[0] == WHILE_COLLECTING:
        gc.set_threshold(*THRESHOLDS)
    gc.freeze()


def begin_test(name: str, file: str, line: int, collector: Account | None) -> Account:
    """Opens the account of a test. If the process ends before `end_test`, that test is blamed."""
    account = recorder.test = recorder.account()
    outcome.update(name=name, began=memory.clock(), verdict="", log="", findings=[], shared=False, misplaced=False, file=file, line=line)
    recorder.link(collector, account)
    recorder.send({"test": name, "account": account.number})
    recorder.open(account)
    recorder.files[:] = [Files()]
    return account


def end_test(account: Account, *, is_last: bool, has_verdict: bool = True) -> None:
    recorder.close(account)
    look(account, urgent=is_last)
    look_at_files(recorder.files[0])
    if outcome["verdict"] == "failed" and not outcome["findings"]:
        outcome["findings"] = [{"file": outcome["file"], "line": outcome["line"], "message": outcome["log"].strip().rpartition("\n")[2]}]
    if has_verdict:
        details = {key: outcome[key] for key in ("verdict", "log", "findings", "shared", "misplaced") if outcome[key]}
        write(test=outcome["name"], account=account.number, seconds=round(memory.clock() - outcome["began"], 6), **details)
    outcome.clear()


class Fixture:
    """A setup that outlives a test, and its teardown. cls is the class that it sets up, if it is for all the tests of one."""

    def __init__(self, name: str, cls: type | None) -> None:
        self.account, self.teardown, self.cls = recorder.account(), recorder.account(), cls
        self.files = Files()
        recorder.charge("fixture", name, self.account)
        # The teardown counts for those who use the fixture, and for the test during which it happens.
        recorder.link(self.teardown, self.account)

    def begin_setup(self) -> None:
        if recorder.test is not None:
            outcome["shared"] = True
            look(recorder.test, at_setup=True)
        memory.setups += 1
        recorder.link(self.account)
        recorder.open(self.account)
        recorder.files.append(self.files)

    def end_setup(self) -> None:
        self.close(self.account)
        if recorder.test is not None:
            look(recorder.test, at_setup=True)
        memory.setups -= 1

    def begin_teardown(self, *, is_last: bool = False, leaving: Slot | None = None) -> None:
        if recorder.test is not None:
            outcome["shared"] = True
            look(recorder.test, urgent=is_last, leaving=leaving)
            look_at_files(recorder.files[0])
            outcome["over"] = outcome.get("over") or is_last
        recorder.link(self.teardown)
        recorder.open(self.teardown)
        recorder.files.append(self.files)

    def end_teardown(self) -> None:
        self.close(self.teardown)
        if recorder.test is not None:
            memory.in_teardown = True
            look(recorder.test)
            memory.in_teardown = False
            look_at_files(self.files)

    def close(self, account: Account) -> None:
        recorder.close(account)
        if self.files in recorder.files:
            recorder.files.remove(self.files)
        if self.cls is not None:  # whichever of its tests run, the class is set up for them in this way
            memory.accept(self.cls)
