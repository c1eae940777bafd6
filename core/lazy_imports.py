"""Importing a library without the dependencies that a command may never use."""

import sys
from importlib import import_module


def import_lazily(module_name: str) -> None:
    """Import `module_name`, treating the import statements that it runs as `lazy`."""
    previous_mode = sys.get_lazy_imports()
    sys.set_lazy_imports("all")
    try:
        import_module(module_name)
    finally:
        sys.set_lazy_imports(previous_mode)
