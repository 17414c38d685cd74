"""One simulated box, from a seed to particles and halos."""

from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

import numpy as np

from engine.cosmology.background import growth_factor, scale_factor, virial_overdensity
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.data import Halos, Modes, Particles
from engine.errors import InputError
from engine.field.gaussian import gaussian_modes
from engine.field.sphere import sphere_of
from engine.runtime.parallel import Advance, require_memory, unheard
from engine.simulation.friends import friends_of_friends
from engine.simulation.lpt import displacements
from engine.simulation.particle_mesh import evolve
from engine.simulation.planted import Planted, planted_rows, smoothed_variance

INITIAL_REDSHIFT = 127.0  # of the initial conditions that are handed out
LEAST_MEMBERS = 8

HaloKind = Literal["fof", "virial"]


@dataclass(frozen=True)
class Recipe:
    """What to simulate: `particles`^3 in a box of side `box` Mpc/h, in `steps` steps.

    `halos` are friends-of-friends groups: the usual ones, or those of the virial overdensity.
    `force_mesh` is the number of its cells in a particle spacing.
    `planted` tracers have an exactly known bias.
    """

    box: float
    particles: int
    steps: int = 10
    redshift: float = 0.0
    cosmology: Cosmology = field(default_factory=Cosmology)
    halos: HaloKind = "fof"
    force_mesh: int = 2
    planted: tuple[Planted, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.box <= 1e5:
            raise InputError(f"the box must be between 1 and 1e5 Mpc/h, not {self.box:g}")
        if not 8 <= self.particles <= 1600:
            raise InputError(
                f"particles counts one side of the lattice, from 8 to 1600, not {self.particles}"
            )
        if not 1 <= self.steps <= 1000:
            raise InputError(f"steps must be between 1 and 1000, not {self.steps}")
        if not 0 <= self.redshift <= 50:
            raise InputError(f"the redshift must be between 0 and 50, not {self.redshift:g}")
        if self.force_mesh not in (2, 3, 4):
            raise InputError(
                f"the force mesh must have 2, 3 or 4 cells a spacing, not {self.force_mesh}"
            )
        if self.halos not in get_args(HaloKind):
            raise InputError(f'halos must be "fof" or "virial", not {self.halos!r}')
        if len({each.name for each in self.planted if isinstance(each, Planted)}) < len(
            self.planted
        ):
            raise InputError("`planted` must be Planted(b1, tide, density), with no repeats")
        require_memory(self.bytes_needed, f"simulating {self.particles}^3", "use fewer particles")

    @property
    def description(self) -> dict[str, object]:
        """Everything that the boxes depend on, as plain values."""
        planted = [each.name for each in self.planted] or None
        return asdict(self) | {"cosmology": self.cosmology.parameters, "planted": planted}

    def planted_variance(self, power: LinearPower) -> float:
        """That of the field which tracers are planted in, given the spectrum at z = 0. Tracers that
        the particles cannot make are refused."""
        growth = growth_factor(scale_factor(self.redshift), self.cosmology)
        variance = growth**2 * smoothed_variance(covering(power, self), self.box, self.particles)
        for each in self.planted:
            each.largest_probability(variance, self.box, self.particles)
        return variance

    @property
    def bytes_needed(self) -> float:
        """Peak memory of one box: phase space, and two copies of the force mesh."""
        return (36.0 + 8 * self.force_mesh**3) * self.particles**3

    @property
    def linking_length(self) -> float:
        """Mpc/h. At 0.2 spacings an isothermal group encloses about 18 pi^2 times the mean
        density, and that goes as the inverse cube of the length."""
        usual = 0.2 * self.box / self.particles
        if self.halos == "fof":
            return usual
        overdensity = virial_overdensity(scale_factor(self.redshift), self.cosmology)
        return usual * (18 * np.pi**2 / overdensity) ** (1 / 3)

    @property
    def particle_mass(self) -> float:
        """Msun/h."""
        return self.cosmology.mean_density * (self.box / self.particles) ** 3


@dataclass(frozen=True)
class Box:
    """A simulated box. `linear` is its Gaussian field, and `initial` its 2LPT particles if they
    were asked for, both at `INITIAL_REDSHIFT`. `truth` is the bias of each `planted` tracer."""

    matter: Particles
    halos: Halos
    linear: Modes
    initial: Particles | None
    planted: dict[str, Particles]
    truth: dict[str, dict[str, float]]


def covering(power: LinearPower, recipe: Recipe) -> LinearPower:
    """The spectrum over all of a box's modes. One that reaches 10 h/Mpc may be extrapolated."""
    nyquist = np.pi * recipe.particles / recipe.box
    power.require_range(2 * np.pi / recipe.box, min(nyquist, 10))
    return power.extended(1.01 * nyquist, recipe.cosmology.n_s)


def simulate_box(
    recipe: Recipe,
    power: LinearPower,
    seed: int,
    realisation: int,
    *,
    keep_initial: bool = False,
    advance: Advance = unheard,
) -> Box:
    """Evolve a Gaussian field with the z = 0 spectrum `power`.

    2LPT starts the particles at a tenth of the final scale factor. The steps are linear in a.
    """
    box, side, cosmology = recipe.box, recipe.particles, recipe.cosmology
    power = covering(power, recipe)
    if min(seed, realisation) < 0:
        raise InputError("the seed must not be negative")
    rng = np.random.default_rng([seed, realisation])
    linear = gaussian_modes(sphere_of(side / 2), box, power, rng)
    earliest = scale_factor(INITIAL_REDSHIFT)

    def particles_at(a: float) -> Particles:
        """Displacements are worked out each time: to keep them would raise the peak of memory."""
        return displacements(linear, sphere_of(side / 2), box, side).particles(a, cosmology)

    rows, truth = {}, {}
    if recipe.planted:
        variance = recipe.planted_variance(power)
        grown = linear * np.float32(growth_factor(scale_factor(recipe.redshift), cosmology))
        rows = planted_rows(recipe.planted, grown, variance, box, side, rng)
        truth = {each.name: each.truth(variance) for each in recipe.planted}
    times = scale_factor(recipe.redshift) * np.linspace(0.1, 1, recipe.steps + 1)
    matter = particles_at(times[0])
    evolve(matter, box, recipe.force_mesh * side, times, cosmology, advance)
    centres, sizes = friends_of_friends(matter.positions, box, recipe.linking_length, LEAST_MEMBERS)
    initial = particles_at(earliest) if keep_initial else None
    linear *= np.float32(growth_factor(earliest, cosmology))
    halos = Halos(centres, sizes * recipe.particle_mass)
    planted = {name: Particles(matter.positions[kept]) for name, kept in rows.items()}
    return Box(matter, halos, Modes(side / 2, linear, gaussian=True), initial, planted, truth)
