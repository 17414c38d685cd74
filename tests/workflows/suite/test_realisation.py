import numpy as np
import pytest

import biastui
from engine.cosmology.background import flow_rate
from engine.cosmology.parameters import Cosmology
from engine.tracers.samples import select_samples
from tests.support import brute_force

BOX = 300.0


@pytest.fixture(scope="module")
def boxes(planck):
    return [
        biastui.simulate_box(box=BOX, particles=48, steps=4, seed=5, realisation=i, power=planck)
        for i in range(2)
    ]


def test_every_spectrum_equals_brute_force(boxes, rng):
    box, side, cutoff = boxes[0], 32, 0.15
    radius = cutoff * BOX / (2 * np.pi)
    n = brute_force.lattice(side)
    window = (np.sinc(n / side) ** 2).prod(axis=0)
    x, v = box.matter.positions, box.matter.velocities
    density = brute_force.paint(x, BOX, side)
    counts = brute_force.paint(box.halos.positions, BOX, side)
    velocity = [brute_force.paint(x, BOX, side, weights=v[:, i]) / density for i in range(3)]
    delta = brute_force.transform(density / density.mean()) / window
    theta = sum(n[i] * brute_force.transform(velocity[i]) for i in range(3)) / window
    theta *= -2j * np.pi / BOX / flow_rate(1, Cosmology())
    linear = 0.01 * (density / density.mean() - 1 + 0.2 * rng.standard_normal(density.shape))
    square, tidal = brute_force.squares(delta, radius)
    theta_square, theta_tidal = brute_force.squares(theta, radius)
    expected = {
        "tracer:halos": brute_force.transform(counts / counts.mean()) / window,
        "delta": delta,
        "k2_delta": (2 * np.pi / BOX) ** 2 * (n**2).sum(axis=0) * delta,
        "delta2": square,
        "s2": tidal,
        "gamma3": (tidal - 2 / 3 * square) - (theta_tidal - 2 / 3 * theta_square),
        "linear": brute_force.transform(linear),
    }
    expected["linear2"], expected["linear_s2"] = brute_force.squares(expected["linear"], radius)

    measurement = biastui.measure(
        box.matter,
        halos=box.halos,
        initial=biastui.Mesh(linear, "none"),
        box=BOX,
        cutoffs=[0.1, cutoff],
        mesh=side,
        assignment="cic",
    )
    spectra = measurement.spectra[cutoff].binned(2 * np.pi / BOX)
    assert spectra.names == tuple(expected)
    for a in expected:
        for b in expected:
            _, _, power = brute_force.binned_power(expected[a], expected[b], BOX, radius)
            scale = np.sqrt(spectra[a, a] * spectra[b, b])
            assert abs((spectra[a, b] - power) / scale).max() < 1e-4, (a, b)


def test_gamma3_is_left_out_with_the_reason(boxes):
    matter = boxes[0].matter
    wrong_unit = biastui.Particles(matter.positions, 3 * matter.velocities)
    for field, reason in [(matter.positions, "no velocities"), (wrong_unit, "velocity unit")]:
        measurement = biastui.measure(field, box=BOX, cutoffs=[0.1])
        assert "gamma3" not in measurement.spectra[0.1].names
        assert reason in measurement.notes[0]


def test_fields_that_do_not_belong_together_are_refused(boxes):
    box, other = boxes
    points = box.matter.positions[::7]
    counts = brute_force.paint(box.halos.positions, BOX, 24)
    for arguments, cause in [
        ({"initial": other.linear}, "initial: its longest modes correlate"),
        ({"halos": other.halos}, "same realisation"),
        ({"tracers": {"t": points - BOX / 2}}, "same origin"),
        ({"tracers": {"t": points[:, ::-1]}}, "axes in another order"),
        ({"tracers": {"t": biastui.Mesh(counts.T, "cic")}}, "axes in another order"),
        ({"initial": biastui.Mesh(counts.swapaxes(0, 1), "cic")}, "axes in another order"),
        ({"tracers": {"t": points + 3}}, r"\(3(\.\d)?|2\.\d, .* Mpc/h away"),
    ]:
        with pytest.raises(biastui.InputError, match=cause):
            biastui.measure(box.matter, box=BOX, cutoffs=[0.2], **arguments)


def test_a_tracer_that_is_all_shot_noise_is_not_refused(boxes, rng):
    noise = {"noise": rng.uniform(0, BOX, (2000, 3))}
    result = biastui.fit(biastui.measure(boxes[0].matter, box=BOX, cutoffs=[0.12], tracers=noise))
    b1r = result.fit("noise", 0.12).parameters["b1R"]
    assert abs(b1r.value) < 3 * b1r.error


def test_sparsely_sampled_matter_does_not_dilute_the_bias(boxes, rng):
    box = boxes[0]
    full, sparse = (
        biastui.fit(biastui.measure(matter, tracers={"all": box.matter}, box=BOX, cutoffs=[0.12]))
        for matter in (box.matter, rng.choice(box.matter.positions, 9000, replace=False))
    )
    assert full.fit("all", 0.12).parameters["b1R"].error < 1e-4
    for found in (sparse.fit("all", 0.12), sparse.recommended[0]):
        b1r = found.parameters["b1R"]
        assert abs(b1r.value - 1) < 2.5 * b1r.error
    assert any("shot noise" in warning for warning in sparse.warnings)


def test_a_repeated_realisation_is_refused(boxes):
    measured = [biastui.measure(box.matter, box=BOX, cutoffs=[0.1]) for box in (*boxes, boxes[0])]
    with pytest.raises(biastui.InputError, match="0 and 2 have the same"):
        biastui.fit(measured)


def test_mass_bins_hold_their_lower_edge_and_come_lightest_first():
    masses = np.array([1e13, 2e13, 3e13, 4e13, 9e12])
    halos = biastui.Halos(np.repeat(np.arange(5.0), 3).reshape(5, 3), masses)
    samples = select_samples(halos, 10, mass_edges=[1e13, 3e13, np.inf])
    members = {name: sorted(s.field.positions[:, 0]) for name, s in samples.items()}
    assert list(members.items()) == [("M 1e13 to 3e13", [0, 1]), ("M > 3e13", [2, 3])]
    assert samples["M 1e13 to 3e13"].rank == (0.002, 0.004)


def test_ties_in_mass_do_not_pick_one_side_of_the_box(rng):
    positions = np.sort(rng.uniform(0, 100, (4000, 3)), axis=0)
    halos = biastui.Halos(positions, np.full(4000, 1e13))
    lighter, top = select_samples(halos, 100, number_densities=[1e-3, 3e-3]).values()
    assert (lighter.field.count, top.field.count) == (2000, 1000)
    assert top.field.positions[:, 0].mean() == pytest.approx(50, abs=4)
