"""Tells which functions were entered, in ways that leave coverage.py and debuggers their own hooks."""

from __future__ import annotations

import contextlib
import importlib
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any


class Calls:
    """Uses `sys.monitoring` from Python 3.12, and the profiler that is written in C before that."""

    def __init__(self) -> None:
        # Code objects compare by content, so they are kept in a list or by id.
        self.entered: list[CodeType] = []
        self.threaded: dict[int, CodeType] = {}
        self.thread = threading.get_ident()
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.profiler: Any = None

    def start(self) -> None:
        if self.monitoring is None:
            self.profiler = importlib.import_module("_lsprof").Profiler(subcalls=False, builtins=False)
            threading.setprofile(self.in_thread)
            self.profiler.enable()
            return
        enter, get_ident, disable, events = self.entered.append, threading.get_ident, self.monitoring.DISABLE, self.monitoring.events

        def started(code: CodeType, _offset: int) -> object:
            if get_ident() == self.thread:
                enter(code)
            else:
                self.threaded[id(code)] = code
            return disable

        # The other ids are set aside for debuggers, coverage, profilers and optimisers.
        tool = 3 if self.monitoring.get_tool(3) is None else 4
        self.monitoring.use_tool_id(tool, "revalidate")
        self.monitoring.register_callback(tool, events.PY_START, started)
        self.monitoring.register_callback(tool, events.PY_RESUME, started)
        self.monitoring.set_events(tool, events.PY_START | events.PY_RESUME)

    def in_thread(self, frame: FrameType, event: str, _arg: object) -> None:
        if event == "call":
            self.threaded[id(frame.f_code)] = frame.f_code

    def displaced(self, caller: FrameType) -> bool:
        """Reports whether a caller that sets a profiler takes the place of this one."""
        return self.profiler is not None and caller.f_code.co_name != "_bootstrap_inner"

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the profiler meanwhile, which lists a call that has not returned only once it is stopped."""
        if self.profiler is not None:
            self.profiler.disable()
        try:
            yield
        finally:
            if self.profiler is not None:
                self.profiler.enable()

    def take(self) -> tuple[list[CodeType], list[CodeType]]:
        """Returns what the first thread and what others entered since the last call. Pause first."""
        if self.profiler is None:
            here = self.entered[:]
            del self.entered[: len(here)]
        else:
            here = [entry.code for entry in self.profiler.getstats() if isinstance(entry.code, CodeType)]
            self.profiler.clear()
        elsewhere = []
        while self.threaded:
            elsewhere.append(self.threaded.popitem()[1])
        return here, elsewhere

    def renew(self) -> None:
        """Makes `take` report again the functions that it has reported. That slows the next call of every function."""
        if self.profiler is None:
            self.monitoring.restart_events()


def other_frames() -> Iterator[FrameType]:
    """Yields the calls that other threads are in the middle of."""
    for thread, innermost in sys._current_frames().items():
        frame: FrameType | None = innermost
        while frame is not None and thread != threading.get_ident():
            yield frame
            frame = frame.f_back
