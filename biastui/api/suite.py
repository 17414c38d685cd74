"""A suite in memory: simulating, measuring and fitting boxes. Nothing here writes a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from biastui.api.cosmology import parameters_of, theory_for
from biastui.api.fields import FieldLike, agreed, as_field
from engine.choices import Assignment
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.data import Halos, positive_numbers
from engine.errors import InputError
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import SuiteResult
from engine.simulation import box as simulation
from engine.simulation.planted import Planted
from engine.study.validation import Setting, settings_of
from engine.tracers.samples import Sample, select_samples
from engine.workflows.linear_theory import theory_of
from engine.workflows.suite.in_memory import fit_measurements
from engine.workflows.suite.realisation import measure_realisation
from engine.workflows.suite.setup import Setup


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
    scheme_field: bool = True,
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
        box=box,
        cutoffs=positive_numbers(cutoffs, "cutoffs"),
        redshift=stated.redshift or 0.0,
        cosmology=theory_of(stated.cosmology).cosmology,
        mesh=mesh,
        assignment=assignment,
        interlace=interlace,
        initial_redshift=early.redshift,
        scheme_field=scheme_field,
    )
    samples = {} if halos is None else select_samples(halos, box, mass_edges, number_densities)
    if shared := set(samples) & set(tracers or {}):
        raise InputError(f"two tracers are called {shared.pop()!r}; rename one")
    samples |= {name: Sample(as_field(tracer)) for name, tracer in (tracers or {}).items()}
    measurement = measure_realisation(
        as_field(matter), samples, None if initial is None else as_field(initial), setup
    )
    return replace(measurement, cosmology=stated.cosmology)


def fit(
    measurements: Iterable[Measurement] | Measurement,
    *,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
    seed: int = 0,
    **keys: Setting,
) -> SuiteResult:
    """Renormalise and fit a suite. A generator of measurements keeps one box in memory at a time.

    `cosmology` defaults to that of the measurements, and `power` is the linear spectrum at z = 0.
    The other arguments are the keys of a study's [fit] table, such as `likelihood` and `k_max`.
    """
    options = settings_of(FitOptions, keys | {"seed": seed})
    table = theory_for(cosmology, power).table
    members = [measurements] if isinstance(measurements, Measurement) else measurements
    return fit_measurements(members, parameters_of(cosmology), table, options)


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
    planted: Sequence[Planted] = (),
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> simulation.Box:
    """Simulate `particles`^3 particles: the box that `simulate_suite` makes for this seed and
    realisation. Pass its `matter`, `halos`, `linear` (as `initial`) and `planted`
    (as `tracers`) to `measure`."""
    theory = theory_for(cosmology, power)
    recipe = simulation.Recipe(
        box, particles, steps, redshift, theory.cosmology, halos, force_mesh, tuple(planted)
    )
    return simulation.simulate_box(recipe, theory.power, seed, realisation)
