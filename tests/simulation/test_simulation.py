import numpy as np
import pytest
from colossus.halo import mass_so
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import biastui
from engine.cosmology.background import flow_rate, growth_factor
from engine.cosmology.parameters import MATTER_ONLY, Cosmology
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.runtime.parallel import use_threads
from engine.simulation.friends import friends_of_friends
from engine.simulation.lpt import displacements
from engine.simulation.particle_mesh import evolve
from tests.support import brute_force
from tests.support.spectra import set_colossus


def waves(sphere, amplitudes):
    """Modes of sum A cos(k.x) for {n: A}."""
    return sum(a / 2 * (n == sphere.n.T).all(axis=1) for n, a in amplitudes.items()).astype("c8")


@pytest.mark.parametrize(("length", "threads"), [(0.35, 1), (0.6, 3), (1.5, 2), (9.0, 2)])
def test_groups_equal_the_components_of_a_kd_tree(rng, length, threads):
    centres = np.vstack([rng.uniform(0, 20, (40, 3)), [[0, 0, 0], [20, 5, 20], [7, 0, 3]]])
    points = (centres.repeat(25, axis=0) + 0.4 * rng.standard_normal((43 * 25, 3))) % 20
    pairs = cKDTree(points, boxsize=20).query_pairs(length, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points),) * 2)
    sizes = np.bincount(connected_components(graph, directed=False)[1])
    with use_threads(threads):
        _, found = friends_of_friends(points, 20, length, 2)
    assert found.tolist() == sorted(sizes[sizes >= 2], reverse=True)


def test_a_group_across_a_corner_has_its_centre_there():
    points = np.array([[9.9, 9.8, 0.1], [0.2, 0.0, 9.8], [0.2, 9.9, 0.1], [5, 5, 5]])
    centres, sizes = friends_of_friends(points, 10, 0.6, 2)
    assert sizes.tolist() == [3]
    np.testing.assert_allclose((centres[0] + 5) % 10 - 5, [0.1, -0.1, 0], atol=1e-12)


def test_2lpt_couples_two_waves_by_the_f2_kernel():
    sphere, a, b = sphere_of(8), (1, 0, 0), (1, 2, 0)
    lattice = displacements(waves(sphere, {a: 0.02, b: 0.03}), sphere, 100, 16)
    positions = lattice.particles(1, MATTER_ONLY).positions
    (coupled,) = brute_force.direct_modes(positions, 100, np.add(a, b)[:, None])
    x, ratio = 1 / np.sqrt(5), np.sqrt(5)
    f2 = 5 / 7 + x / 2 * (ratio + 1 / ratio) + 2 / 7 * x**2
    assert coupled == pytest.approx(2 * f2 * 0.01 * 0.015, rel=3e-3)


@pytest.mark.parametrize("steps", [1, 8])
def test_a_plane_wave_follows_the_exact_zeldovich_solution(steps):
    sphere, omega_m = sphere_of(16), 0.3
    lattice = displacements(waves(sphere, {(0, 0, 1): 0.5}), sphere, 320, 32)
    particles = lattice.particles(0.1, Cosmology(omega_m))
    evolve(particles, 320, 32, np.linspace(0.1, 1, steps + 1), Cosmology(omega_m))
    q = np.tile(np.arange(32) * 10.0, 32 * 32)
    psi = -0.5 * 320 / (2 * np.pi) * np.sin(2 * np.pi * q / 320)
    moved = (particles.positions[:, 2] - q + 160) % 320 - 160
    assert np.std(moved - psi) < 0.04 * np.std(psi)
    assert np.std(
        particles.velocities[:, 2] / flow_rate(1, Cosmology(omega_m)) - psi
    ) < 0.08 * np.std(psi)


@pytest.mark.parametrize(("redshift", "force_mesh"), [(0, 2), (3, 2), (0, 3)])
def test_long_modes_grow_linearly_and_momentum_is_conserved(planck, redshift, force_mesh):
    box = biastui.simulate_box(
        box=600,
        particles=64,
        steps=5,
        seed=3,
        redshift=redshift,
        force_mesh=force_mesh,
        power=planck,
    )
    delta = modes_of(box.matter, 600, 2, Painting(64, "tsc", True)).delta
    linear = box.linear.delta[: len(delta)]
    expected = growth_factor(1 / (1 + redshift), Cosmology()) / growth_factor(1 / 128, Cosmology())
    assert np.vdot(linear, delta).real / np.vdot(linear, linear).real == pytest.approx(
        expected, rel=0.025
    )
    velocities = box.matter.velocities
    assert abs(velocities.mean(axis=0, dtype=float)).max() < 1e-4 * velocities.std()


def test_one_seed_gives_one_box(planck):
    def positions(seed, realisation):
        return biastui.simulate_box(
            box=100, particles=16, steps=3, seed=seed, realisation=realisation, power=planck
        ).matter.positions

    np.testing.assert_array_equal(positions(1, 0), positions(1, 0))
    assert not np.allclose(positions(1, 1), positions(2, 0))


def test_virial_groups_are_linked_as_colossus_overdensity_implies(planck):
    set_colossus(biastui.Cosmology(), relspecies=False)
    length = 0.2 * 100 / 32 * np.cbrt(177.653 * 0.3089 / mass_so.deltaVir(0))
    usual, virial = (
        biastui.simulate_box(box=100, particles=32, seed=1, halos=kind, power=planck)
        for kind in ("fof", "virial")
    )
    _, sizes = friends_of_friends(usual.matter.positions, 100, length, 8)
    particle = 2.77536627e11 * 0.3089 * (100 / 32) ** 3
    np.testing.assert_allclose(virial.halos.masses, sizes * particle, rtol=1e-6)
    assert virial.halos.masses.sum() < 0.9 * usual.halos.masses.sum()


def test_finer_forces_bind_small_halos_more_tightly(planck):
    def small_halos_mass(force_mesh):
        options = {"halos": "virial", "force_mesh": force_mesh, "power": planck}
        box = biastui.simulate_box(box=100, particles=45, seed=1, **options)
        return box.halos.masses[40:200].sum()

    assert small_halos_mass(2) < small_halos_mass(3) < small_halos_mass(4)
    with pytest.raises(biastui.InputError, match="force mesh"):
        small_halos_mass(1)
