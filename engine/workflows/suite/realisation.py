"""Measuring one realisation: from its fields, in memory or streamed, to its spectra."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.cosmology.background import flow_rate, scale_factor
from engine.data import Field, Modes, Particles
from engine.errors import concerning
from engine.field.lattices import is_sampled, require_below_nyquist, shot_noise_of, species_of
from engine.field.modes import modes_of, reach_of, truncated
from engine.field.resolution import shows_its_lattice
from engine.field.sphere import sphere_of
from engine.guards import growth, pairing
from engine.guards.paired_modes import GUARDED_RADIUS
from engine.guards.points import require_sound
from engine.guards.velocities import theta_over_delta, with_trusted_velocities
from engine.renormalisation.cutoffs import field_cutoffs, regression_cutoffs
from engine.renormalisation.field_equations import shows_shot_noise
from engine.renormalisation.field_measurement import DISPLACED_REACH, LEAST_GROWTH, measure_field
from engine.renormalisation.measurement import (
    SIGNATURE_MODES,
    Measurement,
    Tracer,
    operator_spectra,
    operators_for,
    tracer_field,
)
from engine.runtime.parallel import Advance, spread, unheard
from engine.spectrum import shell_spectra
from engine.tracers.samples import Sample
from engine.workflows.suite.setup import Setup

_REGRESSION_MARGIN = 1.25  # so that the stored shells reach past its cutoffs


def _require_enough_particles(field: Field, setup: Setup) -> None:
    """Refuse a cutoff beyond a simulation's Nyquist frequency."""
    if (count := sum(species_of(field))) and not is_sampled(field):
        require_below_nyquist(np.cbrt(count), setup.box, max(setup.cutoffs), "lower it")


def _resolved(fields: Sequence[Field], initial: Field | None, setup: Setup) -> float:
    """The radius up to which the recommended schemes may trust the matter, which is the first of
    the `fields`, its tracers and its initial conditions.

    That is two thirds of the Nyquist frequency of any mesh or lattice. Stored modes serve to their
    end, but the initial ones must reach further, for the displacements.
    """
    simulated = [fields[0]] if initial is None else [fields[0], initial]
    limits = [np.cbrt(sum(species_of(each))) / 3 for each in simulated]
    limits += [reach_of(each) / (1 if isinstance(each, Modes) else 1.5) for each in fields]
    limits += [reach_of(each) / 1.5 for each in simulated[1:]] + [(setup.mesh or 0) / 3]
    return float(min(limit for limit in limits if limit))


def matter_modes(
    matter: Field,
    setup: Setup,
    radius: float,
    advance: Advance = unheard,
) -> Modes:
    """The matter's density and velocity divergence for |n| < radius."""
    rate = flow_rate(scale_factor(setup.redshift), setup.cosmology)
    painting = setup.painting(species_of(matter))
    return modes_of(matter, setup.box, radius, painting, flow_rate=rate, advance=advance)


def _initial_modes(
    initial: Field, matter: Modes, setup: Setup, cutoffs: Sequence[float], advance: Advance
) -> Modes:
    """The initial field's modes, as far as the matter's and as the displacements of scheme field at
    its `cutoffs` need them, after checking that they grew into this matter."""
    require_sound(initial)
    _require_enough_particles(initial, setup)
    box, careful = setup.box, setup.initial_painting(species_of(initial))
    wanted = DISPLACED_REACH * max(cutoffs, default=0) * box / (2 * np.pi)
    nyquist = np.cbrt(sum(species_of(initial))) / 2 or reach_of(initial)
    radius = max(matter.radius, min(wanted, nyquist, careful.side / 2))
    modes = modes_of(initial, box, radius, careful, advance=advance)
    shared = truncated(modes, box, matter.radius)
    pairing.require_structure(shared)
    pairing.require_initial_of(shared, matter, box, pairing.harmless_offset(max(setup.cutoffs)))
    growth.require_even_growth(shared, matter)
    return modes


def _why_no_field(setup: Setup, cutoffs: Sequence[float]) -> str:
    """Why scheme field could not be measured at its `cutoffs`, if it had any."""
    if cutoffs:
        return (
            f"the initial conditions are taken for particles, and grew under {LEAST_GROWTH}-fold. "
            'If they are a linear field, state `window` as "none"'
        )
    if field_cutoffs(setup.box, setup.redshift, setup.cosmology):
        return "the particles or meshes are too coarse; it needs about 15 or more along the box"
    return "the box is too small to hold enough linear modes; it needs 190 Mpc/h at z = 0"


