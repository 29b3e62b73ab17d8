"""Finds what tests and imports leave in memory for later tests.

Every container that the project's variables lead to is watched. Comparing what they hold with what they
held runs in C, so a look at all of them is quick, and only one that has changed is examined. Where even that
would slow the tests, the containers that have never changed are looked at only after every few tests.
"""

from __future__ import annotations

import functools
import gc
import itertools
import os
import sys
import time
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
Write = dict[str, Any]

DEPTH, CHUNK = 8, 128
# What more slots than this lead to counts as state of the process.
MAX_SLOTS = 4
# Looking may take these shares of the time, after a first allowance in seconds.
SHARE_OF_IMPORTS, SHARE_OF_TESTS, ALLOWANCE = 0.1, 0.02, 0.02
MISSING = object()
OFTEN_REPLACED = frozenset({"__eq__", "__init__", "__call__", "__str__", "__repr__"})
RUNNERS_OWN = frozenset({"pytestmark", "_abc_impl", "_class_cleanups", "tearDown_exceptions"})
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
        before = self.held
        self.read()
        return differ(before, self.held)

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


class Chunk:
    """Containers that are compared in one go."""

    def __init__(self, nodes: list[Node]) -> None:
        self.hold(nodes)

    def hold(self, nodes: list[Node]) -> None:
        """Takes nodes as they are now."""
        self.nodes, self.containers = nodes, [node.container for node in nodes]
        self.held = gc.get_referents(*self.containers)

    def has_changed(self) -> bool:
        before, self.held = self.held, gc.get_referents(*self.containers)
        return differ(before, self.held)


def differ(before: list[Any], now: list[Any]) -> bool:
    return len(before) != len(now) or any(map(is_not, before, now))


