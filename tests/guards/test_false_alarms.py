"""Healthy suites must draw no refusal."""

from itertools import product

import numpy as np
import pytest

import biastui
from engine.counts_in_cells.mocks.galaxies import local_density
from engine.field.gaussian import gaussian_modes
from engine.workflows.suite.gathering import gather_suite

PARTICLES = 48
EPOCHS = [  # the box in Mpc/h, and the redshift; each gives halos at this resolution
    *((3, 8), (10, 4), (25, 0), (25, 3), (60, 1)),
    *((100, 0), (100, 2), (200, 0), (200, 1), (400, 0)),
]
DESIGNS = [  # boxes, the most points in a sample, the cutoff over 2 pi/L, and the phases
    (1, 100_000, 6, "random"),
    (2, 30, 5, "paired"),
    (3, 97, 10, "random"),
    (4, 1000, 7, "fixed and paired"),
    (8, 10, 4.5, "random"),
]


def boxes_of(monkeypatch, count, phases, **recipe):
    for index in range(count):
        sign = (-1) ** index if "paired" in phases else 1

        def modes(*arguments, sign=sign):
            return sign * gaussian_modes(*arguments, fixed_amplitude="fixed" in phases)

        monkeypatch.setattr("engine.simulation.box.gaussian_modes", modes)
        realisation = index // 2 if "paired" in phases else index
        yield biastui.simulate_box(particles=PARTICLES, steps=4, realisation=realisation, **recipe)


def tracers_of(simulated, halos, box, size, rng):
    """Galaxies with satellites on their hosts, weighted halos, and samples of the matter."""
    matter = simulated.matter.positions
    satellites = rng.poisson(halos.masses / np.median(halos.masses) / 2)
    density = local_density(simulated.matter, box, 20)
    return {
        "galaxies": np.repeat(halos.positions, 1 + satellites, axis=0),
        "by mass": biastui.Particles(halos.positions, weights=halos.masses),
        "matter": rng.permutation(matter)[: 30 * size],
        "voids": biastui.Particles(matter, weights=density**-2),
        "random": rng.uniform(0, box, (50_000, 3)),
    }


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "case"), list(enumerate(product(EPOCHS, DESIGNS))))
def test_a_healthy_suite_is_not_refused(monkeypatch, planck, seed, case):
    (box, redshift), (count, size, radius, phases) = case
    rng, measured = np.random.default_rng(seed), {}
    recipe = {"box": box, "redshift": redshift, "seed": seed, "power": planck}
    for simulated in boxes_of(monkeypatch, count, phases, **recipe):
        rows = np.argsort(-simulated.halos.masses)[:size]
        halos = biastui.Halos(simulated.halos.positions[rows], simulated.halos.masses[rows])
        particle = biastui.Cosmology().mean_density * (box / PARTICLES) ** 3
        measured[str(len(measured))] = biastui.measure(
            simulated.matter,
            halos=halos,
            mass_edges=[7.5 * particle, np.inf] if count == 1 else None,
            tracers=tracers_of(simulated, halos, box, size, rng),
            initial=simulated.linear,
            box=box,
            redshift=redshift,
            cutoffs=[radius * 2 * np.pi / box],
        )
        assert biastui.power(simulated.matter, halos, box=box, mesh=32).power[:4].sum() > 0
    assert gather_suite(measured.items()).filtered[0].count == count
