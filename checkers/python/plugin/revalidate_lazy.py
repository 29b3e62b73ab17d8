"""Tells an attribute that an object works out on first use, and then keeps, from one that some code gave it."""

from __future__ import annotations

import dis
import sys
from types import CodeType, FunctionType, ModuleType

from revalidate_calls import address
from revalidate_importlib_bootstrap import PROJECT, Recorder

GETTERS = ("__getattr__", "__get__")
# What some code does with the name of an attribute. A keyword counts as quoted.
NEITHER, QUOTES, ASSIGNS = range(3)


class LazyAttributes:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        # These go by address: the code that each function began with, and what some code does with a name.
        self.first_code: dict[int, CodeType] = {}
        self.answers: dict[tuple[int, str], int] = {}

    def add_function(self, function: FunctionType) -> None:
        self.first_code.setdefault(address(function), function.__code__)

    def was_worked_out(self, owner: object, name: str) -> bool:
        """Reports whether a new attribute is lazy, and none of the code that ran could have set it to something else."""
        if type(owner) is FunctionType:  # a wrapper may compile itself on its first call
            first = self.first_code[address(owner)]
            return owner.__code__ is not first and all(code.co_filename == first.co_filename for code in self.setters(owner, name))
        return is_lazy(owner, name) and all(code.co_name in (name, *GETTERS) for code in self.setters(owner, name))

    def setters(self, owner: object, name: str) -> list[CodeType]:
        """Returns the code that ran and that assigns an attribute, or has its name as a string that it or a method could set."""
        self.recorder.flush_calls()
        ran = self.recorder.ran = list({address(code): code for code in self.recorder.ran}.values())
        for code in ran:
            if (address(code), name) not in self.answers:
                self.answers[address(code), name] = use_of(name, code)
        methods = {member for base in type(owner).__mro__ for member in vars(base)}.difference(GETTERS)
        has_setter = any(code.co_name in methods and sets_any(code) for code in ran)
        return [code for code in ran if (use := self.answers[address(code), name]) == ASSIGNS or use == QUOTES and (has_setter or sets_any(code))]

    def forget_finished_code(self) -> None:
        self.recorder.ran, frame = [], sys._getframe().f_back
        while frame is not None:
            if self.recorder.owner((code := frame.f_code).co_filename)[0] == PROJECT:
                self.recorder.ran.append(code)
            frame = frame.f_back


def sets_any(code: CodeType) -> bool:
    return not {"setattr", "__setattr__", "__dict__", "vars"}.isdisjoint(code.co_names)


def use_of(name: str, code: CodeType) -> int:
    if name in code.co_names and any(step.opname == "STORE_ATTR" and step.argval == name for step in dis.get_instructions(code)):
        return ASSIGNS
    parts = (part for constant in code.co_consts for part in (constant if type(constant) is tuple else (constant,)))
    return QUOTES if any(type(part) is str and part == name for part in parts) else NEITHER


def is_lazy(owner: object, name: str) -> bool:
    """Reports whether an object can work out an attribute when that is first needed, as with a cached_property or `__getattr__`."""
    if owner is None or issubclass(type(owner), (type, ModuleType, FunctionType)):
        return False
    for base in type(owner).__mro__:
        members = vars(base)
        if name in members:
            return hasattr(type(members[name]), "__get__") and type(members[name]) is not FunctionType
        if "__getattr__" in members:
            return True
    return False
