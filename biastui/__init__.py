"""Measure how halos and galaxies trace matter.

Lengths are comoving Mpc/h, masses Msun/h and velocities peculiar km/s. The names in
__init__.pyi are the whole public interface. Each is imported when first used, so that the command
starts quickly.
"""

import ast
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType


def _import_engine() -> None:
    """Import our `engine` package, unless a module of the user's has the name. That is not run."""
    ours = Path(__file__).resolve().parents[1] / "engine" / "__init__.py"
    found = find_spec("engine")
    if found and found.origin and Path(found.origin).resolve() != ours:
        message = f"{found.origin} hides biastui's own package `engine`; rename or move it"
        if Path(sys.argv[0]).name not in ("biastui", "-m"):
            raise ImportError(message)
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
    import_module("engine")


_import_engine()

_MODULE_OF = {
    alias.name: str(statement.module)
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("biastui")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'biastui' has no attribute {name!r}")
    found = getattr(import_module(_MODULE_OF[name]), name)
    if isinstance(found, FunctionType):
        found = import_module("biastui.api.arguments").checked(found)
        found.__module__ = __name__  # so that pickle finds this function, and not the one inside
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
