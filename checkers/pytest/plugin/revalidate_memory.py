"""Finds what one test leaves in memory for another.

Behind a cache or a lazy singleton, only the first test executes the work. So after each test, the
objects that its functions name are compared with how they last looked. A test that changed one
becomes its author, and a later test that can reach it rests on all that the author did.
"""

from __future__ import annotations

import functools
import gc
import io
import sys
import weakref
from collections import deque
from collections.abc import Iterable
from contextvars import ContextVar
from types import BuiltinFunctionType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from revalidate_importlib_bootstrap import Account, Ledger, file_of

# A walk looks this far below a name, and at this many parts of one object.
DEPTH, BREADTH = 7, 200
INERT = frozenset({str, bytes, int, float, complex, bool, type(None), range, CodeType, BuiltinFunctionType})
CONTAINERS = (dict, list, set, tuple, frozenset, deque)
# Their objects change with every test, and keep nothing that it computed.
BOOKKEEPERS = frozenset({"_pytest", "pytest", "pluggy", "logging", "typing", "abc", "_abc", "io", "_io", "os", "re", "pathlib", "coverage"})
# Unlike `id`, this raises no audit event.
address = object.__hash__
STREAM = io.IOBase.__base__ or io.IOBase
CACHE = type(functools.lru_cache(len))


class Memory:
    """Objects are known by id alone, so that none is kept alive. An id that is used again only charges too much."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.looks: dict[object, int] = {}
        self.authors: dict[object, Account] = {}
        # classes has, for each look of a class, the names of the members that can hold anything.
        self.classes: dict[int, list[str]] = {}

    def survey(self) -> None:
        """Notes how everything looks before the first test."""
        with self.ledger.unwatched(), self.ledger.calls.paused():
            slots = [(space, name) for space in self.ledger.namespaces.values() for name in list(space)]
            self.walk(None, slots, [])

    def review(self, account: Account, objects: Iterable[object]) -> None:
        """Links an account to the authors of what it can reach, and makes it the author of what it changed."""
        names: dict[str, set[str]] = {}
        for code in account.executed:
            names.setdefault(self.ledger.source(code.co_filename) or "", set()).update(code.co_names)
        account.executed.clear()
        with self.ledger.unwatched(), self.ledger.calls.paused():
            slots: list[tuple[dict[str, Any], str]] = []
            for file, used in names.items():
                spaces, seen = [self.namespace(file)], set()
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
            self.walk(account, slots, list(objects))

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
        if author is not None and author is not account:
            self.ledger.charge("enjoys", author.number, account)
        changed = self.looks[key] != look if key in self.looks else news
        self.looks[key] = look
        if changed:
            self.authors[key] = account
        return changed

    def walk(self, account: Account | None, slots: list[tuple[dict[str, Any], str]], objects: list[object]) -> None:
        level = [(value, False) for value in objects]
        for space, name in slots:
            value = space.get(name)
            if not name.startswith("__") or not name.endswith("__"):
                is_code = type(value) in (FunctionType, ModuleType, type)
                level.append((value, self.compare(account, (address(space), name), address(value), news=not is_code)))
        seen = set()
        for _ in range(DEPTH):
            below: list[tuple[object, bool]] = []
            for value, news in level:
                if type(value) in INERT or address(value) in seen:
                    continue
                seen.add(address(value))
                parts, size = self.parts(value)
                if parts is not None:
                    changed = self.compare(account, address(value), hash((size, *map(address, parts))), news=news)
                    below += [(part, changed) for part in parts if type(part) not in INERT]
            level = below

    def parts(self, value: Any) -> tuple[list[object] | None, int]:
        """Returns what an object holds, if that can matter, and a number that changes with it. It runs none of the project's code."""
        kind = type(value)
        if kind is FunctionType:
            held = [*(value.__closure__ or ()), *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *value.__dict__.values()]
            is_ours = self.ledger.source(value.__code__.co_filename) is not None
            return (held if is_ours or "__wrapped__" in value.__dict__ else None), 0
        if issubclass(kind, type):
            members = type.__getattribute__(value, "__dict__")
            module = members.get("__module__")
            if not isinstance(module, str) or self.ledger.source(file_of(sys.modules.get(module)) or "<none>") is None:
                return None, 0
            look = hash((*map(address, members.values()),))
            if look not in self.classes:
                # Python adds dunders of its own to a class that is copied or inspected.
                self.classes[look] = [name for name, m in list(members.items()) if (name[:2] != "__" or callable(m)) and not is_plain_method(m)]
            return [*map(members.get, self.classes[look]), *type.__getattribute__(value, "__bases__")], 0
        if issubclass(kind, (ModuleType, STREAM, weakref.ref)) or str(kind.__module__).partition(".")[0] in BOOKKEEPERS:
            return None, 0
        if kind is ContextVar:
            return [value.get(None)], 0
        size = value.cache_info().misses if kind is CACHE else 0
        for container in CONTAINERS:
            if issubclass(kind, container):
                size = container.__len__(value)
                if size > 50 * BREADTH:
                    return [], size
        if kind.__dictoffset__:
            try:
                object.__getattribute__(value, "__dict__")  # which Python makes only when it is asked for
            except AttributeError:
                pass
        held = gc.get_referents(value)
        return held[:BREADTH], hash((size, *map(address, held[BREADTH:])))


def is_plain_method(member: Any) -> bool:
    if type(member) is property:
        member = member.fget
    elif type(member) in (classmethod, staticmethod):
        member = member.__func__
    if type(member) is not FunctionType:
        return type(member) in (MemberDescriptorType, GetSetDescriptorType)
    defaults = (*(member.__defaults__ or ()), *(member.__kwdefaults__ or {}).values())
    return not member.__dict__ and member.__code__.co_freevars in ((), ("__class__",)) and all(type(d) in INERT for d in defaults)
