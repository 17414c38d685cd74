"""One realisation's tracers and operators in real space, for looking at."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.data import Modes
from engine.field import fft
from engine.field.sphere import sphere_of
from engine.operators.table import CutField, operator_modes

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
    """The "tracer" and each operator below the cutoff: (x, y, PLANES), at z = 0, L/PLANES, ..."""
    sphere = sphere_of(cutoff * fields.box / (2 * np.pi))
    modes = {"tracer": fields.tracers[tracer].delta} if tracer else {}
    modes |= operator_modes(CutField(fields.matter, sphere, fields.box))
    side = PLANES * int(np.ceil(fft.fast_size(max(3 * sphere.reach, 96)) / PLANES))
    return {
        name: sphere.meshes(values[None, : len(sphere)], side)[0, ..., :: side // PLANES].copy()
        for name, values in modes.items()
    }
