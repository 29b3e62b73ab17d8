"""Finds what one test leaves in memory for another.

Behind a cache or a lazy singleton, only the first test executes the work. So after each test, the
objects that its functions name are compared with how they last looked. A test that changed one
becomes its author, and a later test that can reach it rests on all that the author did.
"""

from __future__ import annotations

import functools
import gc
import io
import os
import sys
import time
import weakref
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, Optional

import pytest
from revalidate_calls import other_frames
from revalidate_importlib_bootstrap import Account, Ledger, address, file_of

# A walk looks this far below a name, and at this many parts of one object.
DEPTH, BREADTH = 7, 200
# Walks end for good once one meets this many authors, and all have taken these seconds more than the tests.
# Tests then rest on much as it is, and telling them apart costs more than running them.
CROWD, PATIENCE = 50, 1.0
INERT = frozenset({str, bytes, int, float, complex, bool, type(None), range, CodeType, BuiltinFunctionType})
CONTAINERS = (dict, list, set, tuple, frozenset, deque)
# Their objects change with every test, and keep nothing that it computed.
BOOKKEEPERS = frozenset({"_pytest", "pytest", "pluggy", "logging", "typing", "abc", "_abc", "io", "_io", "os", "re", "pathlib", "coverage"})
STREAM = io.IOBase.__base__ or io.IOBase
CACHE = type(functools.lru_cache(len))
Parts = tuple[Optional[Sequence[object]], int]


