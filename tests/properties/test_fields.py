"""Properties of painting and of the operators' spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import biastui
from engine.data import Particles, Snapshot
from engine.field.painting import Canvas
from engine.field.sphere import sphere_of
from engine.spectrum import shell_spectra

BOX, CUTOFF = 100.0, 0.3
seeds, sides = st.integers(0, 2**32), st.integers(10, 21)
paintings = st.fixed_dictionaries(
    {"mesh": sides, "assignment": st.sampled_from(["cic", "tsc"]), "interlace": st.booleans()}
)


def flowing_points(seed):
    """Weighted points that fall into random long waves, so that Gamma3 is measured."""
    rng = np.random.default_rng(seed)
    q = (np.indices((24,) * 3).reshape(3, -1).T + rng.random((24**3, 3))) * BOX / 24
    k = sphere_of(2).n.T * 2 * np.pi / BOX
    psi = np.sin(q @ k.T + rng.uniform(0, 7, len(k))) @ (
        0.05 * k / (k**2).sum(axis=1, keepdims=True)
    )
    return Particles((q + psi) % BOX, 52.3 * psi, rng.uniform(0.9, 1.1, len(q)))


def spectra_of(matter, painting, unit=1):
    (spectra,) = biastui.measure(
        matter, box=BOX * unit, cutoffs=CUTOFF / unit, **painting
    ).spectra.values()
    assert "gamma3" in spectra.names
    dimensions = np.array(
        [unit**3.5 if name == "k2_delta" else unit**1.5 for name in spectra.names]
    )
    return spectra.binned(2 * np.pi / BOX / unit).power * np.outer(dimensions, dimensions) / unit**6


def assert_same(a, b):
    scale = np.sqrt(np.einsum("bii,bjj->bij", a, a))
    assert abs((a - b) / scale).max() < 1e-3


@given(
    arrays(
        "f4", st.tuples(st.integers(1, 600), st.just(3)), elements=st.floats(-75, 175, width=32)
    ),
    paintings,
    st.floats(1e-3, 1e3),
)
def test_painting_conserves_mass(positions, painting, mass):
    canvas = Canvas(BOX, painting["mesh"], painting["assignment"], interlace=painting["interlace"])
    canvas.add(Particles(positions, weights=mass))
    for cube in canvas.cubes(1):
        assert cube[0, 0, 0, 0] * painting["mesh"] ** 3 == pytest.approx(
            mass * len(positions), rel=1e-4
        )


@given(seeds, st.floats(1.1, 9), st.integers(1, 6))
def test_parseval(seed, radius, padding):
    sphere = sphere_of(radius)
    modes = np.random.default_rng(seed).standard_normal((2, len(sphere), 2)) @ [1, 1j]
    a, b = sphere.meshes(modes, 2 * sphere.reach + padding).astype(float)
    spectra = shell_spectra({"a": modes[0], "b": modes[1]}, sphere, BOX)
    assert spectra["a", "b"] @ spectra.modes / BOX**3 == pytest.approx(
        np.mean(a * b), abs=1e-5 * a.std() * b.std()
    )


@given(seeds, paintings, st.tuples(*[st.integers(-9, 9)] * 3))
def test_translation_by_whole_cells(seed, painting, cells):
    points = flowing_points(seed)
    shifted = (points.positions + np.multiply(cells, BOX / painting["mesh"])) % BOX
    moved = Particles(shifted, points.velocities, points.weights)
    assert_same(spectra_of(points, painting), spectra_of(moved, painting))


@given(seeds, paintings, st.permutations(range(3)), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_symmetries_of_the_cube(seed, painting, axes, signs):
    points = flowing_points(seed)
    turned = Particles(
        points.positions[:, axes] * signs % BOX, points.velocities[:, axes] * signs, points.weights
    )
    assert_same(spectra_of(points, painting), spectra_of(turned, painting))


@given(seeds, paintings, st.lists(st.integers(0, 24**3), max_size=6), st.integers(1, 5))
def test_particle_order_chunks_and_threads(seed, painting, cuts, threads):
    points = flowing_points(seed)
    rows = np.split(np.random.default_rng(seed).permutation(points.count), sorted(cuts))
    chunks = [Particles(points.positions[r], points.velocities[r], points.weights[r]) for r in rows]
    with biastui.use_threads(threads):
        streamed = spectra_of(
            Snapshot([lambda _, chunk=chunk: chunk for chunk in chunks], (points.count,), True),
            painting,
        )
    assert_same(spectra_of(points, painting), streamed)


@given(seeds, paintings, st.floats(1e-2, 1e3), st.floats(1e-12, 1e15))
def test_units_of_length_and_mass(seed, painting, length, mass):
    points = flowing_points(seed)
    scaled = Particles(points.positions * length, points.velocities * length, points.weights * mass)
    assert_same(spectra_of(points, painting), spectra_of(scaled, painting, length))
