"""Charges what the process executes, imports and reads to accounts.

An account belongs to a test, a collector, a shared fixture or the import of a module, and links to
the accounts whose work it depends on. This file's name makes `warnings` pass over its frames, as it
does over those of importlib, so that a warning on import is still blamed on the importer.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from revalidate_calls import Calls, address, other_frames
from revalidate_files import EVENTS as FILE_EVENTS
from revalidate_files import Files
from revalidate_stand_ins import StandIns

__tracebackhide__ = True

STDLIB = os.path.dirname(os.__file__) + os.sep
PLUGIN = os.path.dirname(__file__) + os.sep
PROCESSES = os.path.join(STDLIB, "multiprocessing", "process.py")
SPAWNS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"})
# After these, functions may run unseen.
UNOBSERVED = frozenset({"os.fork", "os.forkpty", "sys.setprofile"})
LISTS = frozenset({"os.listdir", "os.scandir"})
MAKES_CODE = frozenset({"exec", "function.__new__", "object.__setattr__"})
# These give a file another name, or copy it without opening it.
NAMES_ANEW = frozenset({"os.symlink", "os.link", "_winapi.CopyFile2"})
EVENTS = SPAWNS | UNOBSERVED | LISTS | MAKES_CODE | NAMES_ANEW | FILE_EVENTS.keys()
# These start processes that only describe the machine.
ASK_THE_SYSTEM = tuple(os.path.join(STDLIB, *name.split("/")) for name in ("platform.py", "uuid.py", "ctypes/util.py"))
RUNNERS = frozenset({"_pytest", "pytest", "pluggy", "coverage", "pytest_cov", "xdist", "execnet"})
# Code that mentions one of these can tell where a function that ran is, or where any is and what it holds.
SEES_LINES = frozenset({"f_lineno", "tb_lineno"})
FORMATS_LINES = frozenset({"format_exc", "print_exc", "format_exception", "extract_tb", "extract_stack", "format_stack", "format_tb"})
SEES_SOURCE = frozenset({"co_firstlineno", "co_code", "co_consts", "co_names", "co_lines", "get_instructions", "getsource", "getsourcelines"})
IS_FUNCTION = 0x2  # inspect.CO_NEWLOCALS, which the bodies of modules and classes lack

# Whose code a file holds.
PROJECT, INSTALLED, RUNNER, STANDARD, IMPORTLIB = range(5)


class Account:
    """The work of one test, collector, fixture or import. `pending` holds what is yet to be written."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.known: set[tuple[str, object]] = set()
        self.pending: dict[str, list[object]] = {}


