"""Tells which of some functions were entered, in ways that leave coverage.py and debuggers their own hooks."""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

# Unlike `id`, this raises no audit event.
address = object.__hash__


class Calls:
    """Uses `sys.monitoring` from Python 3.12, and the profiler that is written in C before that."""

    def __init__(self) -> None:
        # Code objects compare by content, so they go by address. Each is kept alive, and its address with it.
        self.watched: dict[int, CodeType] = {}
        self.entered: list[CodeType] = []
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.profiler: Any = None
        self.tool = self.events = 0

    def start(self) -> None:
        if self.monitoring is None:
            self.profiler = importlib.import_module("_lsprof").Profiler(subcalls=False, builtins=False)
            threading.setprofile(self.in_thread)
            self.profiler.enable()
            return
        enter, disable, events = self.entered.append, self.monitoring.DISABLE, self.monitoring.events

        def started(code: CodeType, _offset: int) -> object:
            enter(code)
            return disable

        # The other ids are set aside for debuggers, coverage, profilers and optimisers.
        self.tool, self.events = 3 if self.monitoring.get_tool(3) is None else 4, events.PY_START | events.PY_RESUME
        self.monitoring.use_tool_id(self.tool, "revalidate")
        self.monitoring.register_callback(self.tool, events.PY_START, started)
        self.monitoring.register_callback(self.tool, events.PY_RESUME, started)

    def watch(self, code: CodeType) -> None:
        self.watched[address(code)] = code
        if self.profiler is None:
            self.monitoring.set_local_events(self.tool, code, self.events)

    def in_thread(self, frame: FrameType, event: str, _arg: object) -> None:
        if event == "call" and address(frame.f_code) in self.watched and frame.f_code not in self.entered[-20:]:
            self.entered.append(frame.f_code)

    def displaced(self, caller: FrameType) -> bool:
        """Reports whether a caller that sets a profiler takes the place of this one."""
        return self.profiler is not None and caller.f_code.co_name != "_bootstrap_inner" and caller.f_globals is not globals()

    def pause(self) -> None:
        """Spares the profiler, until `resume`, work that calls nothing of interest."""
        if self.profiler is not None:
            self.profiler.disable()

    def resume(self) -> None:
        if self.profiler is not None:
            self.profiler.enable()

    def take(self) -> list[CodeType]:
        """Returns the watched functions that any thread entered since the last call."""
        entered = self.entered[:]
        del self.entered[: len(entered)]
        if self.profiler is None:
            if not entered:
                return entered
            # Only the functions that have reported are switched on again, so that pytest's own are never slowed.
            switch, tool, events = self.monitoring.set_local_events, self.tool, self.events
            for code in entered:
                switch(tool, code, 0)
                switch(tool, code, events)
            return entered
        self.profiler.disable()  # it lists a call that has not returned only once it is stopped
        entered += [entry.code for entry in self.profiler.getstats() if address(entry.code) in self.watched]
        self.profiler.clear()
        self.profiler.enable()
        return entered


def other_frames() -> Iterator[tuple[int, FrameType]]:
    """Yields the calls that other threads are in the middle of, each with its thread."""
    for thread, innermost in sys._current_frames().items():
        frame: FrameType | None = innermost
        while frame is not None and thread != threading.get_ident():
            yield thread, frame
            frame = frame.f_back