class Memory:
    """Objects are known by id alone, so that none is kept alive. An id that is used again only charges too much."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.looks: dict[object, int] = {}
        self.authors: dict[object, Account] = {}
        # classes has, for each look of a class, the names of the members that can hold anything.
        self.classes: dict[int, list[str]] = {}
        # met has the authors that this review has found.
        self.met: set[Account] = set()
        self.clock = functools.partial(time.perf_counter)  # tests replace it wherever they find it
        self.reviewed_at = self.clock()
        # excess is how much longer the reviews have taken than all between them.
        self.excess = 0.0
        # Once walks have ended, last has the accounts through which the next enjoys all before it.
        self.last: set[Account] | None = None
        self.config: pytest.Config | None = None
        # This is the table behind os.environ, which is far quicker to compare.
        self.environment: dict[Any, Any] = vars(os.environ).get("_data", {})
        self.variables = dict(self.environment)

    def survey(self, config: pytest.Config, parameters: Iterable[object]) -> None:
        """Notes how everything looks before the first test."""
        self.config, self.variables = config, dict(self.environment)
        with self.ledger.unwatched(), self.ledger.calls.paused():
            slots = [(space, name) for space in (vars(config), *self.ledger.namespaces.values()) for name in list(space)]
            self.walk(None, slots, list(parameters))
        self.reviewed_at = self.clock()

    def review(self, account: Account, objects: Iterable[object]) -> None:
        """Links an account to the authors of what it can reach, and makes it the author of what it changed."""
        began = self.clock()
        self.met.clear()
        names: dict[str, set[str]] = defaultdict(set)
        for function in account.executed:
            names[function.file] |= function.names
            if function.reads_globals:
                names[function.file].update(self.ledger.namespaces.get(function.file, ()))
        account.executed.clear()
        with self.ledger.unwatched(), self.ledger.calls.paused():
            slots: list[tuple[dict[str, Any], str]] = []
            for file, used in names.items():
                spaces, seen = [self.namespace(file), vars(self.config) if self.config else {}], set()
                for space in spaces:
                    for name in used.intersection(space):
                        slots.append((space, name))
                        value = space.get(name)
                        if type(value) is ModuleType and address(value) not in seen and (home := self.ledger.source(file_of(value) or "<none>")):
                            # It may reach a submodule that only another test imports.
                            self.ledger.link(self.ledger.modules.get(home), account)
                            seen.add(address(value))
                            spaces.append(vars(value))
                # A function may import a module itself, and then has it in no global.
                for name in used:
                    for module in self.ledger.by_name.get(name, ()):
                        slots += [(module, member) for member in used.intersection(module)]
            if self.last is not None:
                for earlier in self.last:
                    self.ledger.charge("enjoys", earlier.number, account)
                self.last = {account}
                return
            self.walk(account, slots, [*objects, *self.locals_of_threads(account)])
        between, self.reviewed_at = began - self.reviewed_at, self.clock()
        self.excess += self.reviewed_at - began - between
        if len(self.met) > CROWD and self.excess > PATIENCE:
            self.last = {*self.authors.values(), self.ledger.strays, account}

    def review_variables(self, account: Account) -> None:
        """Does the same for the environment's variables, once a test's teardown has undone what it will."""
        for key, name in list(account.known):
            if key == "variables" and (author := self.authors.get(name)) is not None:
                self.ledger.charge("enjoys", author.number, account)
        if self.environment != self.variables:
            before, self.variables = self.variables, dict(self.environment)
            for changed, _ in before.items() ^ self.variables.items():
                self.authors[os.fsdecode(changed)] = account

    def locals_of_threads(self, account: Account) -> Iterator[object]:
        """Yields the variables of the project's calls that go on in other threads, each of which any test may reach."""
        for frame in other_frames():
            if self.ledger.source(frame.f_code.co_filename) is not None:
                values = list(frame.f_locals.values())
                self.compare(account, address(frame), hash((*map(address, values),)), news=True)
                yield from values

    def namespace(self, file: str) -> dict[str, Any]:
        if file not in self.ledger.namespaces:  # pytest loaded it without importlib's help
            found = [m for m in list(sys.modules.values()) if self.ledger.source(file_of(m) or "<none>") == file]
            self.ledger.namespaces[file] = vars(found[0]) if found else {}
        return self.ledger.namespaces[file]

    def compare(self, account: Account | None, key: object, look: int, *, news: bool) -> bool:
        """Returns whether something has changed. What was never seen has, if its holder is news."""
        if account is None:
            self.looks[key] = look
            return False
        author = self.authors.get(key)
        if author is not None and author is not account and author not in self.met:
            self.met.add(author)
            self.ledger.charge("enjoys", author.number, account)
        changed = self.looks[key] != look if key in self.looks else news
        self.looks[key] = look
        if changed:
            self.authors[key] = account
            # The change may be an earlier one by a thread, which no name of the test then running led to.
            self.ledger.charge("enjoys", self.ledger.strays.number, account)
        return changed

    def walk(self, account: Account | None, slots: list[tuple[dict[str, Any], str]], objects: list[object]) -> None:
        # Nearly all is as it was and has no author, which is told here without a call.
        looks, authors = self.looks, self.authors
        level, news = objects, set()
        for space, name in slots:
            value = space.get(name)
            if name[:2] != "__" or name[-2:] != "__":
                level.append(value)
                slot, look = (address(space), name), address(value)
                is_known = looks.get(slot) == look and slot not in authors
                if not is_known and self.compare(account, slot, look, news=type(value) not in (FunctionType, ModuleType, type)):
                    news.add(look)
        seen = set()
        for _ in range(DEPTH):
            below: list[object] = []
            for value in level:
                if type(value) in INERT or (key := address(value)) in seen:
                    continue
                seen.add(key)
                parts, size = READERS.get(type(value), Memory.parts)(self, value)
                if parts is not None:
                    look = hash((size, *map(address, parts)))
                    if (looks.get(key) != look or key in authors) and self.compare(account, key, look, news=key in news):
                        news.update(map(address, parts))
                    below += parts
            level = below

    # Each of these returns what an object holds, if that can matter, and a number that changes with it.
    # None runs code of the project.

    def function_parts(self, value: FunctionType) -> Parts:
        attributes = value.__dict__
        if self.ledger.source(value.__code__.co_filename) is None and "__wrapped__" not in attributes:
            return None, 0
        keywords = value.__kwdefaults__
        return [*(value.__closure__ or ()), *(value.__defaults__ or ()), *(keywords.values() if keywords else ()), *attributes.values()], 0

    def class_parts(self, value: type) -> Parts:
        members = type.__getattribute__(value, "__dict__")
        module = members.get("__module__")
        if not isinstance(module, str) or self.ledger.source(file_of(sys.modules.get(module)) or "<none>") is None:
            return None, 0
        look = hash((*map(address, members.values()),))
        if look not in self.classes:
            # Python adds dunders of its own to a class that is copied or inspected.
            self.classes[look] = [name for name, m in list(members.items()) if (name[:2] != "__" or callable(m)) and not is_plain_method(m)]
        return [*map(members.get, self.classes[look]), *type.__getattribute__(value, "__bases__"), type(value)], 0

    def sequence_parts(self, value: Sequence[object]) -> Parts:
        return (value[:], 0) if len(value) <= BREADTH else self.parts(value)

    def cell_parts(self, value: CellType) -> Parts:
        return gc.get_referents(value), 0

    def buffer_parts(self, value: bytearray | array[Any]) -> Parts:
        return [], hash((len(value), bytes(value[: 50 * BREADTH])))

    def stream_parts(self, value: io.StringIO | io.BytesIO) -> Parts:
        return [], 0 if value.closed else hash(value.getvalue())

    def key_parts(self, value: pytest.StashKey[object]) -> Parts:
        return [self.config.stash.get(value, None) if self.config else None], 0

    def variable_parts(self, value: ContextVar[object]) -> Parts:
        return [value.get(None)], 0

    def parts(self, value: Any) -> Parts:
        kind = type(value)
        if issubclass(kind, type):
            return self.class_parts(value)
        if issubclass(kind, (ModuleType, STREAM, weakref.ref)) or str(kind.__module__).partition(".")[0] in BOOKKEEPERS:
            return None, 0
        size = value.cache_info().misses if kind is CACHE else 0
        if issubclass(kind, CONTAINERS):
            size = next(container for container in CONTAINERS if issubclass(kind, container)).__len__(value)
            if size > 50 * BREADTH:
                return [], size
        if kind.__dictoffset__:
            try:
                object.__getattribute__(value, "__dict__")  # which Python makes only when it is asked for
            except AttributeError:
                pass
        held = gc.get_referents(value)
        return held[:BREADTH], hash((size, *map(address, held[BREADTH:])))


# These types are very common, or hold something that the garbage collector does not show.
READERS: dict[type, Callable[[Memory, Any], Parts]] = {
    FunctionType: Memory.function_parts,
    type: Memory.class_parts,
    tuple: Memory.sequence_parts,
    list: Memory.sequence_parts,
    CellType: Memory.cell_parts,
    bytearray: Memory.buffer_parts,
    array: Memory.buffer_parts,
    io.StringIO: Memory.stream_parts,
    io.BytesIO: Memory.stream_parts,
    pytest.StashKey: Memory.key_parts,
    ContextVar: Memory.variable_parts,
}


def is_plain_method(member: Any) -> bool:
    if type(member) is property:
        member = member.fget
    elif type(member) in (classmethod, staticmethod):
        member = member.__func__
    if type(member) is not FunctionType:
        return type(member) in (MemberDescriptorType, GetSetDescriptorType)
    defaults = (*(member.__defaults__ or ()), *(member.__kwdefaults__ or {}).values())
    return not member.__dict__ and member.__code__.co_freevars in ((), ("__class__",)) and all(type(d) in INERT for d in defaults)
