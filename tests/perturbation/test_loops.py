import json
from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import dblquad, quad

import biastui
from engine.operators.products import square_meshes
from engine.perturbation import closed_forms, loops
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter
from tests.support import FIXTURES, REFERENCE
from tests.support.recipes import gaussian_field
from tests.support.spectra import SPECTRA, table_of

FAST_PT = json.loads((FIXTURES / "fastpt.json").read_text())


def agree(row, expected, tolerance):
    names = [name for name in expected if name not in ("quadrature_rel_change", "fastpt")]
    assert {name: row[name] for name in names} == pytest.approx(
        {n: expected[n] for n in names}, rel=tolerance
    )


@pytest.mark.parametrize("row", REFERENCE["windowed"]["values"])
def test_windowed_loops_match_the_reference(planck, row):
    agree(*biastui.loop_integrals([row["k"]], cutoff=row["Lambda"], power=planck).rows, row, 1e-4)
    closed = closed_forms.delta2_response(planck, row["k"], row["Lambda"])
    assert closed == pytest.approx(row["P31_over_P11_delta2"], rel=1e-4)


@pytest.mark.parametrize("row", REFERENCE["unwindowed"]["values"])
def test_unwindowed_loops_match_the_reference(planck, row):
    (ours,) = biastui.loop_integrals([row["k"]], power=planck).rows
    agree(ours, row, 1e-4)
    agree(ours, row["fastpt"], 1e-3)


@pytest.mark.parametrize("name", FAST_PT["spectra"])
def test_unwindowed_loops_of_other_spectra_match_fast_pt(name):
    expected = FAST_PT["spectra"][name]
    table = biastui.loop_integrals([row["k"] for row in expected], power=table_of(SPECTRA[name]))
    for ours, theirs in zip(table.rows, expected, strict=True):
        agree(ours, theirs, 1e-3)


@pytest.mark.parametrize("row", REFERENCE["low_k_limits"]["values"])
def test_low_k_limits_match_the_reference(planck, row):
    table = biastui.loop_integrals(cutoff=row["Lambda"], power=planck)
    assert table.alpha == pytest.approx(
        {name: row[f"alpha_{name}"] for name in table.alpha}, rel=1e-5
    )
    assert 68 / 21 * table.sigma1_sq == pytest.approx(row["alpha_delta2_no_surface_term"], rel=1e-5)
    for name, slope in closed_forms.low_k_slope(planck, row["Lambda"]).items():
        assert slope == pytest.approx(row[f"slope_{name}"], rel=1e-2)


@pytest.mark.parametrize("row", REFERENCE["box_first_bin"]["values"])
def test_lattice_sums_match_the_reference(planck, row):
    lattice = Lattice(planck, row["L"], row["Lambda"])
    alphas = lattice.first_bin_response(row["n2_max"])
    assert lattice.variance == pytest.approx(row["sigma1_sq"], rel=1e-8)
    assert [alphas["delta2"], alphas["s2"]] == pytest.approx(
        [row["alpha_delta2"], row["alpha_s2"]], rel=1e-8
    )


def test_lattice_sums_of_a_large_box_approach_the_integrals(planck):
    (in_box,) = biastui.loop_integrals([0.06], cutoff=0.1, box=3000, power=planck).rows
    agree(*biastui.loop_integrals([in_box["k"]], cutoff=0.1, power=planck).rows, in_box, 0.01)


WINDOWS = {
    "sharp": lambda x: 1.0,
    "gaussian": lambda x: np.exp(-(x**2) / 2),
    "tophat": lambda x: 3 * (np.sin(x) - x * np.cos(x)) / x**3 if x > 1e-3 else 1.0,
}


