"""Finds the containers that the project's variables lead to, and the way back from each to those variables."""

from __future__ import annotations

import gc
import itertools
import weakref
from collections.abc import Hashable
from operator import is_not
from types import CellType, FunctionType, ModuleType
from typing import Any

from revalidate_calls import address
from revalidate_importlib_bootstrap import Recorder, attributes_of
from revalidate_lazy import LazyAttributes, is_lazy
from revalidate_values import ATOMIC, CACHE, CONTAINERS, Values, is_opaque, probe_of

# A slot is a file and a variable in it. Without a file, it is state of the whole process.
Slot = tuple[str, str]

DEPTH = 8
# What more slots than this lead to counts as state of the process.
MAX_SLOTS = 4
OFTEN_REPLACED = frozenset({"__eq__", "__init__", "__call__", "__str__", "__repr__"})
RUNNERS_OWN = frozenset({"pytestmark", "_abc_impl", "_class_cleanups", "_classSetupFailed", "_pre_setup_ran_eagerly", "tearDown_exceptions"})
# What a node is, which says how its changes are read.
ITEMS, ATTRIBUTES, FOREIGN, MODULE, CACHED = range(5)


class Node:
    """A watched container. Its parents lead to slots, and label says where in the first of them it is."""

    __slots__ = ("changes", "container", "depth", "held", "hot", "is_foreign", "keys", "kind", "label", "owner", "parents")

    def __init__(self, container: Any, kind: int, parent: Node | Slot, label: object, depth: int, owner: object) -> None:
        self.container, self.kind, self.label, self.depth, self.owner = container, kind, label, depth, owner
        self.parents, self.hot, self.changes = [parent], False, 0
        self.is_foreign = kind == FOREIGN or type(parent) is Node and parent.kind == FOREIGN
        self.keys: list[Any] | None = None
        self.held: list[Any] = []

    def has_changed(self) -> bool:
        keys, held = self.keys, self.held
        self.read()
        return differ(held, self.held) or differ(keys or [], self.keys or [])

    def read(self) -> None:
        if type(self.container) is CACHE:
            # It shows each key just before its result.
            held = gc.get_referents(self.container)
            table = next((part for part in held if type(part) is dict and "__wrapped__" not in part), {})
            results = {address(key): result for key, result in zip(held, held[1:])}
            self.keys, self.held = list(table), [results.get(address(key), link) for key, link in list(table.items())]
        elif isinstance(self.container, dict):
            self.keys, self.held = list(dict.keys(self.container)), list(dict.values(self.container))
        else:
            self.held = gc.get_referents(self.container)


def differ(before: list[Any], now: list[Any]) -> bool:
    return len(before) != len(now) or any(map(is_not, before, now))


