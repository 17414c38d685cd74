"""Everything that the fits need from one realisation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.data import Modes
from engine.field.sphere import sphere_of
from engine.guards.pairing import Evidence
from engine.operators.table import MEASURED, CutField, operator_modes
from engine.renormalisation.field_equations import FieldSums
from engine.runtime.parallel import spread
from engine.spectrum import Spectra, shell_spectra
from engine.tracers.samples import Masses

SIGNATURE_MODES = 40  # those with |n|^2 <= 6


@dataclass(frozen=True)
class Tracer:
    """A sample's name, its number density in (h/Mpc)^3, and the cumulative densities that bound
    it among halos ranked by mass. The last two are None where they are not known.

    `evidence` is what this box shows of whether the sample belongs with the matter.
    """

    name: str
    density: float | None = None
    rank: tuple[float, float] | None = None
    evidence: Evidence | None = None
    masses: Masses | None = None


@dataclass(frozen=True)
class Measurement:
    """Spectra per shell at each cutoff, among the tracers and the fields of `operator_modes`.

    `long` holds those of the matter and the tracers again, as far as the regression needs them, and
    `field` the sums of scheme field at its own cutoffs.
    `operators` are those that were looked for, whether or not these files could give them.
    `gaussian_initial` says that the initial conditions are a linear field, not particles.
    `signature` holds the matter's longest modes, which identify the realisation, and
    `theta_over_delta` is measured on those with |n|^2 <= 3. `matter_noise`, (Mpc/h)^3, is the shot
    noise of matter particles that are a random sample; a whole lattice of them has none.
    `mass_definition` names the column that the halos were ranked by. `cosmology` holds the
    parameters that were stated to the API; a study keeps its own.
    """

    box: float
    redshift: float
    spectra: dict[float, Spectra]
    long: Spectra
    field: dict[float, FieldSums]
    tracers: tuple[Tracer, ...]
    gaussian_initial: bool
    signature: np.ndarray
    notes: tuple[str, ...] = ()
    theta_over_delta: float | None = None
    initial_redshift: float | None = None
    matter_noise: float = 0.0
    mass_definition: str | None = None
    cosmology: Mapping[str, float] | None = None
    operators: tuple[str, ...] = MEASURED


def operators_for(*, has_initial: bool, has_tracers: bool) -> tuple[str, ...]:
    """What a measurement looks for today. "field" stands for the operators of that scheme."""
    return (*MEASURED, "field") if has_initial and has_tracers else MEASURED


def tracer_field(name: str) -> str:
    """The name of a tracer's field among the spectra."""
    return f"tracer:{name}"


def operator_spectra(
    matter: Modes,
    tracers: Mapping[str, Modes],
    initial: Modes | None,
    box: float,
    cutoffs: Sequence[float],
) -> dict[float, Spectra]:
    """The spectra of a `Measurement`, from modes that reach the largest cutoff."""

    def at(cutoff: float) -> Spectra:
        sphere = sphere_of(cutoff / (2 * np.pi / box))
        fields = {tracer_field(name): modes.delta for name, modes in tracers.items()}
        linear = CutField(initial, sphere, box) if initial else None
        fields |= operator_modes(CutField(matter, sphere, box), linear)
        return shell_spectra(fields, sphere, box)

    # The largest cutoff costs more than the rest together, so it gets all the threads to itself.
    *smaller, largest = sorted(cutoffs)
    return dict(zip([*smaller, largest], [*spread(at, smaller), at(largest)], strict=True))
