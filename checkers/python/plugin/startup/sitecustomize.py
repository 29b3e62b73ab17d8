"""Loads the plugin for unittest into each Python that a command starts, since unittest has no way to load one."""

import os
import sys

here, this = os.path.dirname(os.path.abspath(__file__)), sys.modules[__name__]
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
if sys.version_info >= (3, 9):  # noqa: UP036 (a launcher may have an older Python than the tests)
    sys.path.insert(0, os.path.dirname(here))
    try:
        __import__("revalidate_unittest")
    finally:
        sys.path.remove(os.path.dirname(here))

# This module hides any other of its name.
del sys.modules[__name__]
try:
    __import__(__name__)
except ImportError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, this)
