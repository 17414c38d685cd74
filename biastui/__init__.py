"""Measure how halos and galaxies trace matter.

Lengths are comoving Mpc/h, masses Msun/h and velocities peculiar km/s. The names below are the
whole public interface; each is imported when first used, so that the command starts quickly.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any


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

_HOMES = {
    "biastui.api.arrays": ("count_in_spheres", "fit", "measure", "power", "simulate_box"),
    "biastui.api.survey": ("biasing_function",),
    "biastui.api.files": ("inspect", "init", "read"),
    "biastui.api.halos": ("measure_halos", "populate_halos", "predict_halos"),
    "biastui.api.harness": ("compare", "verify"),
    "biastui.api.reports": ("report",),
    "biastui.api.theory": ("loop_integrals", "published_bias"),
    "engine.perturbation.halo_matter": ("Bias",),
    "biastui.api.studies": ("fit_study", "measure_study", "run_study", "simulate_suite"),
    "engine.cosmology.parameters": ("Cosmology",),
    "engine.cosmology.linear": ("LinearPower", "linear_power"),
    "engine.counts_in_cells.catalogue.galaxies": ("Galaxies",),
    "engine.data": ("Halos", "Mesh", "Particles"),
    "engine.errors": ("InputError",),
    "engine.runtime.parallel": ("use_threads",),
    "engine.runtime.json_values": ("plain",),
    "engine.renormalisation.measurement": ("Measurement",),
    "engine.renormalisation.results": ("SuiteResult",),
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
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
