"""Finds what one test leaves in memory for another.

Behind a cache or a lazy singleton, only the first test executes the work. So after each test, the
objects that its functions name are compared with their last state. A test that changed one
becomes its writer, and a later test that can reach it depends on all that the writer did.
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
from revalidate_importlib_bootstrap import Account, Recorder, address, file_of

# A walk looks this far below a name, and at this many parts of one object.
DEPTH, BREADTH = 7, 200
# Walks stop for good once one meets this many writers, and all walks have taken these seconds more than the tests.
# Tests then depend on much anyway, and telling them apart costs more than running them.
MAX_WRITERS, MAX_EXCESS = 50, 1.0
ATOMIC = frozenset({str, bytes, int, float, complex, bool, type(None), range, CodeType, BuiltinFunctionType})
CONTAINERS = (dict, list, set, tuple, frozenset, deque)
# Their objects change with every test, and keep nothing that it computed.
IGNORED_PACKAGES = frozenset({"_pytest", "pytest", "pluggy", "logging", "typing", "abc", "_abc", "io", "_io", "os", "re", "pathlib", "coverage"})
STREAM = io.IOBase.__base__ or io.IOBase
CACHE = type(functools.lru_cache(len))
Parts = tuple[Optional[Sequence[object]], int]


class Memory:
    """Objects are known by id alone, so that none is kept alive. An id that is used again only charges too much."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.states: dict[object, int] = {}
        self.writers: dict[object, Account] = {}
        # classes has, for each state of a class, the names of the members that can hold anything.
        self.classes: dict[int, list[str]] = {}
        # met has the writers that this review has found.
        self.met: set[Account] = set()
        self.clock = functools.partial(time.perf_counter)  # tests replace it wherever they find it
        self.reviewed_at = self.clock()
        # excess is how much longer the reviews have taken than all between them.
        self.excess = 0.0
        # Once walks have stopped, each test inherits from the accounts in last, and through them from all before it.
        self.last: set[Account] | None = None
        self.config: pytest.Config | None = None
        # This is the table behind os.environ, which is far quicker to compare.
        self.environment: dict[Any, Any] = vars(os.environ).get("_data", {})
        self.variables = dict(self.environment)

    def snapshot(self, config: pytest.Config, parameters: Iterable[object]) -> None:
        """Records the state of everything before the first test."""
        self.config, self.variables = config, dict(self.environment)
        with self.recorder.unwatched(), self.recorder.calls.paused():
            slots = [(space, name) for space in (vars(config), *self.recorder.namespaces.values()) for name in list(space)]
            self.walk(None, slots, list(parameters))
        self.reviewed_at = self.clock()

    def review(self, account: Account, objects: Iterable[object]) -> None:
        """Links an account to the writers of what it can reach, and makes it the writer of what it changed."""
        began = self.clock()
        self.met.clear()
        names: dict[str, set[str]] = defaultdict(set)
        for function in account.executed:
            names[function.file] |= function.names
            if function.reads_globals:
                names[function.file].update(self.recorder.namespaces.get(function.file, ()))
        account.executed.clear()
        with self.recorder.unwatched(), self.recorder.calls.paused():
            slots: list[tuple[dict[str, Any], str]] = []
            for file, used in names.items():
                spaces, seen = [self.namespace(file), vars(self.config) if self.config else {}], set()
                for space in spaces:
                    for name in used.intersection(space):
                        slots.append((space, name))
                        value = space.get(name)
                        if type(value) is ModuleType and address(value) not in seen and (home := self.recorder.source(file_of(value) or "<none>")):
                            # It may reach a submodule that only another test imports.
                            self.recorder.link(self.recorder.modules.get(home), account)
                            seen.add(address(value))
                            spaces.append(vars(value))
                # A function may import a module itself, and then has it in no global.
                for name in used:
                    for module in self.recorder.by_name.get(name, ()):
                        slots += [(module, member) for member in used.intersection(module)]
            if self.last is not None:
                for earlier in self.last:
                    self.recorder.charge("inherits", earlier.number, account)
                self.last = {account}
                return
            self.walk(account, slots, [*objects, *self.locals_of_threads(account)])
        between, self.reviewed_at = began - self.reviewed_at, self.clock()
        self.excess += self.reviewed_at - began - between
        if len(self.met) > MAX_WRITERS and self.excess > MAX_EXCESS:
            self.last = {*self.writers.values(), self.recorder.background, account}

    def review_variables(self, account: Account) -> None:
        """Does the same for the environment's variables, once a test's teardown has undone what it will."""
        for key, name in list(account.known):
            if key == "variables" and (writer := self.writers.get(name)) is not None:
                self.recorder.charge("inherits", writer.number, account)
        if self.environment != self.variables:
            before, self.variables = self.variables, dict(self.environment)
            for changed, _ in before.items() ^ self.variables.items():
                self.writers[os.fsdecode(changed)] = account

    def locals_of_threads(self, account: Account) -> Iterator[object]:
        """Yields the variables of the project's calls that go on in other threads, each of which any test may reach."""
        for frame in other_frames():
            if self.recorder.source(frame.f_code.co_filename) is not None:
                values = list(frame.f_locals.values())
                self.compare(account, address(frame), hash((*map(address, values),)), is_new=True)
                yield from values

    def namespace(self, file: str) -> dict[str, Any]:
        if file not in self.recorder.namespaces:  # pytest loaded it without importlib's help
            found = [m for m in list(sys.modules.values()) if self.recorder.source(file_of(m) or "<none>") == file]
            self.recorder.namespaces[file] = vars(found[0]) if found else {}
        return self.recorder.namespaces[file]

    def compare(self, account: Account | None, key: object, state: int, *, is_new: bool) -> bool:
        """Returns whether something has changed. What was never seen has, if is_new is set."""
        if account is None:
            self.states[key] = state
            return False
        writer = self.writers.get(key)
        if writer is not None and writer is not account and writer not in self.met:
            self.met.add(writer)
            self.recorder.charge("inherits", writer.number, account)
        changed = self.states[key] != state if key in self.states else is_new
        self.states[key] = state
        if changed:
            self.writers[key] = account
            # The change may be an earlier one by a thread, which no name of the test then running led to.
            self.recorder.charge("inherits", self.recorder.background.number, account)
        return changed

    def walk(self, account: Account | None, slots: list[tuple[dict[str, Any], str]], objects: list[object]) -> None:
        # Most slots are unchanged and have no writer, which is checked here without a call.
        states, writers = self.states, self.writers
        level, new_objects = objects, set()
        for space, name in slots:
            value = space.get(name)
            if name[:2] != "__" or name[-2:] != "__":
                level.append(value)
                slot, state = (address(space), name), address(value)
                is_known = states.get(slot) == state and slot not in writers
                if not is_known and self.compare(account, slot, state, is_new=type(value) not in (FunctionType, ModuleType, type)):
                    new_objects.add(state)
        seen = set()
        for _ in range(DEPTH):
            below: list[object] = []
            for value in level:
                if type(value) in ATOMIC or (key := address(value)) in seen:
                    continue
                seen.add(key)
                parts, size = READERS.get(type(value), Memory.parts)(self, value)
                if parts is not None:
                    state = hash((size, *map(address, parts)))
                    if (states.get(key) != state or key in writers) and self.compare(account, key, state, is_new=key in new_objects):
                        new_objects.update(map(address, parts))
                    below += parts
            level = below

    # Each of these returns what an object holds, if that can matter, and a number that changes with it.
    # None runs code of the project.

    def function_parts(self, value: FunctionType) -> Parts:
        attributes = value.__dict__
        if self.recorder.source(value.__code__.co_filename) is None and "__wrapped__" not in attributes:
            return None, 0
        keywords = value.__kwdefaults__
        return [*(value.__closure__ or ()), *(value.__defaults__ or ()), *(keywords.values() if keywords else ()), *attributes.values()], 0

    def class_parts(self, value: type) -> Parts:
        members = type.__getattribute__(value, "__dict__")
        module = members.get("__module__")
        if not isinstance(module, str) or self.recorder.source(file_of(sys.modules.get(module)) or "<none>") is None:
            return None, 0
        state = hash((*map(address, members.values()),))
        if state not in self.classes:
            # Python adds dunders of its own to a class that is copied or inspected.
            self.classes[state] = [name for name, m in list(members.items()) if (name[:2] != "__" or callable(m)) and not is_plain_method(m)]
        return [*map(members.get, self.classes[state]), *type.__getattribute__(value, "__bases__"), type(value)], 0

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
        if issubclass(kind, (ModuleType, STREAM, weakref.ref)) or str(kind.__module__).partition(".")[0] in IGNORED_PACKAGES:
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
    return not member.__dict__ and member.__code__.co_freevars in ((), ("__class__",)) and all(type(d) in ATOMIC for d in defaults)
