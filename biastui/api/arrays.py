"""The Python API for data in memory. No function here changes its arguments or writes a result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from biastui.api.stated import agreed, parameters_of
from biastui.api.theory import theory_for
from engine.choices import AlphaMethod, Assignment, Method
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.spheres import counting as spheres
from engine.data import Field, Halos, Particles, positive_numbers
from engine.errors import InputError, concerning
from engine.field.box_filling import extent_of
from engine.formats.source import merged_cosmology
from engine.guards.points import require_about_one_box, require_sound
from engine.renormalisation.analysis import analyse
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import SuiteResult
from engine.renormalisation.suite import gather_suite
from engine.simulation import box as simulation
from engine.study.validation import settings_of
from engine.tracers.power import Axis, PowerOptions, PowerResult, power_of_fields
from engine.tracers.samples import Sample, select_samples
from engine.workflows.linear_theory import theory_of
from engine.workflows.suite.measuring import require_same_cosmology
from engine.workflows.suite.realisation import Setup, measure_realisation

FieldLike = Field | Halos | np.ndarray
"""Particles, Halos, a Mesh, or a bare (N, 3) array of positions."""


def as_field(value: FieldLike) -> Field:
    """What the engine takes, from what a user may pass."""
    if isinstance(value, Halos):
        return Particles(value.positions)
    if isinstance(value, str | PathLike) or np.isscalar(value) or value is None:
        raise InputError(
            f"a field must be an array or object, not {value!r}; biastui.read opens a file"
        )
    if isinstance(value, np.ndarray) and value.ndim == 3:
        raise InputError("a mesh must state its window: pass Mesh(values, window=...)")
    return value if isinstance(value, Field) else Particles(np.asarray(value))


def measure(
    matter: FieldLike,
    *,
    box: float,
    cutoffs: Sequence[float] = (0.05, 0.1, 0.2),
    halos: Halos | None = None,
    mass_edges: Sequence[float] | None = None,
    number_densities: Sequence[float] | None = None,
    tracers: Mapping[str, FieldLike] | None = None,
    initial: FieldLike | None = None,
    redshift: float | None = None,
    cosmology: Cosmology | None = None,
    mesh: int | None = None,
    assignment: Assignment | None = None,
    interlace: bool | None = None,
) -> Measurement:
    """Every auto and cross spectrum of one realisation's tracers and bias operators.

    The arguments mean what the keys of a study file do. The redshift and cosmology default to
    those of any files that were `read`, and then to 0 and Planck 2015.
    """
    if halos is None and (mass_edges is not None or number_densities is not None):
        raise InputError("mass_edges and number_densities need `halos`")
    if not isinstance(halos, Halos | None) or not isinstance(tracers, Mapping | None):
        raise InputError("`halos` must be Halos(positions, masses), and `tracers` a dict by name")
    early = agreed(box, None, parameters_of(cosmology), [initial])
    stated = agreed(box, redshift, early.cosmology, [matter, halos, *(tracers or {}).values()])
    setup = Setup(
        box,
        positive_numbers(cutoffs, "cutoffs"),
        stated.redshift or 0.0,
        theory_of(stated.cosmology).cosmology,
        mesh,
        assignment,
        interlace,
    )
    samples = {} if halos is None else select_samples(halos, box, mass_edges, number_densities)
    if shared := set(samples) & set(tracers or {}):
        raise InputError(f"two tracers are called {shared.pop()!r}; rename one")
    samples |= {name: Sample(as_field(tracer)) for name, tracer in (tracers or {}).items()}
    measurement = measure_realisation(
        as_field(matter), samples, None if initial is None else as_field(initial), setup
    )
    return replace(measurement, initial_redshift=early.redshift, cosmology=stated.cosmology)


def fit(
    measurements: Iterable[Measurement] | Measurement,
    *,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
    likelihood: Method | None = None,
    alpha: AlphaMethod | None = None,
    bin_width: float | None = None,
    k_max: float | None = None,
    seed: int = 0,
) -> SuiteResult:
    """Renormalise and fit a suite. A generator of measurements keeps one box in memory at a time.

    `cosmology` defaults to that of the measurements, and `power` is the linear spectrum at z = 0.
    The other options are those of a study's [fit] table.
    """
    keys = {"likelihood": likelihood, "alpha": alpha, "bin_width": bin_width, "k_max": k_max}
    options = settings_of(FitOptions, keys | {"seed": seed})
    table = theory_for(cosmology, power).table
    members = [measurements] if isinstance(measurements, Measurement) else measurements
    stated: dict[str, float] = {}

    def named() -> Iterator[tuple[str, Measurement]]:
        for index, each in enumerate(members):
            own = dict(each.cosmology or {})
            require_same_cosmology(str(index), own, stated)
            stated.update(own)
            yield str(index), each

    suite = gather_suite(named(), bin_width)
    with concerning("the measured suite"):
        theory = theory_of(merged_cosmology(parameters_of(cosmology), stated), table)
    result = analyse(suite, theory.cosmology, theory.power, options)
    return replace(result, warnings=theory.notes + result.warnings)


def power(
    field: FieldLike,
    other: FieldLike | None = None,
    *,
    box: float,
    mesh: int | None = None,
    assignment: Assignment = "tsc",
    interlace: bool = True,
    redshift_space: bool = False,
    multipoles: bool = False,
    axis: Axis = "z",
    redshift: float | None = None,
    cosmology: Cosmology | None = None,
) -> PowerResult:
    """The power spectrum of a field, or its cross spectrum with another.

    `redshift_space` moves points along the axis by their velocities, and adds the multipoles.
    """
    fields = [as_field(each) for each in (field, other) if each is not None]
    stated = agreed(
        box, redshift, parameters_of(cosmology), [field, other], same_epoch=redshift_space
    )
    options = PowerOptions(
        mesh,
        assignment,
        interlace,
        redshift_space,
        multipoles,
        axis,
        stated.redshift,
        stated.cosmology,
    )
    return power_of_fields(fields, box, options)


def count_in_spheres(
    points: np.ndarray, centres: np.ndarray, radii: Sequence[float], box: float | None = None
) -> np.ndarray:
    """Counts (radii, C) of points (N, 3) at or within each radius of the centres (C, 3).

    Distances are worked out in double precision, and are periodic if there is a `box`.
    """
    given = {"points": Particles(np.asarray(points)), "centres": Particles(np.asarray(centres))}
    require_sound(given["points"])
    if box is not None:
        for name, each in given.items():
            with concerning(name):
                require_about_one_box(each.positions, box)
        extent_of(given["points"].positions).require_scale(box)
    return spheres.count_in_spheres(points, centres, radii, box)


def simulate_box(
    *,
    box: float,
    particles: int,
    seed: int,
    realisation: int = 0,
    steps: int = 10,
    redshift: float = 0.0,
    halos: simulation.HaloKind = "fof",
    force_mesh: int = 2,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> simulation.Box:
    """Simulate `particles`^3 particles: the box that `simulate_suite` makes for this seed and
    realisation. Pass its `matter`, `halos` and `linear` (as `initial`) to `measure`."""
    theory = theory_for(cosmology, power)
    recipe = simulation.Recipe(box, particles, steps, redshift, theory.cosmology, halos, force_mesh)
    return simulation.simulate_box(recipe, theory.power, seed, realisation)
