"""Tells an attribute that an object works out on first use, and then keeps, from one that some code gave it."""

from __future__ import annotations

import dis
import sys
import traceback
from types import CodeType, FunctionType, ModuleType

from revalidate_calls import address
from revalidate_importlib_bootstrap import Recorder

GETTERS = ("__getattr__", "__get__")


class LazyAttributes:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        # These go by address: the code that each function began with, and whether some code may set an attribute.
        self.first_code: dict[int, CodeType] = {}
        self.answers: dict[tuple[int, str], bool] = {}

    def add_function(self, function: FunctionType) -> None:
        self.first_code.setdefault(address(function), function.__code__)

    def was_worked_out(self, owner: object, name: str) -> bool:
        """Reports whether a new attribute is lazy, and none of the code that ran could have set it to something else."""
        if type(owner) is FunctionType:  # a wrapper may compile itself on its first call
            first = self.first_code[address(owner)]
            return owner.__code__ is not first and all(code.co_filename == first.co_filename for code in self.setters(name))
        return is_lazy(owner, name) and all(code.co_name in (name, *GETTERS) for code in self.setters(name))

    def setters(self, name: str) -> list[CodeType]:
        self.recorder.flush_calls()
        ran = self.recorder.ran = list({address(code): code for code in self.recorder.ran}.values())
        for code in ran:
            if (address(code), name) not in self.answers:
                self.answers[address(code), name] = may_set(code, name)
        return [code for code in ran if self.answers[address(code), name]]

    def forget_finished_code(self) -> None:
        running = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        self.recorder.ran = [code for code in running if self.recorder.source(code.co_filename)]


def may_set(code: CodeType, name: str) -> bool:
    """Reports whether some code assigns an attribute, or has its name as a string or a keyword."""

    def has_name(constant: object) -> bool:
        return any(type(part) is str and part == name for part in (constant if type(constant) is tuple else (constant,)))

    if name not in code.co_names and not any(map(has_name, code.co_consts)):
        return False
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    return any(
        step.opname == "STORE_ATTR" and step.argval == name
        or step.opcode in dis.hasconst and has_name(code.co_consts[step.arg or 0]) and after.opname != "IMPORT_NAME"
        for step, after in zip(steps, steps[1:])
    )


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
