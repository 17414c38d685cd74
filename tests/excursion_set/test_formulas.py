import numpy as np
import pytest
from colossus.lss import mass_function
from scipy import stats
from scipy.integrate import quad

import biastui
from engine.cosmology.published import mass_sigma
from engine.excursion_set import conditional, scatter, tophat
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.mass_bins import MassBin
from engine.excursion_set.model import Model
from tests.support import REFERENCE
from tests.support.spectra import set_colossus

PAPER = biastui.Cosmology(omega_m=0.27, omega_b=0.044, h=0.7, sigma8=0.8, n_s=0.96)


@pytest.mark.parametrize("row", REFERENCE["tophat_map"]["values"])
def test_the_top_hat_map_both_ways(row):
    assert tophat.linear_density(row["delta"]) == pytest.approx(
        row["delta_lin"], rel=1e-6, abs=1e-12
    )
    assert tophat.nonlinear_density(row["delta_lin"]) == pytest.approx(
        row["delta"], rel=1e-6, abs=1e-12
    )


@pytest.mark.parametrize("row", REFERENCE["conditional_abundance"]["values"])
def test_the_conditional_abundance(row):
    arguments = row["sigma_M_sq"], row["sigma_cell_sq"], row["delta"]
    excess = (1 + row["delta"]) * np.exp(conditional.ln_lagrangian_excess(*arguments))
    assert excess == pytest.approx(row["one_plus_delta_h"], rel=1e-6, abs=0)
    assert conditional.collapsed_fraction(*arguments) == pytest.approx(
        row["f_coll_PS"], rel=1e-6, abs=0
    )


@pytest.mark.parametrize("row", REFERENCE["taylor_coefficients"]["values"])
def test_taylor_coefficients(row):
    s, n = row["sigma_cell_sq"], row["dln_sigma_cell_sq_dlnM"]
    found = conditional.taylor_coefficients(np.array(row["sigma_M_sq"]), s, n * s, n * (n - 1) * s)
    assert found.tolist() == pytest.approx([row["b0"], row["b1"], row["b2"]], rel=1e-6)


@pytest.mark.parametrize("row", REFERENCE["saslaw_hamilton"]["values"])
def test_saslaw_hamilton(row):
    n, mean, ratio = np.array(row["N"]), np.array([row["mean"]]), row["variance"] / row["mean"]
    pmf, active = scatter.probability(n, mean, ratio), scatter.active_fraction(mean, ratio)
    assert scatter.beta_of(ratio) == pytest.approx(row["beta"], abs=1e-12)
    np.testing.assert_allclose(pmf, row["pmf"], rtol=1e-6)
    np.testing.assert_allclose(pmf * (n > 0) / active, row["pmf_active"], rtol=1e-6)
    assert mean / active == pytest.approx(row["mean_active"], rel=1e-6)


def test_sub_poisson_counts_are_binomial():
    np.testing.assert_allclose(
        scatter.probability(np.arange(14), 3, 0.7), stats.binom(10, 0.3).pmf(range(14)), atol=1e-12
    )


def test_the_papers_variances():
    rows = biastui.predict_halos(
        cell_size=1, masses=[1e5, 3.5e8], deltas=0, mass_unit="Msun", cosmology=PAPER
    ).rows
    assert [row["sigma_M_sq"] for row in rows] == pytest.approx([70.6, 24.0], rel=0.02)


def test_a_short_spectrum_is_extrapolated_and_says_so(planck):
    short = biastui.LinearPower(planck.k[:2401], planck.power[:2401])
    full, cut = (
        biastui.predict_halos(cell_size=1, masses=1e7, deltas=0, power=each)
        for each in (planck, short)
    )
    assert cut.rows[0]["sigma_M_sq"] == pytest.approx(full.rows[0]["sigma_M_sq"], rel=0.02)
    assert "extrapolated beyond k = 10 " in cut.warnings[-1]


@pytest.mark.parametrize("redshift", [0, 6, 10, 20])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("press-schechter", "press74"), ("sheth-tormen", "sheth99"), ("watson", "watson13")],
)
def test_mass_functions_agree_with_colossus_on_its_own_spectrum(redshift, ours, theirs):
    other = set_colossus(PAPER, relspecies=False)
    k, mass = np.geomspace(1e-5, 1e5, 1500), np.array([1e5, 1e7, 1e8])
    abundance = Abundance(
        biastui.LinearPower(k, other.matterPowerSpectrum(k)), PAPER, redshift, 1, ours
    )
    corrections = {} if ours == "watson" else {"deltac_args": {"corrections": False}}
    expected = mass_function.massFunction(
        mass, redshift, model=theirs, q_out="dndlnM", **corrections
    )
    np.testing.assert_allclose(abundance.number_density(mass), expected, rtol=0.03)


def test_rows_hold_together(planck):
    step = 1e-3
    result = biastui.predict_halos(
        cell_size=2, redshift=9, masses=1e9, deltas=[-step, 0, step, 2], power=planck
    )
    below, at, above, dense = result.rows
    assert (above["one_plus_delta_h"] - below["one_plus_delta_h"]) / (2 * step) == pytest.approx(
        at["b1"], rel=1e-4
    )
    second = above["one_plus_delta_h"] - 2 * at["one_plus_delta_h"] + below["one_plus_delta_h"]
    assert second / step**2 == pytest.approx(at["b2"], rel=2e-3)
    radius = 2 * np.cbrt(3 * 3 / (4 * np.pi))
    assert dense["sigma_cell_sq"] / at["sigma_cell_sq"] == pytest.approx(
        np.divide(*planck.tophat_variance(np.array([radius, radius / np.cbrt(3)]))), rel=1e-5
    )
    assert biastui.plain(result)["rows"][1]["bias"] is None