class Objects:
    def __init__(self, recorder: Recorder) -> None:
        self.values, self.lazy = Values(recorder.source), LazyAttributes(recorder)
        self.nodes: dict[int, Node] = {}
        self.globals: set[int] = set()
        # new has the nodes that are in no chunk yet.
        self.new: list[Node] = []
        # Each probe reads something that holds no objects, and comes with its last answer and its place.
        self.probes: list[list[Any]] = []

    def add_module(self, file: str, module: object) -> None:
        space = attributes_of(module)
        if space is not None and address(space) not in self.nodes:
            self.watch(space, MODULE, (file, ""), "", DEPTH, module)

    def add_variables(self, file: str, module: object) -> None:
        """Watches what a module holds so far, without the names that it has yet to bind."""
        for name, value in list((attributes_of(module) or {}).items()):
            if type(value) not in ATOMIC and address(value) not in self.globals and name[:2] != "__":
                self.add_variable((file, name), value)

    def add_variable(self, slot: Slot, value: object) -> None:
        if issubclass(type(value), ModuleType):
            self.add_foreign_module(value)
        elif address(value) not in self.globals:  # the module that imports it only gives it another name
            self.globals.add(address(value))
            self.add(value, slot, "", DEPTH, is_global=True)

    def add_foreign_module(self, module: object) -> None:
        space = attributes_of(module)
        if space is not None and address(space) not in self.nodes and not self.values.is_own(module):
            self.watch(space, FOREIGN, ("", f"module {space.get('__name__')}"), "", 0, module)

    def watch(self, container: Any, kind: int, parent: Node | Slot, label: object, depth: int, owner: object = None) -> None:
        node = self.nodes[address(container)] = Node(container, kind, parent, label, depth, owner)
        node.read()
        self.new.append(node)
        if depth > 0:
            for key, value in zip(node.keys or itertools.repeat(None), node.held):
                if type(value) not in ATOMIC:
                    self.add_part(node, key, value)

    def add_part(self, node: Node, key: Any, value: object) -> None:
        if is_ignored(node, key):
            return
        if node.kind != MODULE:
            self.add(value, node, key, node.depth - 1)
        else:
            self.add_variable((node.parents[0][0], str(key)), value)  # type: ignore[index]

    def add(self, value: Any, parent: Node | Slot, label: object, depth: int, *, is_global: bool = False) -> None:
        """Watches an object, and what it holds down to some depth."""
        kind = type(value)
        if kind in ATOMIC or depth < 0:
            return
        if kind is tuple or kind is frozenset:
            for part in value:
                if type(part) not in ATOMIC:
                    self.add(part, parent, label, depth - 1)
        elif kind is FunctionType:
            self.add_function(value, parent, label, depth, is_global=is_global)
        elif issubclass(kind, type):
            # Other code gets at a class by its name, and not through whatever holds it.
            own = self.values.is_own(value)
            if is_global or own and type(parent) is Node and parent.kind == ATTRIBUTES and issubclass(type(parent.owner), type):
                self.add_once(gc.get_referents(vars(value))[0], ATTRIBUTES if own else FOREIGN, parent, label, depth if own else 0, value)
        elif kind is CACHE:
            self.add_once(value, CACHED, parent, label, depth)
        elif issubclass(kind, CONTAINERS) or kind is CellType:
            self.add_once(value, ITEMS, parent, label, depth)
        elif kind in (classmethod, staticmethod):
            self.add(value.__func__, parent, label, depth)
        elif not is_opaque(kind) and kind is not weakref.WeakKeyDictionary:  # its entries go with the objects that they are for
            self.add_instance(value, parent, label, depth)

    def add_function(self, function: FunctionType, parent: Node | Slot, label: object, depth: int, *, is_global: bool) -> None:
        if self.values.source(function.__code__.co_filename) is None and not hasattr(function, "__wrapped__"):
            return
        if is_global:
            self.lazy.add_function(function)
            self.add_once(function.__dict__, ATTRIBUTES, parent, label, depth, function)
        cells = [cell for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()) if name != "__class__"]
        for part in (*cells, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self.add(part, parent, label, depth - 1)

    def add_instance(self, value: object, parent: Node | Slot, label: object, depth: int) -> None:
        own, space = self.values.is_own(type(value)), attributes_of(value)
        if (probe := probe_of(value)) is not None:
            if address(value) not in self.nodes:
                self.nodes[address(value)] = node = Node(value, ITEMS, parent, label, 0, None)
                self.probes.append([probe, probe(), node, label])
        elif space is not None:
            self.add_once(space, ATTRIBUTES if own else FOREIGN, parent, label, depth if own else min(depth, 3), value)
        elif own:
            self.add_once(value, ITEMS, parent, label, depth)

    def add_once(self, container: Any, kind: int, parent: Node | Slot, label: object, depth: int, owner: object = None) -> None:
        known = self.nodes.get(address(container))
        if known is None:
            self.watch(container, kind, parent, label, depth, owner)
        elif parent not in known.parents and len(known.parents) < 20:
            known.parents.append(parent)

    def slots_of(self, node: Node, key: object) -> list[Slot]:
        if node.kind == MODULE:
            return [(node.parents[0][0], str(key))]  # type: ignore[index]
        seen: dict[Hashable, None] = {}
        queue = list(node.parents)
        for parent in queue:
            if parent not in seen:
                seen[parent] = None
                queue += parent.parents if type(parent) is Node else ()
        slots = [parent for parent in seen if type(parent) is tuple]
        return slots if len(slots) <= MAX_SLOTS else [("", "#".join(slots[0]))]

    def place_of(self, node: Node | Slot) -> tuple[object, ...]:
        return (*self.place_of(node.parents[0]), node.label) if type(node) is Node else ()

    def via(self, node: Node | Slot) -> str:
        """Returns the nearest attribute on the way to a container."""
        while type(node) is Node:
            parent = node.parents[0]
            if type(parent) is Node and parent.kind in (ATTRIBUTES, FOREIGN):
                return str(node.label)
            node = parent
        return ""


def is_ignored(node: Node, key: object) -> bool:
    """Python adds special names of its own, and an installed package keeps its caches under private ones."""
    if node.kind in (ITEMS, CACHED) or type(key) is not str:
        return False
    if node.kind == FOREIGN:
        # A lazy proxy keeps its object in `_wrapped`. pytest itself sets the others.
        return key != "_wrapped" and (key.startswith(("_", "last_", "std", "unraisablehook", "excepthook")) or is_lazy(node.owner, key))
    return key[:2] == "__" == key[-2:] and key not in OFTEN_REPLACED or key in RUNNERS_OWN or key.startswith(("@", "_pytest_"))