def measure_realisation(
    matter: Field,
    samples: Mapping[str, Sample],
    initial: Field | None,
    setup: Setup,
    labels: Mapping[str, object] | None = None,
    advance: Advance = unheard,
    keep: Callable[[Modes, dict[str, Modes]], None] = lambda matter, tracers: None,
) -> Measurement:
    """Every spectrum of one realisation, after checking that its fields belong together.

    `labels` gives what errors should call "matter", "initial" and "tracers.NAME". `keep` is shown
    the modes of the matter and the tracers.
    """
    box, fields = setup.box, [matter, *(sample.field for sample in samples.values())]
    resolved = _resolved(fields, initial, setup)
    epoch = box, setup.redshift, setup.cosmology
    long = _REGRESSION_MARGIN * max(regression_cutoffs(*epoch, resolved))
    wants_field = setup.scheme_field and samples and initial is not None
    cutoffs = field_cutoffs(*epoch, resolved) if wants_field else []
    if samples:
        setup = replace(setup, further=min(max([long, *cutoffs]), resolved * 2 * np.pi / box))
    radius = setup.reach
    painting = setup.painting(species_of(matter))
    share = 0.9 if initial is None else 0.45

    def named(key: str) -> object:
        return (labels or {}).get(key, key)

    # The guards see more modes than the fits, where there are any: small samples need them.
    reach = max(radius, min(GUARDED_RADIUS, painting.side / 3, *map(reach_of, fields)))
    tolerance = pairing.harmless_offset(max(setup.cutoffs))
    tracers = {}
    for name, sample in samples.items():  # first, since they are quick and may be refused
        with concerning(named(f"tracers.{name}")):
            if not sample.rank:  # samples of halos were checked as one catalogue
                require_sound(sample.field)
            tracers[name] = modes_of(sample.field, box, reach, painting)
            pairing.require_structure(tracers[name])
    with concerning(named("matter")):
        require_sound(matter)
        _require_enough_particles(matter, setup)
        modes = matter_modes(matter, setup, reach, lambda done: advance(share * done))
        pairing.require_structure(modes)
        ratio = theta_over_delta(modes)
        modes = with_trusted_velocities(modes)
    timed = not shows_its_lattice(
        species_of(matter), box, min(reach, GUARDED_RADIUS), setup.redshift
    )

    def evidence_of(name: str) -> pairing.Evidence:
        halos = bool(samples[name].rank)
        with concerning(named(f"tracers.{name}")):
            found = pairing.require_tracer_of(
                tracers[name], modes, box, tolerance, halos=halos, timed=timed
            )
            if halos and not timed:
                growth.require_matter_evolved(tracers[name], modes, box)
        return found

    evidence = dict(zip(tracers, spread(evidence_of, tracers), strict=True))
    modes = truncated(modes, box, radius)
    tracers = {name: truncated(each, box, radius) for name, each in tracers.items()}
    early, sums = None, {}
    if initial is not None:
        with concerning(named("initial")):
            early = _initial_modes(
                initial, modes, setup, cutoffs, lambda done: advance(share * (1 + done))
            )
        if cutoffs:
            sums = measure_field(
                modes, [*tracers.values()], early, box, cutoffs, setup.stated_growth
            )
    keep(modes, tracers)
    notes = [note for each in (modes, *tracers.values()) for note in each.notes]
    if modes.no_theta:
        notes.append(f"Gamma3 is left out of the paper's models: {modes.no_theta}.")
    if wants_field and not sums:
        notes.append(
            f"Scheme field is left out, so only b1R is given: {_why_no_field(setup, cutoffs)}."
        )
    noise = shot_noise_of(matter, modes) * box**3
    poisson = (modes.shot_noise or 0.0) * box**3
    if sums and (sampled := shows_shot_noise(sums[max(sums)], poisson)) is not None:
        noise = poisson if sampled else 0.0
    elif samples and isinstance(matter, Particles) and not noise:
        notes.append(
            "The matter's rows make a cube, so they are taken for a whole simulation. If they are "
            "a random sample, leave one out, and their shot noise will be subtracted."
        )
    long_fields = {"delta": modes.delta} | {
        tracer_field(name): each.delta for name, each in tracers.items()
    }
    return Measurement(
        box=float(box),
        redshift=float(setup.redshift),
        spectra=operator_spectra(modes, tracers, early, box, setup.cutoffs),
        long=shell_spectra(long_fields, sphere_of(min(radius, long * box / (2 * np.pi))), box),
        field=sums,
        tracers=tuple(
            Tracer(
                name=name,
                density=each.shot_noise and 1 / (each.shot_noise * box**3),
                rank=samples[name].rank,
                evidence=evidence[name],
                masses=samples[name].masses,
            )
            for name, each in tracers.items()
        ),
        gaussian_initial=early is not None and early.gaussian,
        signature=modes.delta[:SIGNATURE_MODES].copy(),
        notes=tuple(notes),
        theta_over_delta=ratio,
        initial_redshift=setup.initial_redshift,
        matter_noise=noise,
        operators=operators_for(has_initial=initial is not None, has_tracers=bool(samples)),
    )
