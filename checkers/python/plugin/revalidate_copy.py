"""Makes an editable installation of the project lead to a copy of the workspace."""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any


def redirect(original: str, copy: str) -> None:
    """Has every import that would load a file of the original load the copy's."""

    def moved(path: str) -> str:
        real = os.path.realpath(path)
        if not os.path.isabs(path) or not os.path.join(real, "").startswith(os.path.join(original, "")):
            return path
        in_copy = copy + real[len(original) :]
        return path if os.path.realpath(in_copy) == real else in_copy  # an environment is linked, and not copied

    class Finder:
        def __init__(self, finder: Any) -> None:
            self.finder = finder

        def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
            spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
            if spec is None or spec.origin is None or moved(spec.origin) == spec.origin:
                return spec
            return importlib.util.spec_from_file_location(name, moved(spec.origin))

    sys.path[:] = [moved(folder) if isinstance(folder, str) else folder for folder in sys.path]
    sys.meta_path[:] = [Finder(finder) if "editable" in str(getattr(finder, "__module__", "")) else finder for finder in sys.meta_path]