@pytest.mark.parametrize(
    ("name", "window", "cutoff", "k"),
    [
        ("wiggly", "sharp", 0.37, 0.11),
        ("wiggly", "sharp", 0.13, 0.1),
        ("blue", "sharp", 1.3, 0.04),
        ("red", "sharp", 0.03, 0.02),
        ("red", "gaussian", 0.1, 0.13),
        ("red", "tophat", 0.15, 0.05),
    ],
)
def test_other_spectra_cutoffs_and_windows_match_adaptive_quadrature(name, window, cutoff, k):
    power, w = SPECTRA[name], WINDOWS[window]
    top = {"sharp": 1, "gaussian": 7, "tophat": 60}[window] * cutoff

    def integral(integrand):
        def inner(mu, q):
            p = np.sqrt(k**2 + q**2 - 2 * k * q * mu)
            windows = w(k / cutoff) * w(q / cutoff) * w(p / cutoff)
            return (
                q**2 * power(q) * windows * integrand(q, p, mu, (k * mu - q) / p) / (4 * np.pi**2)
            )

        def lowest(q):
            return max(-1, (k**2 + q**2 - cutoff**2) / (2 * k * q)) if window == "sharp" else -1

        edges = sorted({0, k, abs(cutoff - k), cutoff, top})
        return sum(
            dblquad(inner, *ends, lowest, 1, epsabs=0, epsrel=1e-6)[0] for ends in pairwise(edges)
        )

    def f2(a, b, x):
        return 5 / 7 + x / 2 * (a / b + b / a) + 2 / 7 * x**2

    expected = {
        "P22_s2": integral(lambda q, p, mu, c: 2 * f2(q, p, c) * (c**2 - 1 / 3) * power(p)),
        "P31_over_P11_delta2": integral(lambda q, p, mu, c: 4 * f2(q, k, -mu)),
        "P31_over_P11_gamma3": integral(lambda q, p, mu, c: -8 / 7 * (1 - mu**2) * (1 - c**2)),
    }
    table = biastui.loop_integrals([k], cutoff=cutoff, window=window, power=table_of(power))
    agree(*table.rows, expected, 1e-4)
    variance, _ = quad(lambda q: (q * w(q / cutoff)) ** 2 * power(q), 0, top, limit=500)
    assert table.sigma1_sq == pytest.approx(variance / (2 * np.pi**2), rel=1e-4)


def test_p22_vanishes_as_k_squared(planck):
    squared, _ = quad(lambda q: planck(q) ** 2, 1e-5, 0.1, limit=200)
    k = 1e-5
    assert loops.couplings(planck, k, Filter(0.1))["delta2"] / k**2 == pytest.approx(
        -squared / (42 * np.pi**2), rel=0.02
    )


def test_the_halo_matter_spectrum_from_reference_terms(planck):
    row = REFERENCE["unwindowed"]["values"][2]
    bias = biastui.Bias(b1=2, bk2=30, b2=0.7, bs2=-0.4, b_gamma3=1.5, b3=9, upsilon=1e4)
    terms = row["fastpt"]
    expected = (
        2.3 * (row["P11"] + terms["P1loop_matter"])
        + 0.7 * terms["P22_delta2"]
        - 0.4 * terms["P22_s2"]
    )
    expected += (-0.4 + 1.5 * 0.4) * terms["B_s2_over_P11"] * row["P11"] + 100
    (ours,) = biastui.loop_integrals([0.1], bias=bias, power=planck).rows
    assert ours["P_hm"] == pytest.approx(expected, rel=1e-4)


def test_cubic_operators_renormalise_b1_as_they_do_on_a_gaussian_field(planck):
    modes, sphere, _ = gaussian_field("fixed", planck)
    (delta,), (square, tidal) = sphere.meshes(modes[None], 80), square_meshes(modes, sphere, 80)
    for bias, operator in ((biastui.Bias(0, b3=1), square), (biastui.Bias(0, b_delta_s2=1), tidal)):
        slope = np.mean(delta * operator * delta, dtype=float) / delta.var(dtype=float)
        assert slope == pytest.approx(bias.renormalised_b1(delta.var(dtype=float)), rel=0.03)
