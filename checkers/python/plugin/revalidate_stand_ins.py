"""Finds the entries of `sys.modules` that no import put there, such as a mock in the place of a package."""

from __future__ import annotations

import itertools
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from revalidate_calls import address


class StandIns:
    def __init__(self) -> None:
        self.modules = sys.modules
        # accepted has the other entries, each as a name and an address.
        self.accepted: set[tuple[str, int]] = set()
        self.seen: list[ModuleType] = []
        self.found: list[tuple[str, int]] = []
        self.accept_latest(len(self.modules))

    def accept_latest(self, count: int) -> None:
        """Takes the newest entries for real, whatever they hold. Libraries make all sorts on import."""
        self.accepted.update(itertools.islice(zip(reversed(self.modules), map(address, reversed(self.modules.values()))), max(count, 0)))

    def find(self) -> list[tuple[str, int]]:
        if (now := list(self.modules.values())) != self.seen:
            entries = set(zip(self.modules, map(address, now))) - self.accepted
            self.accepted.update(entry for entry in entries if self.is_real(entry[0]))
            self.seen, self.found = now, sorted(entries - self.accepted)
        return self.found

    def is_real(self, name: str) -> bool:
        """pytest makes up the packages around a test file that it loads by its path."""
        inside = (other for other in list(self.modules) if other.startswith(name + "."))
        return self.was_loaded(name) or type(self.modules[name]) is ModuleType and any(map(self.was_loaded, inside))

    def was_loaded(self, name: str) -> bool:
        module = self.modules[name]
        spec = object.__getattribute__(module, "__dict__").get("__spec__") if issubclass(type(module), ModuleType) else None
        return type(spec) is ModuleSpec and spec.name == name