class Memory:
    def __init__(self, recorder: Recorder) -> None:
        self.values, self.lazy = Values(recorder.source), LazyAttributes(recorder)
        self.nodes: dict[int, Node] = {}
        self.globals: set[int] = set()
        # originals has what each attribute held before it first changed.
        self.originals: dict[tuple[Node, str], object] = {}
        # made_lazily has the objects that were made on first use. Whatever else lists one is part of that cache.
        self.made_lazily: dict[object, object] = {}
        # replaced has, for each place in an installed package that a fixture may have been the last to change, the write's number and what it held.
        self.replaced: dict[tuple[Node, int], tuple[int, list[Any]]] = {}
        self.numbers = itertools.count(1)
        # How many shared fixtures are being set up, and whether one has just been torn down.
        self.setups, self.in_teardown = 0, False
        self.undone: list[int] = []
        self.new: list[Node] = []
        # Those that have never changed are foreign if they are an installed package's, and otherwise cold.
        self.cold: list[Chunk] = []
        self.foreign: list[Chunk] = []
        self.hot: list[Chunk] = []
        # Each probe reads something that holds no objects, and comes with its last answer and its place.
        self.probes: list[list[Any]] = []
        self.clock, self.cost = functools.partial(time.perf_counter), functools.partial(time.thread_time)  # tests replace them wherever they find them
        self.began, self.spent, self.share = self.clock(), 0.0, SHARE_OF_IMPORTS
        # room is how much more may be looked at after every test.
        self.room = 20 * CHUNK
        # since has those who have run since the last full look.
        self.since: list[int] = []
        # This is the table behind os.environ, which is far quicker to compare.
        self.environment: dict[Any, Any] = vars(os.environ).get("_data", {})
        self.variables = dict(self.environment)
        # Any test can notice these, so they are read after each, to know which one changed them.
        self.settings: list[list[Any]] = [[probe, probe(), ("", label), ""] for label, probe in self.values.process_probes().items()]
        for name in ("builtins", "sys"):
            self.add_foreign_module(sys.modules[name])

    def begin_tests(self) -> None:
        self.began, self.spent, self.share = self.clock(), 0.0, SHARE_OF_TESTS
        # pytest adds to the path for each file that it collects, so only what tests add can be compared.
        before = list(sys.path)

        def added() -> object:
            return sys.path != before and ([folder for folder in sys.path if folder not in before] or len(sys.path) < len(before))

        self.settings.append([added, False, ("", "sys.path"), ""])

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

    def accept(self, cls: type) -> None:
        """Takes the attributes of a class as they are now, and reports no change."""
        if node := self.nodes.get(address(gc.get_referents(vars(cls))[0])):
            keys, held = node.keys, node.held
            if node.has_changed():
                self.compare(node, keys, held)

    def forget(self, slot: Slot) -> list[Write]:
        """Lets go of what only one slot holds, so that it can be freed. Returns what had changed there."""
        gone: dict[Any, int] = {slot: 0}
        for key, node in self.nodes.items():
            if all(parent in gone for parent in node.parents):
                gone[node] = key
        del gone[slot]
        if not gone:
            return []
        probes = [probe for probe in self.probes if probe[2] in gone]
        watched = gone.keys() - {probe[2] for probe in probes}
        writes = self.probed(probes, self.since[:]) + self.changes([Chunk([node for node in gone if node in watched])], self.since[:])
        for key in gone.values():
            del self.nodes[key]
        for chunks in (self.cold, self.foreign, self.hot):
            touched = [chunk for chunk in chunks if not watched.isdisjoint(chunk.nodes)]
            chunks[:] = [chunk for chunk in chunks if chunk not in touched]
            self.new += [node for chunk in touched for node in chunk.nodes]
        for node in self.new:
            node.hot = False
        self.new = [node for node in self.new if node not in gone]
        self.probes = [probe for probe in self.probes if probe[2] not in gone]
        return writes

    def look(self, who: int, *, urgent: bool, at_setup: bool, within_test: bool, leaving: Slot | None) -> list[Write]:
        """Returns what has changed since the last look. Each change says who may have made it."""
        self.since.append(who)
        writes = self.changes([chunk for chunk in self.hot if chunk.has_changed()], [who]) + self.changed_variables([who])
        # An object that has listed another may have made it on first use, which only its attributes show.
        owners = {parent: None for write in writes if "item" in write for parent in write["item"][0].parents if type(parent) is Node and parent.kind == ATTRIBUTES}
        if owners:
            writes += self.changes([Chunk(list(owners))], self.since[:])
        if urgent or not within_test:  # pytest itself changes some for a while
            writes += self.probed(self.settings, [who])
        if leaving is not None:
            writes += self.forget(leaving)
        is_full = urgent or self.spent < ALLOWANCE + self.share * (self.clock() - self.began)
        if is_full or at_setup:  # only what a fixture is known to have changed may be taken back at its teardown
            writes += self.changes(self.suspects(self.foreign, is_foreign=True), [who] if self.setups else self.since[:])
        if is_full:
            writes += self.changes(self.suspects(self.cold, is_foreign=False), self.since)
            start = self.cost()
            writes += self.probed(self.probes, self.since)
            self.spent += self.cost() - start
            self.since = []
            self.lazy.forget_finished_code()
        for write in writes:
            if write.pop("item", (None, None))[1] in self.made_lazily:
                write["caches"] = True
        return writes

    def suspects(self, chunks: list[Chunk], *, is_foreign: bool) -> list[Chunk]:
        """Returns the chunks that have changed, and adds new ones, which may have since their nodes were read."""
        start = self.cost()
        found = [chunk for chunk in chunks if chunk.has_changed()]
        self.spent += self.cost() - start
        if fresh := [node for node in self.new if node.is_foreign is is_foreign]:
            self.new = [node for node in self.new if node.is_foreign is not is_foreign]
            fresh += chunks.pop().nodes if chunks and len(chunks[-1].nodes) < CHUNK // 4 else []
            found += (added := [Chunk(fresh[i : i + CHUNK]) for i in range(0, len(fresh), CHUNK)])
            chunks += added
        return found

    def changes(self, chunks: list[Chunk], who: list[int]) -> list[Write]:
        writes: list[Write] = []
        for chunk in chunks:
            busy = []
            for node in chunk.nodes:
                keys, held = node.keys, node.held
                if node.has_changed():
                    found = self.compare(node, keys, held)
                    if found and node.is_foreign:
                        found = self.less_undone(node, keys, held, found)
                    writes += [{"slots": self.slots_of(node, key), "who": who, **write} for key, write in found]
                    # Many objects get their attributes once, and then stay as they are.
                    node.changes += 1
                    if not node.hot and len(node.held) <= self.room and (node.kind != ATTRIBUTES or node.changes > 1):
                        node.hot, self.room = True, self.room - len(node.held) - 1
                        busy.append(node)
            if busy:
                chunk.hold([node for node in chunk.nodes if not node.hot])
                if not self.hot or len(self.hot[-1].nodes) > CHUNK // 4:
                    self.hot.append(Chunk([]))
                self.hot[-1].hold(self.hot[-1].nodes + busy)
        return writes

    def less_undone(self, node: Node, keys: list[Any] | None, held: list[Any], found: list[tuple[Any, Write]]) -> list[tuple[Any, Write]]:
        """Leaves out the changes by which a fixture's teardown undoes what its setup did to an installed package, and takes back the latter."""
        before, now = dict(zip(map(address, keys or ()), held)), dict(zip(map(address, node.keys or ()), node.held))
        kept = []
        for key, write in found:
            place = 0 if node.keys is None else address(key)
            was, value = (held, node.held) if node.keys is None else ([before.get(place)], [now.get(place)])
            earlier, original = self.replaced.get((node, place), (0, None))
            if self.in_teardown and original is not None and not differ(original, value):
                self.undone.append(earlier)
            elif not self.setups:
                self.replaced.pop((node, place), None)
                kept.append((key, write))
            else:
                number = earlier if original is was else next(self.numbers)  # the items that are added to a list at once share one
                self.replaced[node, place] = (number, was)
                kept.append((key, {**write, "number": number}))
        return kept

    def compare(self, node: Node, keys: list[Any] | None, held: list[Any]) -> list[tuple[Any, Write]]:
        """Returns how a container differs from what it held, and watches what is new in it."""
        digest, place, via = self.values.digest, self.place_of(node), self.via(node)
        pairs: list[tuple[Any, Any, Any]]
        if node.keys is None or keys is None:
            if len(held) == len(node.held) and (type(node.container) is not set):
                before, now = dict(enumerate(held)), dict(enumerate(node.held))
            else:
                before, now = ({address(value): value for value in values} for values in (held, node.held))
                added = [now[key] for key in now.keys() - before.keys()] or node.held[len(held) :]
                for value in added:
                    self.add(value, node, None, node.depth - 1)
                listing = {"via": via, "value": 1, "adds": True}
                return [(None, {**listing, "key": digest((place, value)), "item": (node, address(value))}) for value in added[:200]] or [
                    (None, {"via": via, "key": digest(place), "value": digest(node.held)})
                ]
            pairs = [(i, before[i], now[i]) for i in now if before[i] is not now[i]]
        else:
            # Keys go by address, since hashing one may run code of the project. Most tables only grow at the end.
            same = len(keys) if len(keys) <= len(node.keys) and not differ(keys + held, node.keys[: len(keys)] + node.held[: len(keys)]) else 0
            old = dict(zip(map(address, keys[same:]), held[same:]))
            pairs = [(key, was, value) for key, value in zip(node.keys[same:], node.held[same:]) if (was := old.pop(address(key), MISSING)) is not value]
            if node.kind not in (CACHED, FOREIGN):
                pairs += [(key, old[address(key)], MISSING) for key in keys[same:] if address(key) in old]
        found: list[tuple[Any, Write]] = []
        for key, was, value in pairs:
            if is_ignored(node, key) or issubclass(type(value), ModuleType) and was is MISSING:
                continue
            if is_equipment(node.owner, value) or value is MISSING and type(key) is str and is_lazy(node.owner, key):
                continue
            if node.depth > 0 and value is not MISSING:
                self.add_part(node, key, value)
            if len(found) < 200 and (now_digest := digest(value)) != (was is not MISSING and digest(was)):
                is_member = node.kind in (ATTRIBUTES, FOREIGN) and type(key) is str
                write: Write = {"via": key if is_member else via, "key": digest((place, key)), "value": now_digest}
                if is_member and self.originals.setdefault((node, key), was) is value:  # what that holds by now is no part of this write
                    write["value"] = 1
                write["adds"] = was is MISSING or was is None
                write["caches"] = node.kind == CACHED or is_member and was is MISSING and self.lazy.was_worked_out(node.owner, key)
                if write["caches"] and is_member and self.values.is_own(type(value)):
                    self.made_lazily[address(value)] = value
                if node.kind == CACHED and type(filler := vars(node.container).get("__wrapped__")) is FunctionType and not hasattr(filler, "__wrapped__"):
                    write["filler"] = self.values.source(filler.__code__.co_filename) and filler.__code__.co_name
                write["counts"] = type(was) in (int, float) and type(value) in (int, float) and value > was
                found.append((key, write))
        return found

    def probed(self, probes: list[list[Any]], who: list[int]) -> list[Write]:
        digest = self.values.digest
        writes: list[Write] = []
        for entry in probes:
            probe, was, where, label = entry
            if (now := probe()) != was:
                entry[1], slots = now, self.slots_of(where, None) if type(where) is Node else [where]
                counts = type(where) is Node and type(where.container) is itertools.count
                writes.append({"slots": slots, "who": who, "via": str(label or ""), "key": digest(label), "value": digest(now), "counts": counts})
        return writes

    def changed_variables(self, who: list[int]) -> list[Write]:
        digest = self.values.digest
        writes: list[Write] = []
        if self.environment != self.variables:
            before, self.variables = self.variables, dict(self.environment)
            for name in {name for name, _ in before.items() ^ self.variables.items()}:
                if not (text := os.fsdecode(name)).startswith("PYTEST_"):
                    writes.append({"slots": [("", "$" + text)], "who": who, "via": text, "key": 1, "value": digest(self.variables.get(name))})
        return writes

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


def is_equipment(owner: object, value: object) -> bool:
    """Reports whether a value is one that a framework puts in its test classes for each test, as Django does a client and transactions."""
    if not issubclass(type(owner), type) or not hasattr(owner, "failureException"):
        return False
    package = type(next(iter(value.values()), None) if type(value) is dict else value).__module__.partition(".")[0]
    return package != "builtins" and any(base.__module__.partition(".")[0] == package != owner.__module__.partition(".")[0] for base in type.mro(owner))  # type: ignore[arg-type]


def is_ignored(node: Node, key: object) -> bool:
    """Python adds special names of its own, and an installed package keeps its caches under private ones."""
    if node.kind in (ITEMS, CACHED) or type(key) is not str:
        return False
    if node.kind == FOREIGN:
        # A lazy proxy keeps its object in `_wrapped`. pytest itself sets the others.
        return key != "_wrapped" and (key.startswith(("_", "last_", "std", "unraisablehook", "excepthook")) or is_lazy(node.owner, key))
    return key[:2] == "__" == key[-2:] and key not in OFTEN_REPLACED or key in RUNNERS_OWN or key.startswith(("@", "_pytest_"))
