"""Reads objects without running any code of the project, so that two runs can compare what they left in memory."""

from __future__ import annotations

import functools
import gc
import io
import itertools
import locale
import os
import re
import sys
import weakref
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType, TracebackType
from typing import Any
from zlib import crc32

from revalidate_importlib_bootstrap import attributes_of, file_of

SCALARS = frozenset({str, bytes, int, float, complex, bool, type(None), range})
ATOMIC = SCALARS | {CodeType, BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType, property, re.Pattern}
CONTAINERS = (dict, list, set, deque)
SEQUENCES: tuple[Any, ...] = (tuple, list, deque)
CACHE = type(functools.lru_cache(len))
# Their objects change with every test, or keep nothing that a test computed.
IGNORED_PACKAGES = frozenset(
    {"_pytest", "pytest", "pluggy", "typing", "abc", "_abc", "os", "pathlib", "coverage", "__future__", "random", "tempfile", "logging"}
)
# A digest takes in this many objects at most, the nearest first.
DIGEST_SIZE = 300
ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def is_opaque(kind: type) -> bool:
    if issubclass(kind, (ModuleType, weakref.ref, FrameType, TracebackType, io.TextIOWrapper, MethodType)):
        return True
    return str(getattr(kind, "__module__", "")).partition(".")[0] in IGNORED_PACKAGES


def bytes_of(value: Any) -> int:
    try:
        with memoryview(value) as view:
            return crc32(view.cast("B")[: 1 << 20]) + view.nbytes
    except (TypeError, ValueError, BufferError, NotImplementedError):
        return 0


def probe_of(value: Any) -> Callable[[], object] | None:
    """Returns a way to read an object whose content the garbage collector does not show."""
    kind = type(value)
    if kind is itertools.count:
        return lambda: repr(value)
    if kind is ContextVar:
        return lambda: id(value.get(None))
    if kind in (io.StringIO, io.BytesIO):
        return lambda: value.closed or value.getvalue()
    if kind.__name__ in ("bytearray", "array", "ndarray"):
        return lambda: bytes_of(value)
    return None


class Values:
    def __init__(self, source: Callable[[object], str | None]) -> None:
        self.source = source

    def is_own(self, value: Any) -> bool:
        """Reports whether a module or a class is the project's."""
        if issubclass(type(value), type):
            name = type.__getattribute__(value, "__dict__").get("__module__")
            value = sys.modules.get(name) if type(name) is str else None
        return self.source(file_of(value)) is not None

    def digest(self, root: object) -> int:
        """Returns a number that is the same, in any run, for objects that hold the same. Functions and classes go by name."""
        words: list[str] = []
        queue: list[Any] = [root]
        for value in itertools.islice(queue, DIGEST_SIZE):
            kind = type(value)
            if kind in SCALARS:
                words.append(repr(value) if kind is not int else "an address" if value >> 48 == 0 < value >> 40 and value % 8 == 0 else f"{value:x}")
                continue
            words.append(kind.__name__)
            if kind is FunctionType or issubclass(kind, type):
                words.append(value.__qualname__ if kind is FunctionType else type.__getattribute__(value, "__qualname__"))
            elif issubclass(kind, (set, frozenset)):
                words += sorted(repr(part) if type(part) in SCALARS else type(part).__name__ for part in gc.get_referents(value))
            elif issubclass(kind, dict):
                words.append(str(dict.__len__(value)))
                queue += itertools.chain.from_iterable(itertools.islice(dict.items(value), DIGEST_SIZE))
            elif issubclass(kind, SEQUENCES):
                parts = list(next(base for base in SEQUENCES if issubclass(kind, base)).__iter__(value))
                words.append(str(len(parts)))
                queue += parts[:DIGEST_SIZE]
            elif kind is MethodType:
                queue += (value.__func__, value.__self__)
            elif is_opaque(kind):
                words.append(str(value) if kind.__module__.startswith("pathlib") else "")
            elif space := attributes_of(value):
                # What it has worked out so far depends on which tests came before.
                own = self.is_own(kind)
                queue += [part for name, part in space.items() if (own or name[:1] != "_") and not hasattr(type(getattr(kind, name, None)), "__get__")]
            elif self.is_own(kind):
                queue += gc.get_referents(value)
            elif kind.__module__ in ("datetime", "decimal", "re", "uuid", "fractions"):
                words.append(ADDRESS.sub("", repr(value)))
            else:
                words.append(str(bytes_of(value)))
        text = ADDRESS.sub("", "\0".join(words)).encode(errors="backslashreplace")
        return (crc32(text) << 20 | len(text) & 0xFFFFF) + 1

    def process_probes(self) -> dict[str, Callable[[], object]]:
        """Returns ways to read the settings of the process that tests are known to change."""
        modules, getcwd, limit = sys.modules, os.getcwd, sys.getrecursionlimit

        def folder() -> object:
            try:
                return getcwd()
            except OSError:
                return None

        def logging() -> object:
            if "logging" not in modules:
                return 0, [], [("root", 30, True, False)]  # as it is once imported, which changes nothing
            manager = modules["logging"].root.manager
            loggers = [log for log in (manager.root, *manager.loggerDict.values()) if hasattr(log, "level")]
            added = [(log.name, type(handler)) for log in loggers for handler in log.handlers + log.filters]
            # pytest adds handlers of its own for each test.
            handlers = [(name, kind.__name__) for name, kind in added if not str(kind.__module__).startswith("_pytest") and kind.__name__ != "NullHandler"]
            levels = [(log.name, log.level, log.propagate, log.disabled) for log in loggers if log.level or log.disabled or not log.propagate]
            return manager.disable, handlers, levels

        def precision() -> object:
            context = modules["decimal"].getcontext() if "decimal" in modules else None
            return context and (context.prec, context.rounding) != (28, "ROUND_HALF_EVEN") and (context.prec, context.rounding) or None

        setlocale = functools.partial(locale.setlocale, locale.LC_ALL)
        settings = {"the working folder": folder, "the settings of loggers": logging, "the decimal context": precision}
        return {**settings, "the recursion limit": limit, "the locale": setlocale}