class Recorder:
    """The accounts of this process, and the file to which they are written."""

    def __init__(self, root: str, folder: str, *, untraced: bool) -> None:
        self.untraced = untraced
        self.root = os.path.join(os.path.realpath(root), "")
        self.process = os.getpid()
        self.thread = threading.get_ident()
        self.out = os.open(os.path.join(folder, f"{self.process}.jsonl"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.os_write, self.getpid = os.write, os.getpid  # tests replace them
        self.count = 0
        self.session = self.account()
        self.stack = [self.session]
        self.test: Account | None = None
        self.changed: dict[int, Account] = {}
        self.modules: dict[str, Account] = {}
        # by_name has the files of the project's modules under the names that an import gives.
        self.by_name: dict[str, str] = {}
        self.names: dict[str, str] = {}
        # submodules has the last parts of the names of those that are in a package.
        self.submodules: set[str] = set()
        # library is called with True before a module of the project imports an installed package, and with False after.
        self.library: Callable[[bool], None] = lambda _before: None
        self.in_library = False
        # loading is called before a module of the project is imported, with those that are in the middle of their own import.
        self.loading: Callable[[list[str]], None] = lambda _files: None
        self.loaded: Callable[[str, object], None] = lambda _file, _module: None
        # running is called before the code of a module of the project runs, and installed_loaded with each other module, once its package has been imported.
        self.running: Callable[[CodeType], None] = lambda _code: None
        self.installed_loaded: Callable[[str], None] = lambda _name: None
        # altering is called before a function of the project gets other defaults or other code.
        self.altering: Callable[[FunctionType], None] = lambda _function: None
        self.paths: dict[str, str | None] = {}
        self.folders: dict[str, str | None] = {}
        self.owners: dict[str, tuple[int, str]] = {}
        self.installed: tuple[str, ...] = ()
        # sites has the number and the file of each function of the project, and new_sites those yet to be written.
        self.sites: dict[int, tuple[int, str]] = {}
        self.new_sites: list[tuple[str, int]] = []
        self.summed: dict[int, list[tuple[str, object]]] = {}
        self.summed_at = 0
        self.traits: dict[int, str] = {}
        # remembered has, for a function of an installed package, what was read or imported while that package ran.
        self.remembered: dict[int, Account] = {}
        self.threads: dict[int, Account] = {}
        # These are written as they grow: a path for each opening, the paths that the runner looked at, the names that were sought as modules, and where.
        self.notes: dict[str, list[str]] = {"opened": [], "searched": [], "sought": sorted({name.partition(".")[0] for name in sys.modules}), "path": []}
        self.notes.update(looked=[], lists=[])
        self.beyond: set[tuple[str, str]] = set()
        self.path: list[str] = []
        self.searched: set[str] = set()
        # reading has the names in the project's functions during whose calls a file or a variable was read, and their own with "()".
        self.reading: set[str] = set()
        # ran has the code that has run since memory was last looked at in full.
        self.ran: list[CodeType] = []
        # files has what the latest test has changed, and then the same for each shared fixture that is being set up or torn down.
        self.files: list[Files] = []
        self.busy: set[int] = set()
        self.calls, self.stand_ins = Calls(), StandIns()
        self.package_type = self.make_package_type()

    def account(self) -> Account:
        self.count += 1
        return Account(self.count - 1)

    def charge(self, key: str, value: object, account: Account | None = None) -> None:
        account = account or self.stack[-1]
        if (key, value) not in account.known:
            account.known.add((key, value))
            account.pending.setdefault(key, []).append(value)
            self.changed[account.number] = account

    def link(self, other: Account | None, account: Account | None = None) -> None:
        if other is not None:
            self.charge("links", other.number, account)

    def relative(self, path: str) -> str | None:
        """Returns the workspace's name for a path, if it has one. A link is a file of its own."""
        if path not in self.paths:
            name = self.resolve(path)
            if not os.path.isabs(path):
                return name
            self.paths[path] = name
        return self.paths[path]

    def resolve(self, path: str) -> str | None:
        folder, base = os.path.split(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))
        if base in ("", ".", ".."):
            folder, base = os.path.join(folder, base), ""
        if folder not in self.folders:
            self.busy.add(threading.get_ident())
            try:
                physical = os.path.join(os.path.realpath(folder), "")
            finally:
                self.busy.discard(threading.get_ident())
            self.folders[folder] = physical if physical.startswith(self.root) or self.root.startswith(physical) else None
        physical = os.path.join((self.folders[folder] or "?") + base, "")
        return physical[len(self.root) : -1].replace(os.sep, "/") if physical.startswith(self.root) else None

    def owner(self, filename: str) -> tuple[int, str]:
        """Returns whose code a file holds and, for the project's, its name."""
        if filename not in self.owners:
            self.owners[filename] = self.find_owner(filename)
        return self.owners[filename]

    def find_owner(self, filename: str) -> tuple[int, str]:
        if "importlib" in filename and filename.startswith(("<frozen", STDLIB)) or filename.startswith(PLUGIN):
            return IMPORTLIB if "_bootstrap" in filename or "metadata" in filename else STANDARD, ""
        for folder in self.installed:
            if filename.startswith(folder):
                return RUNNER if filename[len(folder) :].partition(os.sep)[0] in RUNNERS else INSTALLED, ""
        if filename.startswith(("<", STDLIB)) or "\0" in filename:
            return STANDARD, ""
        name = self.relative(filename)
        if name is not None and os.path.islink(filename):
            name = self.relative(os.path.realpath(filename))
        return (INSTALLED, "") if name is None else (PROJECT, name)

    def source(self, filename: object) -> str | None:
        """Returns the name of a file that holds the project's own code."""
        return self.owner(filename)[1] or None if isinstance(filename, str) else None

    def caller(self, frame: FrameType | None, passed: tuple[int, ...] = (STANDARD,)) -> tuple[int, FrameType | None]:
        """Returns the innermost frame that is not the standard library's, and whose it is."""
        while frame is not None and (who := self.owner(frame.f_code.co_filename)[0]) in passed:
            frame = frame.f_back
        return (who, frame) if frame is not None else (RUNNER, None)

    def register(self, code: CodeType, file: str) -> None:
        """Watches the functions in some code. A comprehension runs only with the code around it."""
        if address(code) in self.sites:
            return
        if code.co_flags & IS_FUNCTION and not code.co_name.endswith("comp>") and not code.co_name.startswith(("__annotate", "<generic")):
            self.sites[address(code)] = (len(self.sites), file)
            self.new_sites.append((file, code.co_firstlineno))
            self.calls.watch(code)
            if not SEES_SOURCE.isdisjoint(code.co_names):
                self.traits[address(code)] = "source"
            elif not SEES_LINES.isdisjoint(code.co_names):
                self.traits[address(code)] = "lines"
            elif not FORMATS_LINES.isdisjoint(code.co_names):
                self.traits[address(code)] = "formats"
        for constant in code.co_consts:
            if type(constant) is CodeType:
                self.register(constant, file)

    def flush_calls(self) -> None:
        """Charges the functions that were entered since the last call."""
        account, entered = self.stack[-1], self.calls.take()
        if len(sys._current_frames()) > 1 or self.threads:
            if account is self.session and self.test is not None:  # between two tests, only a thread can have done anything
                account = self.test
            entered += self.follow_threads(account)
        if not entered:
            return
        self.ran += entered
        if len(self.by_name) != self.summed_at:  # what a function can get hold of changes with each import
            self.summed, self.summed_at = {}, len(self.by_name)
        charges: set[tuple[str, object]] = set()
        for code in entered:
            key = address(code)
            if key not in self.summed:
                self.summed[key] = self.charges_for(code)
            charges.update(self.summed[key])
        for kind, value in charges - account.known:
            if kind == "traits" and value != "source":
                # A test meets only frames of functions that ran for it. An import also has its importers above it.
                value = "importers" if value == "lines" and account is not self.test else "lines"
            account.pending.setdefault(kind, []).append(value)
        account.known |= charges
        self.changed[account.number] = account

    def charges_for(self, code: CodeType) -> list[tuple[str, object]]:
        """Returns what entering a function is charged as."""
        if address(code) not in self.sites:
            return [("links", self.remembered[address(code)].number)]
        number, file = self.sites[address(code)]
        files = [file, *self.mentioned(code, file)] if "modules" in code.co_names or not self.submodules.isdisjoint(code.co_names) else [file]
        traits = [("traits", self.traits[address(code)])] if address(code) in self.traits else []
        return [("entered", number), *traits, *(("links", self.modules[name].number) for name in files if name in self.modules)]

    def mentioned(self, code: CodeType, file: str) -> list[str]:
        """Returns the modules that a function can get without importing them: as attributes of a package, or from `sys.modules`."""
        dotted = [text for text in code.co_consts if type(text) is str and text in self.by_name]
        space = vars(sys.modules.get(self.names.get(file, ""), sys))
        packages = [vars(space[name]).get("__name__") for name in code.co_names if issubclass(type(space.get(name)), ModuleType)]
        for package in packages:
            packages += (found := [f"{package}.{name}" for name in code.co_names if f"{package}.{name}" in self.by_name])
            dotted += found
        return [self.by_name[name] for name in dotted]

    def follow_threads(self, account: Account) -> list[CodeType]:
        """Returns what other threads are in the middle of. Such a thread may keep, for later tests, whatever is done while it lives."""
        running = [(thread, frame.f_code) for thread, frame in other_frames() if address(frame.f_code) in self.sites]
        earlier, self.threads = self.threads, {}
        for thread, _ in running:
            self.threads[thread] = earlier.get(thread) or self.threads.get(thread) or self.account()
        for shared in (*earlier.values(), *self.threads.values()):
            self.link(shared, account)
            self.link(account, shared)
        return [code for _, code in running]

    def open(self, account: Account) -> None:
        """Charges an account until `close`. Only the first thread switches accounts: the others work for whoever it does."""
        if threading.get_ident() != self.thread:
            self.link(self.stack[-1], account)
            return
        self.flush_calls()
        self.stack.append(account)

    def close(self, account: Account) -> None:
        if threading.get_ident() == self.thread and account in self.stack[1:]:
            self.flush_calls()
            del self.stack[len(self.stack) - 1 - self.stack[::-1].index(account)]

    def write(self, **record: object) -> None:
        """Writes a record after all that has been charged, so that a crash loses nothing of it."""
        if self.new_sites:
            record["sites"], self.new_sites = self.new_sites, []
        accounts = []
        while self.changed:
            _, account = self.changed.popitem()
            pending, account.pending = account.pending, {}
            accounts.append({"number": account.number, **pending})
        for key, items in self.notes.items():
            if items:
                record[key], self.notes[key] = items, []
        self.send({"accounts": accounts, **record})

    def send(self, record: dict[str, object]) -> None:
        data = (ENCODE(record) + "\n").encode()
        while data and self.getpid() == self.process:
            data = data[self.os_write(self.out, data) :]

    def start(self, installed: list[str]) -> None:
        """Begins to record. installed are the folders of installed packages."""
        self.installed = tuple(os.path.join(folder, "") for folder in installed)
        for module in list(sys.modules.values()):
            if name := self.source(file_of(module)):  # it is too late to watch its functions
                self.charge("reflected", name)
                self.charge("verbatim", name)
            else:
                self.note_beyond("looked", file_of(module))
        self.note_beyond("looked", sys.executable)
        self.note_path()
        self.watch_imports()
        self.watch_stats()
        self.watch_variables()
        self.calls.start()

        # A bound method would take twice as long to pass over the many other events.
        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in EVENTS and threading.get_ident() not in self.busy:
                self.audit(event, args, sys._getframe().f_back or sys._getframe())  # no frame calls for a script to be read and run

        sys.addaudithook(hook)

    def note_path(self) -> None:
        if sys.path != self.path:
            self.notes["path"] += [folder for folder in sys.path if isinstance(folder, str) and folder not in self.path]
            self.path = list(sys.path)

    def note_beyond(self, key: str, path: str | None) -> None:
        """Notes a path that is not the project's, unless the tracer sees it."""
        if self.untraced and path and (key, path := os.path.abspath(path)) not in self.beyond:
            self.beyond.add((key, path))
            self.notes[key].append(path)

    def note_reading(self, frame: FrameType | None) -> None:
        while frame is not None:
            if address(code := frame.f_code) in self.sites:
                self.reading.update((code.co_name, code.co_name + "()"), code.co_names)
            frame = frame.f_back

    def charge_read(self, key: str, value: object, who: int, frame: FrameType | None) -> None:
        """Charges what some code read or imported. An installed package may remember that, so it counts for whoever enters that code later."""
        self.charge(key, value)
        if who != INSTALLED or frame is None or self.stack[-1] is self.session:
            return
        codes = [] if address(frame.f_code) in self.remembered else list(functions_in(frame.f_globals))
        while frame is not None and who in (INSTALLED, STANDARD, IMPORTLIB):
            if who == INSTALLED:
                codes.append(frame.f_code)
            frame = frame.f_back
            who = self.owner(frame.f_code.co_filename)[0] if frame is not None else RUNNER
            if frame is not None and frame.f_code.co_filename.startswith(STDLIB + "unittest"):
                break
        for code in codes:
            if address(code) not in self.remembered:
                self.remembered[address(code)] = self.account()
                self.calls.watch(code)
            self.charge(key, value, self.remembered[address(code)])

    def imported(self, dotted: str, frame: FrameType | None, *, computed: bool) -> None:
        """Links to a module and to the packages around it."""
        who, frame = self.caller(frame, (STANDARD, IMPORTLIB))
        if (computed or who != PROJECT) and dotted in self.by_name:
            file, module = self.by_name[dotted], sys.modules.get(dotted)
            if who == INSTALLED and file.endswith("__init__.py") and type(module) in (ModuleType, self.package_type):
                module.__class__ = self.package_type
            else:
                self.charge_read("entries" if who == RUNNER else "reflected", file, who, frame)
        while dotted:
            if dotted in self.by_name:
                self.charge_read("links", self.modules[self.by_name[dotted]].number, who, frame)
            dotted = dotted.rpartition(".")[0]

    def make_package_type(self) -> type[ModuleType]:
        """Returns a class for packages that shows which names are read. A framework imports many packages, and reads little of each."""

        def get(package: ModuleType, name: str) -> object:
            frame = sys._getframe(1)
            who = self.caller(frame)[0]
            if who in (PROJECT, INSTALLED) and not frame.f_code.co_filename.startswith(PLUGIN) and (file := self.source(file_of(package))):
                account = None if who == PROJECT else self.session  # a framework may keep what it read
                self.charge("entries" if name != "__dict__" else "reflected", file, account)
                self.charge("names", name, account)
            return ModuleType.__getattribute__(package, name)

        return type("module", (ModuleType,), {"__getattribute__": get, "__slots__": (), "__module__": "builtins"})

    def watch_imports(self) -> None:
        bootstrap: Any = sys.modules["_frozen_importlib"]
        load, find, by_name, statement = bootstrap._load_unlocked, bootstrap._find_spec, bootstrap._gcd_import, builtins.__import__
        tops: set[str] = set()
        # These are in the middle of their import: modules of the project, and other packages, each with the modules that it has loaded so far.
        unfinished: list[str] = []
        packages: dict[str, list[str]] = {}

        def load_unlocked(spec: ModuleSpec) -> object:
            name = self.source(spec.origin) if spec.has_location else None
            if name is None:
                self.note_beyond("looked", spec.origin if spec.has_location else None)
                count, is_first = len(sys.modules), not self.in_library and self.test is None and (spec.origin or "").startswith(self.installed)
                if is_first:
                    self.in_library = True
                    self.library(True)
                package = spec.name.partition(".")[0]
                is_outermost = package not in packages
                packages.setdefault(package, [])
                try:
                    return load(spec)
                finally:
                    self.stand_ins.accept_latest(len(sys.modules) - count)
                    if is_first:
                        self.in_library = False
                        self.library(False)
                    if not is_outermost and (members := packages.get(package)) is not None:  # another thread's import of it may have ended
                        members.append(spec.name)
                    else:
                        for member in (*packages.pop(package, ()), spec.name):
                            self.installed_loaded(member)
            self.loading(unfinished)
            account = self.modules[name] = self.account()
            self.by_name[spec.name], self.names[name] = name, spec.name
            self.submodules.update(spec.name.split(".")[1:])
            tops.add(spec.name.partition(".")[0])
            self.link(account)
            self.charge("module", name, account)
            self.link(self.modules.get(self.by_name.get(spec.name.rpartition(".")[0], "")), account)
            self.open(account)
            unfinished.append(name)
            module = None
            try:
                module = load(spec)
            except BaseException:
                self.charge("verbatim", name, account)
                raise
            finally:
                unfinished.remove(name)
                self.close(account)
                self.loaded(name, module)  # an import that fails may have changed something too
            return module

        def find_spec(name: str, path: Iterable[object] | None, target: object = None) -> object:
            if path is None:
                self.notes["sought"].append(name)
                self.note_path()
            elif name.partition(".")[0] in tops:
                folders = [self.relative(folder) for folder in path if isinstance(folder, str)]
                self.notes["sought"] += [f"{folder or '.'}/{name.rpartition('.')[2]}" for folder in folders if folder is not None]
            return find(name, path, target)

        def gcd_import(name: str, package: str | None = None, level: int = 0) -> object:
            module = by_name(name, package, level)
            dotted = bootstrap._resolve_name(name, package, level) if level else name
            if dotted.partition(".")[0] in tops:
                used = names_used_by(sys._getframe(1).f_back)
                self.imported(dotted, sys._getframe(1), computed=used is None)
                for word in used or ():
                    self.charge("names", word)
            return module

        def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
            module = statement(name, globals, locals, fromlist, level)
            dotted = str(getattr(module, "__name__", name)) if level else name
            if dotted.partition(".")[0] in tops:
                # A statement passes its globals, and never a list.
                frame, computed = sys._getframe().f_back, not globals or type(fromlist) is list
                self.imported(dotted, frame, computed=computed)
                if fromlist and "__path__" in getattr(module, "__dict__", ()):
                    for member in vars(module).get("__all__", ()) if "*" in fromlist else fromlist:
                        if f"{dotted}.{member}" in self.by_name:
                            self.imported(f"{dotted}.{member}", frame, computed=computed)
            return module

        bootstrap._load_unlocked, bootstrap._find_spec, bootstrap._gcd_import = load_unlocked, find_spec, gcd_import
        builtins.__import__ = import_

    def watch_stats(self) -> None:
        """Sees `os.stat` and the like, which have no audit event."""

        def watched(real: Callable[..., object], /, *args: object, **options: object) -> object:
            if threading.get_ident() not in self.busy and options.get("dir_fd") is None:
                self.touched("stat", args[0] if args else options.get("path"), sys._getframe(1))
            return real(*args, **options)

        # On Windows, these do not call os.stat.
        native = [(os.path, name) for name in ("exists", "lexists", "isfile", "isdir") if type(getattr(os.path, name)) is not FunctionType]
        for holder, name in ((os, "stat"), (os, "lstat"), (os, "access"), *native):
            real = getattr(holder, name)
            # Like the builtin, a partial does not become a method in a class.
            wrapper = functools.update_wrapper(functools.partial(watched, real), real)
            setattr(holder, name, wrapper)
            if accessor := getattr(sys.modules.get("pathlib"), "_NormalAccessor", None):  # before Python 3.11 it keeps the real ones
                setattr(accessor, name, wrapper)
            for support in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
                if real in support:
                    support.add(wrapper)

    def watch_variables(self) -> None:
        """A library may keep what it read, so its variables count for all tests."""
        environ: Any = type(os.environ)
        real_get, real_iter = environ.__getitem__, environ.__iter__

        def get(mapping: object, key: Any) -> object:
            frame = sys._getframe(1)
            if isinstance(key, (str, bytes)) and frame.f_code.co_name != "__iter__":
                if self.caller(frame)[0] == PROJECT:
                    if ("variables", os.fsdecode(key)) not in self.stack[-1].known:
                        self.note_reading(frame)
                    self.charge("variables", os.fsdecode(key))
                else:
                    self.charge("settings", os.fsdecode(key), self.session)
            return real_get(mapping, key)

        def iterate(mapping: object) -> object:
            frame = sys._getframe(1)
            if self.caller(frame)[0] in (PROJECT, INSTALLED):
                self.charge("traits", "environment")
            return real_iter(mapping)

        environ.__getitem__, environ.__iter__ = get, iterate

    def audit(self, event: str, args: tuple[Any, ...], caller: FrameType) -> None:
        if self.files and event in FILE_EVENTS and (event != "open" or args[2] & (os.O_WRONLY | os.O_RDWR)):
            with contextlib.suppress(Exception):  # the call itself reports a bad path
                self.files[-1].note(event, args, by_runner=self.caller(caller)[0] not in (PROJECT, INSTALLED))
        if event == "open":
            self.touched("write" if args[2] & os.O_WRONLY else "read", args[0], caller)
        elif event in MAKES_CODE:
            if event == "object.__setattr__" and type(args[0]) is FunctionType and address(args[0].__code__) in self.sites:
                # A wrapper may compile itself on its first call.
                if args[1] != "__code__" or "__wrapped__" not in vars(args[0]) or caller.f_code.co_filename != args[0].__code__.co_filename:
                    self.altering(args[0])
            if type(args[-1]) is CodeType:
                self.made(args[-1], caller)
        elif event in LISTS:
            self.touched("list", "." if args[0] is None else args[0], caller)
        elif event in NAMES_ANEW:
            self.touched("stat", args[0], caller)
        elif event in SPAWNS:
            if not self.untraced or not self.spawns_nothing_unseen(caller):
                self.charge("traits", "spawns")
        elif event in UNOBSERVED and (event != "sys.setprofile" or self.calls.displaced(caller)):
            self.charge("traits", "unobserved")

    def spawns_nothing_unseen(self, frame: FrameType | None) -> bool:
        """Says whether a process is started to describe the machine, or is a worker of xdist, which has this plugin too."""
        while frame is not None and self.owner(frame.f_code.co_filename)[0] == STANDARD:
            if frame.f_code.co_filename in ASK_THE_SYSTEM:
                return True
            frame = frame.f_back
        return frame is not None and str(frame.f_globals.get("__name__")).startswith("execnet.")

    def made(self, code: CodeType, caller: FrameType) -> None:
        """Takes in code that is about to run, or to become that of a function."""
        file = self.source(code.co_filename)
        if file is None:
            if code.co_filename == PROCESSES:
                self.watch_processes(code)
            elif code.co_filename.startswith("<doctest") or self.source(caller.f_code.co_filename):
                for name in names_in(code):
                    self.charge("names", name)
            return
        self.register(code, file)
        self.ran.append(code)
        if code.co_name == "<module>":
            self.running(code)
        if code.co_name == "<module>" and not SEES_LINES.union({"co_firstlineno"}).isdisjoint(code.co_names):
            self.charge("traits", "importers")
        if code.co_name == "<module>" and self.stack[-1] is not self.modules.get(file):  # it is loaded without an import, or again
            who, frame = self.caller(caller, (STANDARD, IMPORTLIB))
            self.charge_read("entries" if who == RUNNER else "reflected", file, who, frame)
            if file not in self.modules:
                self.modules[file] = self.stack[-1]
                self.charge("module", file)

    def watch_processes(self, module: CodeType) -> None:
        """Sees multiprocessing start a process, which need not raise an audit event."""
        starter = self.account()
        self.charge("traits", "spawns", starter)
        for body in module.co_consts:
            for method in getattr(body, "co_consts", ()):
                if getattr(method, "co_name", "") == "start":
                    self.remembered[address(method)] = starter
                    self.calls.watch(method)

    def touched(self, how: str, path: object, frame: FrameType | None) -> None:
        """Charges a path, unless it is only importlib or pytest looking for code."""
        try:
            text = os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else None
            name = None if text is None or text.startswith(self.installed) else self.relative(text)
            if name is None and self.untraced and how != "write" and self.caller(frame)[0] in (PROJECT, INSTALLED):
                self.note_beyond("lists" if how == "list" else "looked", text)
        except Exception:  # the call itself reports a bad path, and a test may have replaced what resolves it
            return
        if name is None:
            return
        if how == "read":
            self.notes["opened"].append(name)
        who, frame = self.caller(frame)
        if who in (PROJECT, INSTALLED) or how == "read" and who == RUNNER and not name.endswith((".py", ".pyc")):
            key = "lists" if how == "list" else "files"
            if how == "read" or (key, name) not in self.stack[-1].known:
                self.note_reading(frame)
            self.charge_read(key, name, who, frame)
        elif name not in self.searched:
            self.searched.add(name)
            self.notes["searched"].append(name)


ENCODE = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def names_used_by(importer: FrameType | None) -> list[str] | None:
    """Returns all the names that a caller of `import_module` will look up, if they are known."""
    if importer is None or importer.f_back is None:
        return None
    if str(importer.f_globals.get("__name__")).startswith("importlib.resources"):  # it only wants the package's folder
        return []
    if importer.f_code.co_name == "resolve_name" and importer.f_back.f_globals.get("__name__") == "unittest.mock":
        patch = attributes_of(importer.f_back.f_locals.get("self")) or {}
        if all(patch.get(option) is None for option in ("spec", "spec_set", "autospec")):
            return f"{importer.f_locals.get('name')}.{patch.get('attribute')}".replace(":", ".").split(".")
    return None


def names_in(code: CodeType) -> Iterator[str]:
    for name in code.co_names:
        yield from name.split(".")
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from names_in(constant)
        elif type(constant) is str and constant.isidentifier():
            yield constant


def functions_in(namespace: dict[str, Any]) -> Iterator[CodeType]:
    """Yields the code of the functions and methods that a module defines."""
    for value in list(namespace.values()):
        for member in list(vars(value).values()) if issubclass(type(value), type) else (value,):
            if type(member) is FunctionType and member.__globals__ is namespace:
                yield member.__code__


def attributes_of(value: object) -> dict[str, Any] | None:
    try:
        space = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return None
    return space if type(space) is dict else None


def file_of(module: object) -> str | None:
    """Returns a module's file without making a lazy module load."""
    file = (attributes_of(module) or {}).get("__file__")
    return file if isinstance(file, str) else None
