"""Finds the files that a test, or a fixture that tests share, leaves for later tests."""

from __future__ import annotations

import os
import sys
import zlib
from typing import Any

# These audit events are raised before the call. The numbers say which arguments are paths that it removes, and that it makes.
EVENTS: dict[str, tuple[int | None, int | None]] = {
    "open": (None, 0),
    "os.mkdir": (None, 0),
    "os.link": (None, 1),
    "os.symlink": (None, 1),
    "os.rename": (0, 1),
    "os.remove": (0, None),
    "os.rmdir": (0, None),
    "shutil.rmtree": (0, None),
    "tempfile.mkdtemp": (None, 0),
    "tempfile.mkstemp": (None, 0),
}
# A test may replace these.
abspath, fsdecode, read, close, os_open = os.path.abspath, os.fsdecode, os.read, os.close, os.open


class Files:
    """The paths that one test or fixture has changed."""

    def __init__(self) -> None:
        # removed has, for each, whether the first change was to remove it.
        self.removed: dict[str, bool] = {}
        # private has those whose names no other test can know, each with a separator after it.
        self.private: tuple[str, ...] = ()

    def note(self, event: str, args: tuple[Any, ...], *, by_runner: bool) -> None:
        """Takes in an audit event. Logs are left out, since tests add to them and do not read them."""
        if event == "open" and args[2] & os.O_APPEND or event in ("os.remove", "os.rmdir") and args[1] != -1:  # the latter is part of removing a tree
            return
        for removes, at in zip((True, False), EVENTS[event]):
            if at is None or not isinstance(args[at], (str, bytes, os.PathLike)):
                continue
            path = abspath(fsdecode(args[at]))
            if by_runner and event == "os.mkdir" or event.startswith("tempfile.") and os.path.dirname(path) == sys.modules["tempfile"].tempdir:
                self.private += (path + os.sep,)
            elif not by_runner:
                self.removed.setdefault(path, removes)

    def left(self) -> list[tuple[str, int]]:
        """Returns the name and a digest of each that is there now, or was before and is gone."""
        paths = [path for path in self.removed if not (path + os.sep).startswith(self.private) and not is_cache(path)]
        found = [(os.path.basename(path), digest or 1) for path in paths if (digest := digest_of(path)) or self.removed[path]]
        self.removed.clear()
        return found


def is_cache(path: str) -> bool:
    return path.startswith("/dev/") or any(f"{os.sep}{name}{os.sep}" in path + os.sep for name in ("__pycache__", ".cache", ".hypothesis"))


def digest_of(path: str) -> int:
    """Returns 0 if nothing is there. Only the start of a file counts."""
    try:
        file = os_open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError as error:
        return 0 if isinstance(error, (FileNotFoundError, NotADirectoryError)) else 2
    try:
        return zlib.crc32(read(file, 1 << 16)) + 3
    except OSError:  # it is a folder
        return 2
    finally:
        close(file)
