"""Measuring one realisation: from its fields, in memory or streamed, to its spectra."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.choices import Assignment
from engine.cosmology.background import flow_rate, scale_factor
from engine.cosmology.parameters import Cosmology
from engine.data import Field, Modes
from engine.errors import InputError, concerning
from engine.field.lattices import is_sampled, require_below_nyquist, shot_noise_of, species_of
from engine.field.modes import Painting, modes_of, reach_of, truncated
from engine.field.resolution import choose_painting, shows_its_lattice
from engine.guards import growth, pairing
from engine.guards.paired_modes import GUARDED_RADIUS
from engine.guards.points import require_sound
from engine.guards.velocities import theta_over_delta, with_trusted_velocities
from engine.renormalisation.measurement import (
    SIGNATURE_MODES,
    Measurement,
    Tracer,
    operator_spectra,
)
from engine.renormalisation.suite import FIRST_BIN
from engine.runtime.parallel import Advance, spread, unheard
from engine.tracers.samples import Sample

_LARGEST_RADIUS = 512


@dataclass(frozen=True)
class Setup:
    """The box in Mpc/h, its epoch, the cutoffs in h/Mpc, and any choices about painting."""

    box: float
    cutoffs: Sequence[float]
    redshift: float
    cosmology: Cosmology
    mesh: int | None = None
    assignment: Assignment | None = None
    interlace: bool | None = None

    def __post_init__(self) -> None:
        if not 0 < self.box < np.inf:
            raise InputError(f"the box must be a positive length in Mpc/h, not {self.box}")
        if not self.cutoffs:
            raise InputError("give one or more cutoffs, in h/Mpc")
        k_f = 2 * np.pi / self.box
        if min(self.cutoffs) < FIRST_BIN * k_f:
            raise InputError(
                f"the cutoff {min(self.cutoffs):g} h/Mpc is below the first modes of a box of "
                f"{self.box:g} Mpc/h, which lie at {k_f:.3g} to {FIRST_BIN * k_f:.3g}; use cutoffs "
                f"of about {4 * k_f:.2g} or more"
            )
        if self.radius > _LARGEST_RADIUS:
            raise InputError(
                f"the cutoff {max(self.cutoffs):g} h/Mpc is over {_LARGEST_RADIUS} times the "
                f"fundamental frequency of a box of {self.box:g} Mpc/h; check the units of both"
            )

    @property
    def radius(self) -> float:
        """The largest cutoff in units of the fundamental frequency."""
        return max(self.cutoffs) * self.box / (2 * np.pi)

    def painting(self, species: Sequence[int]) -> Painting:
        """How to paint the matter, which has these particles if any, and its tracers."""
        return choose_painting(
            self.box,
            self.radius,
            species,
            self.redshift,
            side=self.mesh,
            assignment=self.assignment,
            interlace=self.interlace,
        )

    def initial_painting(self, species: Sequence[int]) -> Painting:
        """How to paint initial particles, whose tiny displacements need the most careful way."""
        return choose_painting(
            self.box, self.radius, species, np.inf, assignment="tsc", interlace=True
        )


def _require_enough_particles(field: Field, setup: Setup) -> None:
    """Refuse a cutoff beyond a simulation's Nyquist frequency."""
    if (count := sum(species_of(field))) and not is_sampled(field):
        require_below_nyquist(np.cbrt(count), setup.box, max(setup.cutoffs), "lower it")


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
    box, radius = setup.box, setup.radius
    painting = setup.painting(species_of(matter))
    share = 0.9 if initial is None else 0.45

    def named(key: str) -> object:
        return (labels or {}).get(key, key)

    # The guards see more modes than the fits, where there are any: small samples need them.
    fields = [matter, *(sample.field for sample in samples.values())]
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
    linear = None
    if initial is not None:
        with concerning(named("initial")):
            require_sound(initial)
            _require_enough_particles(initial, setup)
            careful = setup.initial_painting(species_of(initial))
            linear = modes_of(
                initial, box, radius, careful, advance=lambda done: advance(share * (1 + done))
            )
            pairing.require_structure(linear)
            pairing.require_initial_of(linear, modes, box, tolerance)
            growth.require_even_growth(linear, modes)
    keep(modes, tracers)
    notes = [note for each in (modes, *tracers.values()) for note in each.notes]
    if modes.no_theta:
        notes.append(f"Gamma3 is left out: {modes.no_theta}.")
    return Measurement(
        float(box),
        float(setup.redshift),
        operator_spectra(modes, tracers, linear, box, setup.cutoffs),
        tuple(
            Tracer(
                name,
                each.shot_noise and 1 / (each.shot_noise * box**3),
                samples[name].rank,
                evidence[name],
            )
            for name, each in tracers.items()
        ),
        linear is not None and linear.gaussian,
        modes.delta[:SIGNATURE_MODES].copy(),
        tuple(notes),
        ratio,
        matter_noise=shot_noise_of(matter, modes) * box**3,
    )