@pytest.mark.parametrize(
    ("redshift", "delta"), [(0, 0.5), (0, 30), (0, 1000), (3, 300), (10, -0.5), (10, 8), (30, 1)]
)
def test_bins_integrate_to_the_press_schechter_collapsed_fraction(planck, redshift, delta):
    options = {"mass_function": "press-schechter", "mass_edges": [1e6, np.inf], "power": planck}
    result = biastui.predict_halos(
        cell_size=1.5, redshift=redshift, masses=1e6, deltas=delta, **options
    )
    assert result.bins[0]["collapsed_fraction"] == pytest.approx(
        result.rows[0]["f_coll_PS"], rel=5e-3
    )


@pytest.mark.parametrize("function", ["sheth-tormen", "press-schechter", "watson", "watson-so"])
def test_no_epoch_or_cosmology_gives_an_impossible_number(planck, function):
    deltas = np.geomspace(1e-3, 300, 27) - 1
    for omega_m, redshift in ((0.1, 0), (1, 0.001), (0.1, 5.5), (1, 30)):
        model = {"cosmology": biastui.Cosmology(omega_m=omega_m), "mass_function": function}
        model |= {"cell_size": 1, "mass_edges": [1e8, 1e11, np.inf], "power": planck}
        result = biastui.predict_halos(
            redshift=redshift, deltas=deltas, masses=[1e8, 1e16], beta=0.5, **model
        )
        assert np.isfinite([[*row.values()] for row in result.rows]).all()
        fractions = np.reshape([row["collapsed_fraction"] for row in result.bins], (2, -1))
        assert 0 <= fractions.min() <= fractions.sum(axis=0).max() <= 1
        assert all(
            row["active_collapsed_fraction"] <= 1 for row in result.bins if row["mean_count"]
        )


def test_a_measured_mass_function_and_active_cells(planck):
    mass = np.geomspace(1e8, 1e10, 9)
    options = {
        "mass_function": (mass, 1e6 / mass),
        "mass_edges": [1e8, 1e9],
        "beta": 0.3,
        "power": planck,
    }
    (row,) = biastui.predict_halos(cell_size=0.8, redshift=12, deltas=0.2, **options).bins
    abundance = Abundance(planck.extended(1e5, 0.967), biastui.Cosmology(), 12, 0.8)
    expected, _ = quad(
        lambda m: 1e6 / m**2 * 1.2 * np.exp(abundance.ln_lagrangian_excess(m, 0.2)), 1e8, 1e9
    )
    assert row["mean_count"] == pytest.approx(0.8**3 * expected, rel=1e-5)
    assert row["active_mean_count"] == pytest.approx(
        1 / 0.7, rel=0.01
    )  # rare halos come in families


def test_no_halo_outweighs_its_cell_or_forms_in_an_empty_one(planck):
    abundance = Abundance(planck, biastui.Cosmology(), 0, 1)
    counts, _ = abundance.in_cells(MassBin("", 1e12, np.inf), np.array([-1, 0, 5, 50.0]))
    assert counts[:3].tolist() == [0, 0, 0]
    assert counts[3] > 0


def test_the_top_hat_map_round_trips_from_voids_to_halos():
    delta = np.geomspace(0.01, 101, 200) - 1
    np.testing.assert_allclose(
        tophat.nonlinear_density(tophat.linear_density(delta)), delta, atol=1e-9, rtol=1e-6
    )


@pytest.mark.parametrize("redshift", [0, 6, 10, 20])
def test_sigma_of_mass_agrees_with_colossus_without_radiation(redshift):
    other = set_colossus(PAPER, relspecies=False)
    k, mass = np.geomspace(1e-5, 1e5, 1500), np.array([1e6, 1e9, 1e14])
    ours = mass_sigma(mass, biastui.LinearPower(k, other.matterPowerSpectrum(k)), PAPER, redshift)
    radius = np.cbrt(3 * mass / (4 * np.pi * other.rho_m(0) * 1e9))
    np.testing.assert_allclose(ours, other.sigma(radius, redshift), rtol=5e-3)


def test_a_transfer_function_in_memory_is_refused(planck):
    transfer = type(planck)(planck.k, (planck.power / planck.k) ** 0.5)
    transfer = transfer.scaled((planck.sigma8 / transfer.sigma8) ** 2)  # so only its shape tells
    with pytest.raises(biastui.InputError, match="cannot be a linear spectrum"):
        biastui.predict_halos(cell_size=1.5, redshift=10, deltas=0, power=transfer)


def test_a_deficit_of_scatter_does_not_forbid_pairs_in_nearly_empty_cells():
    model = Model(MassBin("heavy", 1e14, np.inf), means=(0.5, 2.0), ratios=(0.9, 0.8))
    mean = np.array([0.01])
    # Five trials, as at the table's start: C(5, 2) p^2 (1 - p)^3.
    pairs = scatter.probability(np.array([2]), mean, model.ratio(mean))
    assert pairs == pytest.approx(10 * 0.002**2 * 0.998**3, rel=1e-6)
