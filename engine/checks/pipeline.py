"""Checks of the whole measurement and fit, on suites whose answers are known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.checks.outcome import Checks, Reading, relative
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import MATTER_ONLY, Cosmology
from engine.data import Modes, Particles
from engine.field.gaussian import gaussian_modes
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.fitting.likelihoods import PerRealisation
from engine.fitting.posterior import sample_posterior
from engine.operators import products
from engine.operators.table import USUAL_MODEL
from engine.perturbation import grid, loops
from engine.perturbation.windows import Filter
from engine.renormalisation.analysis import analyse
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import SuiteResult
from engine.renormalisation.spectrum_fit import design_of
from engine.renormalisation.suite import Suite
from engine.simulation.box import Recipe, simulate_box
from engine.simulation.lpt import displacements
from engine.simulation.planted import Planted
from engine.tracers.samples import Sample
from engine.workflows.suite.gathering import gather_suite
from engine.workflows.suite.realisation import measure_realisation
from engine.workflows.suite.setup import Setup

_BUILT = {"b1": 1.5, "b2": 0.8, "bs2": -0.4}  # at the largest cutoff
_CUTOFFS = (0.05, 0.1, 0.2)
_BOXES = 32
_PLANTED, _PLANTED_BOXES = Planted(2.2, 0.3, 4e-4), 6


@dataclass(frozen=True)
class KnownSuites:
    """Suites with the shape of one linear spectrum. Each sets the amplitude that it needs."""

    power: LinearPower
    seed: int

    def _scaled(self, cutoff: float, variance: float) -> LinearPower:
        return self.power.scaled(variance / loops.variance(self.power, Filter(cutoff)))

    def _analysed(self, boxes: list[Measurement], power: LinearPower) -> tuple[Suite, SuiteResult]:
        suite = gather_suite((str(index), box) for index, box in enumerate(boxes))
        return suite, analyse(suite, Cosmology(), power, FitOptions(seed=self.seed))

    def _weak(self, boxes: int, *, with_tracer: bool) -> tuple[LinearPower, SuiteResult]:
        """Fixed-amplitude fields so weak that one loop is exact."""
        setup, power = Setup(1200.0, [0.1], 0.0, MATTER_ONLY), self._scaled(0.1, 0.0015)
        sphere = sphere_of(radius := 1.5 * setup.radius)

        def box(index: int) -> Measurement:
            rng = np.random.default_rng([self.seed, index])
            linear = gaussian_modes(sphere, setup.box, power, rng, fixed_amplitude=True)
            matter = Modes(radius, linear + grid.second_order(linear, sphere)[0])
            samples = {}
            if with_tracer:
                fields = np.vstack([matter.delta, products.squares(linear, sphere)])
                samples["built"] = Sample(
                    Modes(radius, np.array([*_BUILT.values()], "f4") @ fields)
                )
            initial = Modes(radius, linear / 50, gaussian=True)
            return measure_realisation(matter, samples, initial, setup)

        return power, self._analysed([box(index) for index in range(boxes)], power)[1]

    def weak_matter(self) -> tuple[LinearPower, SuiteResult]:
        """A suite of weak fields, and their spectrum."""
        return self._weak(_BOXES, with_tracer=False)

    def second_order(self) -> SuiteResult:
        """Weak fields, with a tracer that is exactly of second order in the Eulerian operators."""
        return self._weak(2, with_tracer=True)[1]

    @cached_property
    def planted(self) -> tuple[dict[str, float], SuiteResult]:
        """Particle-mesh boxes with today's variance, and the truth of a tracer planted in them."""
        recipe = Recipe(500.0, 64, steps=4, force_mesh=3, planted=(_PLANTED,))
        setup, power = Setup(recipe.box, [0.1], 0.0, recipe.cosmology), self._scaled(0.15, 0.32)
        boxes = []
        for index in range(_PLANTED_BOXES):
            box = simulate_box(recipe, power, self.seed, index)
            samples = {"planted": Sample(box.planted[_PLANTED.name])}
            boxes.append(
                measure_realisation(Particles(box.matter.positions), samples, box.linear, setup)
            )
        return box.truth[_PLANTED.name], self._analysed(boxes, power)[1]

    @cached_property
    def biased(self) -> tuple[Suite, SuiteResult]:
        """2LPT boxes with today's variance, and a tracer built from their operators."""
        setup, power = (
            Setup(600.0, _CUTOFFS, 0.0, MATTER_ONLY, scheme_field=False),
            self._scaled(0.2, 0.5),
        )
        full, filtered = sphere_of(32), sphere_of(setup.radius)

        def box(index: int) -> Measurement:
            linear = gaussian_modes(
                full, setup.box, power, np.random.default_rng([self.seed, index])
            )
            particles = displacements(linear, full, setup.box, 64).particles(1, MATTER_ONLY)
            matter = modes_of(particles, setup.box, setup.radius, Painting(64, "tsc", True))
            fields = np.vstack([matter.delta, products.squares(matter.delta, filtered)])
            tracer = Modes(setup.radius, np.array([*_BUILT.values()], "f4") @ fields)
            return measure_realisation(
                matter, {"built": Sample(tracer)}, Modes(32, linear, gaussian=True), setup
            )

        return self._analysed([box(index) for index in range(_BOXES)], power)

    def fitted(self, name: str, cutoff: float, scheme: str) -> float:
        """One parameter of the built tracer."""
        return self.biased[1].fit("built", cutoff, scheme).parameters[name].value

    def absorbed(self, cutoff: float) -> float:
        """alpha_delta2 b2 + alpha_s2 bs2 for the built coefficients and the measured alphas."""
        alpha = self.biased[1].alpha[_CUTOFFS.index(cutoff)]
        return float(alpha.delta2.value * _BUILT["b2"] + alpha.s2.value * _BUILT["bs2"])


