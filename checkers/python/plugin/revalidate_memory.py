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
from types import FunctionType, ModuleType
from typing import Any

from revalidate_calls import address
from revalidate_importlib_bootstrap import Recorder
from revalidate_lazy import is_lazy
from revalidate_objects import ATTRIBUTES, CACHED, FOREIGN, Node, Objects, Slot, differ, is_ignored

Write = dict[str, Any]

CHUNK = 128
# Looking may take these shares of the time, after a first allowance in seconds.
SHARE_OF_IMPORTS, SHARE_OF_TESTS, ALLOWANCE = 0.1, 0.02, 0.02
MISSING = object()
IS_NESTED = 0x10  # inspect.CO_NESTED


class Chunk:
    """Containers that are compared in one go."""

    def __init__(self, nodes: list[Node]) -> None:
        self.hold(nodes)

    def hold(self, nodes: list[Node]) -> None:
        """Takes nodes as they are now."""
        self.nodes, self.containers = nodes, [node.container for node in nodes]
        self.tables = [container for container in self.containers if issubclass(type(container), dict)]
        self.held = self.read()

    def read(self) -> list[Any]:
        # The collector does not show keys that are strings. One that takes the place of another comes last.
        held = gc.get_referents(*self.containers)
        held += map(next, map(dict.__reversed__, self.tables), itertools.repeat(None))
        return held

    def has_changed(self) -> bool:
        before, self.held = self.held, self.read()
        return differ(before, self.held)


class Memory(Objects):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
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
        # Those that have never changed are foreign if they are an installed package's, and otherwise cold.
        self.cold: list[Chunk] = []
        self.foreign: list[Chunk] = []
        self.hot: list[Chunk] = []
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
        # definitions has the addresses of the functions among them.
        self.definitions: set[int] = set()
        self.settings.append([recorder.stand_ins.find, [], ("", "sys.modules"), ""])
        for name in ("builtins", "sys"):
            self.add_foreign_module(sys.modules[name])

    def begin_tests(self) -> None:
        self.began, self.spent, self.share = self.clock(), 0.0, SHARE_OF_TESTS
        # pytest adds to the path for each file that it collects, so only what tests add can be compared.
        before = list(sys.path)

        def added() -> object:
            return sys.path != before and ([folder for folder in sys.path if folder not in before] or len(sys.path) < len(before))

        self.settings.append([added, False, ("", "sys.path"), ""])

    def watch_definition(self, function: FunctionType) -> None:
        """Watches the defaults and the code of a function. One that another function made counts only once a variable holds it."""
        if address(function) in self.definitions or function.__code__.co_flags & IS_NESTED and address(function.__dict__) not in self.nodes:
            return

        def definition() -> object:
            return self.values.digest((function.__defaults__, function.__kwdefaults__, function.__code__.co_code, function.__code__.co_consts))

        self.definitions.add(address(function))
        self.settings.append([definition, definition(), ("", f"the definition of {function.__module__}.{function.__qualname__}"), ""])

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
        parents = {parent: None for write in writes if "item" in write for parent in write["item"][0].parents}
        if owners := [parent for parent in parents if type(parent) is Node and parent.kind == ATTRIBUTES]:
            writes += self.changes([Chunk(owners)], self.since[:])
        if urgent or not within_test:  # pytest itself changes some for a while
            writes += self.probed(self.settings, [who])
        if leaving is not None:
            writes += self.forget(leaving)
        is_full = urgent or self.spent < ALLOWANCE + self.share * (self.clock() - self.began)
        if is_full or at_setup:  # only what a fixture is known to have changed may be taken back at its teardown
            spent = self.spent
            writes += self.changes(self.suspects(self.foreign, is_foreign=True), [who] if self.setups else self.since[:])
            if not is_full:  # or many fixtures would leave no time for full looks, and every test would be a suspect for one change
                self.spent = spent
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
            if is_set_by_framework(node.owner, value) or value is MISSING and type(key) is str and is_lazy(node.owner, key):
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



def is_set_by_framework(owner: object, value: object) -> bool:
    """Reports whether a value is one that a framework puts in its test classes for each test, as Django does a client and transactions."""
    if not issubclass(type(owner), type) or not hasattr(owner, "failureException"):
        return False
    package = type(next(iter(value.values()), None) if type(value) is dict else value).__module__.partition(".")[0]
    return package != "builtins" and any(base.__module__.partition(".")[0] == package != owner.__module__.partition(".")[0] for base in type.mro(owner))  # type: ignore[arg-type]
