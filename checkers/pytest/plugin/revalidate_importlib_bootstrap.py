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
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, ModuleType
from typing import Any

from revalidate_calls import Calls, other_frames

__tracebackhide__ = True

STDLIB = os.path.dirname(os.__file__) + os.sep
SPAWNS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"})
# After these, functions may run unseen.
UNOBSERVED = frozenset({"os.fork", "os.forkpty", "sys.setprofile"})
LISTS = frozenset({"os.listdir", "os.scandir"})
EVENTS = SPAWNS | UNOBSERVED | LISTS | {"open"}
RUNNERS = tuple(
    os.sep + os.path.normpath(folder) for folder in ("_pytest", "_pytest/assertion", "_pytest/config", "_pytest/_code", "_pytest/_py", "pluggy", "coverage")
)
LINE_NUMBERS = frozenset({"f_lineno", "tb_lineno", "co_firstlineno"})
# Unlike `id`, this raises no audit event.
address = object.__hash__


class Account:
    """The work of one test, collector, fixture or import. `pending` holds what is yet to be written."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.known: set[tuple[str, object]] = set()
        self.pending: list[tuple[str, object]] = []
        self.executed: list[Function] = []
        self.began_among_threads = len(sys._current_frames()) > 1


class Function:
    """Code of the project. Records give its number in place of its file and line."""

    def __init__(self, code: CodeType, file: str, number: int) -> None:
        self.code, self.file, self.number = code, file, number
        self.declares = code.co_name in ("<module>", "__annotate__") or code.co_name.startswith("<generic")
        self.reads_lines = not LINE_NUMBERS.isdisjoint(code.co_names)
        self.reads_modules = "sys" in code.co_names and "modules" in code.co_names
        self.reads_globals = "globals" in code.co_names
        # names lead to what it can change: also its own or its class's, and those that it may give to getattr.
        own = getattr(code, "co_qualname", code.co_name).partition(".")[0]
        self.names = {own, *code.co_names, *(text for text in code.co_consts if isinstance(text, str) and text.isidentifier())}


class Recorder:
    """The accounts of this process, and the file to which they are written."""

    def __init__(self, root: str, folder: str) -> None:
        self.root = os.path.join(os.path.realpath(root), "")
        self.process = os.getpid()
        self.thread = threading.get_ident()
        self.out = os.open(os.path.join(folder, f"{self.process}.jsonl"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.os_write = os.write  # tests replace it
        self.count = 0
        self.session = self.account()
        # background links to the accounts that were charged for the work of a thread which another account may have started.
        self.background = self.account()
        self.stack = [self.session]
        self.test: Account | None = None
        self.changed: dict[int, Account] = {}
        self.modules: dict[str, Account] = {}
        self.namespaces: dict[str, dict[str, Any]] = {}
        # by_name has the namespaces by the names that an import statement can give.
        self.by_name: dict[str, list[dict[str, Any]]] = {}
        self.paths: dict[str, str | None] = {}
        self.sources: dict[str, str | None] = {}
        # Code objects compare by content, so they go by id. Each is kept alive, and its id with it.
        self.functions: dict[int, Function] = {}
        self.sites: list[tuple[str, int]] = []
        self.opened: list[str] = []
        self.import_names = {name.partition(".")[0] for name in sys.modules}
        self.reported_names: set[str] = set()
        self.busy: set[int] = set()
        self.calls = Calls()

    def account(self) -> Account:
        self.count += 1
        return Account(self.count - 1)

    def charge(self, key: str, value: object, account: Account | None = None) -> None:
        account = account or self.stack[-1]
        if (key, value) not in account.known:
            account.known.add((key, value))
            account.pending.append((key, value))
            self.changed[account.number] = account

    def link(self, other: Account | None, account: Account | None = None) -> None:
        if other is not None:
            self.charge("links", other.number, account)

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        """Keeps what this thread does meanwhile off the accounts."""
        thread = threading.get_ident()
        nested = thread in self.busy
        self.busy.add(thread)
        try:
            yield
        finally:
            if not nested:
                self.busy.discard(thread)

    def relative(self, path: str) -> str | None:
        """Returns the workspace's name for a path, if it has one."""
        if path not in self.paths:
            with self.unwatched():
                physical = os.path.realpath(path)
            inside = os.path.join(physical, "").startswith(self.root)
            name = physical[len(self.root) :].replace(os.sep, "/") if inside else None
            if not os.path.isabs(path):
                return name
            self.paths[path] = name
        return self.paths[path]

    def source(self, filename: str) -> str | None:
        """Is `relative` for the project's own code, which installed packages are not."""
        if filename not in self.sources:
            name = None if filename.startswith("<") or "\0" in filename else self.relative(filename)
            self.sources[filename] = None if name is None or "-packages/" in name or filename.startswith(STDLIB) else name
        return self.sources[filename]

    def flush_calls(self) -> None:
        """Charges the functions that were entered since the last call."""
        account, files, launched = self.stack[-1], set(), False
        with self.unwatched(), self.calls.paused():
            here, elsewhere = self.calls.take()
            if account.began_among_threads and any(self.source(code.co_filename) for code in elsewhere):
                self.link(account, self.background)
            for code in (*here, *elsewhere, *(frame.f_code for frame in other_frames())):
                file = self.source(code.co_filename)
                if file is not None:
                    files.add(file)
                    self.entered(self.functions.get(address(code)) or self.register(code, file), account)
                elif code.co_name == "_launch" and "multiprocessing" in code.co_filename:
                    launched = True
                    self.charge("traits", "spawns")
            for file in files:
                self.link(self.modules.setdefault(file, account))
            if files or launched:
                self.calls.renew()

    def register(self, code: CodeType, file: str) -> Function:
        function = self.functions[address(code)] = Function(code, file, len(self.functions))
        self.sites.append((file, 0 if function.declares else code.co_firstlineno))
        return function

    def entered(self, function: Function, account: Account) -> None:
        self.charge("entered", function.number, account)
        if not function.declares:
            account.executed.append(function)
        if function.reads_lines:
            # A test meets only frames of functions that ran for it. An import also has its importers above it.
            self.charge("traits", "lines" if account is self.test and "co_firstlineno" not in function.code.co_names else "unobserved")
        if function.reads_modules:
            for constant in function.code.co_consts:
                if isinstance(constant, str):
                    self.imported(constant)

    @contextlib.contextmanager
    def open(self, account: Account) -> Iterator[None]:
        """Charges an account meanwhile. Only the first thread switches accounts: the others work for whoever it does."""
        if threading.get_ident() != self.thread:
            self.link(self.stack[-1], account)
            yield
            return
        self.flush_calls()
        self.stack.append(account)
        try:
            yield
        finally:
            self.flush_calls()
            self.stack.remove(account)

    def write(self, **record: object) -> None:
        """Writes a record after all that has been charged, so that a crash loses nothing of it."""
        sites, self.sites = self.sites, []
        records: list[dict[str, Any]] = [{"sites": sites}] if sites else []
        while self.changed:
            _, account = self.changed.popitem()
            entry: dict[str, Any] = {"account": account.number}
            while account.pending:
                key, value = account.pending.pop()
                entry.setdefault(key, []).append(value)
            records.append(entry)
        opened, self.opened = self.opened, []
        import_names = self.import_names - self.reported_names
        self.reported_names |= import_names
        records.append({"opened": opened, "import_names": list(import_names), **record})
        data = "".join(ENCODE(r) + "\n" for r in records).encode()
        while data and os.getpid() == self.process:
            data = data[self.os_write(self.out, data) :]

    def start(self) -> None:
        for module in list(sys.modules.values()):
            name = self.source(file_of(module) or "<none>")
            if name is not None:
                self.charge("files", name)
        self.watch_imports()
        self.watch_stats()
        self.watch_variables()
        with self.unwatched():
            self.calls.start()

        # A bound method would take twice as long to pass over the many other events.
        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in EVENTS and threading.get_ident() not in self.busy:
                self.audit(event, args, sys._getframe(1))

        sys.addaudithook(hook)

    def imported(self, dotted: str) -> None:
        """Links to a module and to the packages around it."""
        while dotted:
            self.link(self.modules.get(self.source(file_of(sys.modules.get(dotted)) or "<none>") or ""))
            dotted = dotted.rpartition(".")[0]

    def watch_imports(self) -> None:
        bootstrap: Any = sys.modules["_frozen_importlib"]
        load, find, by_name, statement = bootstrap._load_unlocked, bootstrap._find_spec, bootstrap._gcd_import, builtins.__import__

        def load_unlocked(spec: ModuleSpec) -> object:
            name = self.source(spec.origin or "<none>") if spec.has_location else None
            if name is None:
                return load(spec)
            account = self.modules[name] = self.account()
            self.link(account)
            with self.open(account):
                self.imported(spec.name.rpartition(".")[0])
                if not name.endswith(".py"):
                    self.charge("files", name)
                try:
                    module = load(spec)
                except BaseException:
                    self.charge("files", name)
                    raise
            self.namespaces[name] = getattr(module, "__dict__", {})
            for alias in {spec.name, spec.name.rpartition(".")[2]}:
                self.by_name.setdefault(alias, []).append(self.namespaces[name])
            return module

        def find_spec(name: str, *args: Any, **kwargs: Any) -> object:
            self.import_names.add(name.rpartition(".")[2])
            return find(name, *args, **kwargs)

        def gcd_import(name: str, package: str | None = None, level: int = 0) -> object:
            module = by_name(name, package, level)
            self.imported(bootstrap._resolve_name(name, package, level) if level else name)
            return module

        def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
            module = statement(name, globals, locals, fromlist, level)
            dotted = str(getattr(module, "__name__", name)) if level else name
            self.imported(dotted)
            if fromlist and "__path__" in getattr(module, "__dict__", ()):
                for member in vars(module).get("__all__", ()) if "*" in fromlist else fromlist:
                    self.imported(f"{dotted}.{member}")
            return module

        bootstrap._load_unlocked, bootstrap._find_spec, bootstrap._gcd_import = load_unlocked, find_spec, gcd_import
        builtins.__import__ = import_

    def watch_stats(self) -> None:
        """Sees `os.stat`, which has no audit event."""

        def watched(real: Callable[..., object], path: object, **options: object) -> object:
            if threading.get_ident() not in self.busy:
                self.touched("stat", path, sys._getframe(1))
            return real(path, **options)

        for name in ("stat", "lstat"):
            real = getattr(os, name)
            # Like the builtin, a partial does not become a method in a class.
            wrapper = functools.update_wrapper(functools.partial(watched, real), real)
            setattr(os, name, wrapper)
            for support in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                if real in support:
                    support.add(wrapper)

    def watch_variables(self) -> None:
        environ: Any = type(os.environ)
        real = environ.__getitem__

        def get(mapping: object, key: object) -> object:
            frame: FrameType | None = sys._getframe(1)
            while frame is not None and frame.f_code.co_name in ("get", "getenv", "__contains__") and is_stdlib(frame):
                frame = frame.f_back
            if isinstance(key, str) and frame is not None and self.source(frame.f_code.co_filename) is not None:
                self.charge("variables", key)
            return real(mapping, key)

        environ.__getitem__ = get

    def audit(self, event: str, args: tuple[Any, ...], caller: FrameType) -> None:
        if event in SPAWNS:
            self.charge("traits", "spawns")
        elif event in UNOBSERVED:
            if event != "sys.setprofile" or self.calls.displaced(caller):
                self.charge("traits", "unobserved")
        elif event in LISTS:
            self.touched("list", "." if args[0] is None else args[0], caller)
        else:
            self.touched("write" if args[2] & os.O_WRONLY else "read", args[0], caller)

    def touched(self, how: str, path: object, frame: FrameType | None) -> None:
        """Charges a path, unless it is only importlib or pytest looking for code."""
        try:
            name = self.relative(os.fsdecode(path)) if isinstance(path, (str, bytes, os.PathLike)) else None
        except Exception:  # the call itself reports a bad path, and a test may have replaced what resolves it
            return
        if name is None or "__pycache__" in name:
            return
        if how == "read":
            self.opened.append(name)
        while frame is not None and is_stdlib(frame) and "_bootstrap" not in frame.f_code.co_filename:
            frame = frame.f_back
        caller = frame.f_code.co_filename if frame is not None else ""
        by_runner = "_bootstrap" in caller or os.path.dirname(caller).endswith(RUNNERS)
        if not by_runner or how == "read" and not name.endswith(".py"):
            self.charge("lists" if how == "list" else "files", name)


ENCODE = json.JSONEncoder().encode


def is_stdlib(frame: FrameType) -> bool:
    filename = frame.f_code.co_filename
    return filename.startswith(("<frozen", STDLIB)) and "-packages" not in filename


def file_of(module: object) -> str | None:
    """Returns a module's file without making a lazy module load."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None