CHECKS = Checks[KnownSuites]()


@CHECKS.add
def measured_alpha(suites: KnownSuites) -> Iterator[Reading]:
    """The growth and counterterms measured on weak fields are those of windowed theory."""
    power, result = suites.weak_matter()
    assert result.growth is not None
    yield relative(result.growth.value, 50, 1e-3, "growth")
    limits = loops.responses(power, 1e-5, Filter(0.1))
    yield relative(result.alpha[0].delta2.value, limits["delta2"], 0.02, "delta2")
    yield relative(result.alpha[0].s2.value, limits["s2"], 0.02, "s2")


@CHECKS.add
def known_coefficients(suites: KnownSuites) -> Iterator[Reading]:
    """A tracer's coefficients come back exactly at the cutoff that it was built at."""
    for name, value in _BUILT.items():
        yield Reading(suites.fitted(name, _CUTOFFS[-1], "NR"), value, 1e-5, name)


@CHECKS.add
def eulerian_coefficients(suites: KnownSuites) -> Iterator[Reading]:
    """Scheme field gives those of a tracer that is exactly of second order, within four sigma."""
    found = suites.second_order().recommended[0].parameters
    for name, value in _BUILT.items():
        each = found[f"{name}R"]
        yield Reading(each.value, value, 4 * each.error, f"{name}R")


@CHECKS.add
def planted_field(suites: KnownSuites) -> Iterator[Reading]:
    """Scheme field gives a planted tracer's exact bias to third order, within four sigma."""
    truth, result = suites.planted
    for name, value in truth.items():
        found = result.recommended[0].parameters[name]
        yield Reading(found.value, value, 4 * found.error, name)


@CHECKS.add
def planted_linear_bias(suites: KnownSuites) -> Iterator[Reading]:
    """Every other scheme gives a planted tracer's b1R, within four sigma."""
    truth, result = suites.planted
    for fit in result.fits:
        if fit.scheme != "field" and (found := fit.parameters.get("b1R")):
            yield Reading(
                found.value, truth["b1R"], 4 * found.error, f"{fit.scheme}, {fit.cutoff:g}"
            )


@CHECKS.add
def b1_runs(suites: KnownSuites) -> Iterator[Reading]:
    """At a lower cutoff the bare b1 grows by what the counterterms no longer hold."""
    low, high = _CUTOFFS[0], _CUTOFFS[-1]
    running = suites.fitted("b1", low, "NR") - suites.fitted("b1", high, "NR")
    # This neglects that b2 and bs2 run too, which is worth up to a fifth of it.
    yield relative(running, suites.absorbed(high) - suites.absorbed(low), 0.25)


@CHECKS.add
def b1r_does_not_run(suites: KnownSuites) -> Iterator[Reading]:
    """b1R is the same at every cutoff."""
    expected = _BUILT["b1"] + suites.absorbed(_CUTOFFS[-1])
    for cutoff in _CUTOFFS[:-1]:
        yield Reading(suites.fitted("b1R", cutoff, "RNL"), expected, 0.07, f"{cutoff:g}")


@CHECKS.add
def nr_agrees_with_rnl(suites: KnownSuites) -> Iterator[Reading]:
    """The RNL result, mapped from the NR chain, is that of a fit to the renormalised spectra."""
    suite, result = suites.biased
    filtered, alpha = suite.filtered[1], result.alpha[1]
    bare = design_of(filtered, "built", USUAL_MODEL)
    counterterms = bare.cross[..., 1:2] * [0, 0, 0, alpha.delta2.value, alpha.s2.value]
    likelihood = PerRealisation(replace(bare, cross=bare.cross - counterterms))
    direct = sample_posterior(likelihood, np.random.default_rng([suites.seed, 1]))
    for name, value, width in zip(
        ("b1R", "bk2", "b2", "bs2"), direct.mean, direct.width, strict=True
    ):
        yield Reading(suites.fitted(name, filtered.cutoff, "RNL"), value, 0.1 * width, name)
