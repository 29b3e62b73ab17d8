"""Finds the installed modules and classes that the project may patch without having a variable for them, as in `os.path.exists = fake`."""

from __future__ import annotations

import dis
import gc
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from revalidate_calls import address
from revalidate_importlib_bootstrap import attributes_of
from revalidate_objects import FOREIGN, Objects
from revalidate_values import is_opaque

STORE_ATTR, PATCHES = dis.opmap["STORE_ATTR"], frozenset({"setattr", "patch"})


class Targets:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        # by_name has the names in each module of the project, under each of them, since any may be that of a package.
        self.by_name: dict[str, list[set[str]]] = {}

    def add_code(self, module: CodeType) -> None:
        """Takes in a module of the project before it runs."""
        if names := set(words_near_patches(module)):
            names.update(word for name in module.co_names for word in name.split("."))
            for name in names:
                self.by_name.setdefault(name, []).append(names)
            self.follow([sys.modules[name] for name in names & sys.modules.keys()], names)

    def add_installed(self, dotted: str) -> None:
        """Takes in an installed module that was just imported. Its package may not have it yet, nor the classes that it exports on first use."""
        package, module = dotted.partition(".")[0], sys.modules.get(dotted)
        if package not in self.by_name:
            return
        space = attributes_of(module) or {}
        classes = [(name, space[name]) for name in space.keys() & self.by_name.keys() if issubclass(type(space[name]), type)]
        for name, holder in ((dotted.rpartition(".")[2], module), *(pair for pair in classes if vars(pair[1]).get("__module__") == dotted)):
            for names in self.by_name.get(name, ()):
                if package in names:
                    self.follow([holder], names)

    def follow(self, holders: list[Any], names: set[str]) -> None:
        """Watches some modules, and the modules and classes that some names lead to from there."""
        seen, objects = set(), self.objects
        for holder in holders:
            if address(holder) in seen or not issubclass(type(holder), (ModuleType, type)) or objects.values.is_own(holder):
                continue
            seen.add(address(holder))
            if issubclass(type(holder), ModuleType):
                objects.add_foreign_module(holder)
                space = attributes_of(holder) or {}
                holders += [space[name] for name in names & space.keys()]
            elif not is_opaque(holder):
                objects.add_once(gc.get_referents(vars(holder))[0], FOREIGN, ("", f"class {holder.__qualname__}"), "", 0, holder)


def words_near_patches(code: CodeType) -> Iterator[str]:
    """Yields the names in all the code that may set an attribute, and those in its strings, which is how mock is given a target."""
    patches = not PATCHES.isdisjoint(code.co_names)
    if patches or STORE_ATTR in code.co_code[::2]:
        yield from (word for name in code.co_names for word in name.split("."))
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from words_near_patches(constant)
        elif patches and type(constant) is str:
            yield from filter(str.isidentifier, constant.split("."))
