"""One realisation's tracers and operators in real space, for looking at."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.data import Modes
from engine.field import fft
from engine.field.sphere import sphere_of
from engine.renormalisation.measurement import operator_modes

LARGEST_RADIUS = 64.0  # of the modes that are kept, in fundamental frequencies
PLANES = 24


@dataclass(frozen=True, eq=False)
class StoredFields:
    """A realisation's name and box, and the modes of its matter and of each tracer."""

    realisation: str
    box: float
    matter: Modes
    tracers: dict[str, Modes]

    @property
    def reach(self) -> float:
        """The largest cutoff that the modes serve, h/Mpc."""
        return self.matter.radius * 2 * np.pi / self.box * (1 + 1e-9)


@lru_cache(maxsize=8)
def planes_of(fields: StoredFields, tracer: str | None, cutoff: float) -> dict[str, np.ndarray]:
    """Each field below the cutoff, as (x, y, PLANES) at z = 0, L/PLANES, and so on."""
    sphere = sphere_of(cutoff * fields.box / (2 * np.pi))
    chosen = {tracer: fields.tracers[tracer]} if tracer else {}
    modes = operator_modes(fields.matter, chosen, None, sphere, fields.box)
    side = PLANES * int(np.ceil(fft.fast_size(max(3 * sphere.reach, 96)) / PLANES))
    return {
        name: sphere.meshes(values[None, : len(sphere)], side)[0, ..., :: side // PLANES].copy()
        for name, values in modes.items()
    }
