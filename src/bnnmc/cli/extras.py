"""Optional libraries, with the command that installs a missing one."""

from importlib import import_module
from types import ModuleType


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"{purpose} needs {module}: pip install {module.replace('_', '-')}"
        ) from None
