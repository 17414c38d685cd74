"""Scheme tree, and the recommended values."""

import math
from dataclasses import replace

import numpy as np
import pytest

import biastui
from engine.renormalisation.schemes.tree import tree_fit
from engine.workflows.all_jobs import run_demo
from engine.workflows.studies import load_study
from engine.workflows.suite.fitting import stored_suite

SIDE, BOX, CUTOFF = 32, 500.0, 0.1
TRUTH = {"b1R": 2.0, "bk2": 30.0, "b2R": 0.7, "bs2R": -0.5}


def boxes(power, rng, count):
    """Matter with a second order of its own, and a noisy tracer, built with NumPy's FFT alone."""
    k = np.array(np.meshgrid(*[np.fft.fftfreq(SIDE, BOX / SIDE / 2 / np.pi)] * 3, indexing="ij"))
    k_sq = np.maximum((k**2).sum(axis=0), 1e-8)
    amplitude = np.sqrt(power(k_sq**0.5) * (SIDE / BOX) ** 3) * (k_sq < CUTOFF**2) * (k_sq > 1e-8)

    def real(modes):
        return np.fft.ifftn(modes, axes=(-3, -2, -1)).real

    for _ in range(count):
        modes = np.fft.fftn(rng.standard_normal((SIDE,) * 3)) * amplitude
        linear, third = real(modes), np.eye(3)[..., None, None, None] / 3
        tidal = (real((k[:, None] * k / k_sq - third) * modes) ** 2).sum(axis=(0, 1))
        matter = linear + 17 / 21 * linear**2 + 2 / 7 * tidal
        terms = matter, real(k_sq * np.fft.fftn(matter)), linear**2, tidal
        tracer = np.tensordot(list(TRUTH.values()), terms, 1) + rng.normal(0, 1, linear.shape)
        matter, tracer, initial = (
            biastui.Mesh(each - each.mean(), "none", "delta")
            for each in (matter, tracer, linear / 40)
        )
        yield biastui.measure(
            matter, tracers={"t": tracer}, initial=initial, box=BOX, cutoffs=[CUTOFF]
        )


@pytest.mark.parametrize("count", [3, 12])
def test_the_coefficients_come_back_within_their_errors(planck, rng, count):
    result = biastui.fit(boxes(planck.scaled(0.5), rng, count), power=planck.scaled(0.5))
    found = result.fit("t", CUTOFF, "tree").parameters
    assert (
        max(abs(found[name].value - value) / found[name].error for name, value in TRUTH.items()) < 3
    )
    assert found["b2R"].error < 0.1
    assert result.recommended[0].parameters["bs2R"] == found["bs2R"]
    assert any("cannot show a drift" in each for each in result.warnings)


def test_a_cutoff_that_loops_spoil_gives_no_renormalised_second_order(suite):
    result = biastui.fit_study(suite)
    assert [fit.cutoff for fit in result.fits if fit.scheme == "tree"] == [0.1]
    assert result.recommended[0].drift["b2R"] > 0
    result = biastui.fit_study(suite, cutoffs=[0.2])
    assert (result.recommended[0].scheme, [*result.recommended[0].parameters]) == ("RNL", ["b1R"])
    assert any("For b2R and bs2R add a cutoff" in each for each in result.warnings)


def test_late_initial_particles_are_not_taken_for_the_linear_field(planck, rng):
    def late(box):
        scale = np.array([8.0 ** (name == "linear") for name in box.spectra[CUTOFF].names])
        spectra = replace(
            box.spectra[CUTOFF], power=box.spectra[CUTOFF].power * np.outer(scale, scale)
        )
        return replace(box, gaussian_initial=False, spectra={CUTOFF: spectra})

    result = biastui.fit(map(late, boxes(planck.scaled(0.5), rng, 3)))
    assert result.recommended[0].scheme == "RNL"
    assert any("Scheme tree is left out" in each for each in result.warnings)


@pytest.mark.slow
def test_demo_suites_gain_precision_and_have_honest_errors(tmp_path):
    """Five demos, whose 240 boxes are also dealt into smaller independent suites."""
    results = [run_demo("suite", tmp_path / str(seed), seed) for seed in range(301, 306)]
    suites = [stored_suite(load_study(each))[0].filtered[1] for each in tmp_path.iterdir()]
    for tracer in (each.name for each in results[0].tracers):
        rows = []
        for result in results:
            low, tree, paper = (
                result.fit(tracer, *key).parameters
                for key in ((0.05, "tree"), (0.1, "tree"), (0.1,))
            )
            b1, b2 = tree["b1R"].value, tree["b2R"].value
            lazeyras = (0.412 - 2.143 * b1 + 0.929 * b1**2 + 0.008 * b1**3) / 2
            allowed = max(0.1 * b2, 3 * math.hypot(tree["b2R"].error, low["b2R"].error))
            gains = paper["b1R"].error / tree["b1R"].error, paper["b2"].error / tree["b2R"].error
            rows.append([*gains, abs(low["b2R"].value - b2) / allowed, b2 / lazeyras - 1])
        print(tracer, "gains, running over its limit, against Lazeyras:", np.round(rows, 2).T)
        gain_b1, gain_b2, running, offset = np.median(rows, axis=0)
        ratios = []
        for size in (24, 8, 4, 1):
            parts = [
                s.subset(np.arange(48) // size == i) for s in suites for i in range(48 // size)
            ]
            fits = np.array(
                [
                    [[p.value, p.error] for p in tree_fit(s, tracer).parameters.values()]
                    for s in parts
                ]
            )
            ratios.append(
                np.sqrt((fits[..., 1] ** 2).mean(axis=0)) / fits[..., 0].std(axis=0, ddof=1)
            )
            print(f"  {len(parts)} suites of {size}: error over scatter", ratios[-1].round(2))
        assert (gain_b1 >= 2, gain_b2 >= 5, running <= 1, abs(offset) <= 0.15) == (True,) * 4
        assert abs(np.log(ratios[1:])).max() < np.log(1.6)  # ten suites fix a scatter too poorly


@pytest.mark.slow
def test_a_large_volume_fitted_mode_by_mode_agrees_with_scheme_tree(tmp_path):
    """A demo has the modes of one box of 2.2 Gpc/h, where noise no longer hides higher orders."""
    run_demo("suite", tmp_path, 306)
    samples = {"number_densities": [1e-5, 3e-6, 1e-6], "output": "regression"}
    result = biastui.run_study(tmp_path, fit={"likelihood": "mode-by-mode"}, **samples)
    for tracer in result.tracers:
        fitted, tree = (result.fit(tracer.name, 0.1, s).parameters["b1R"] for s in ("RNL", "tree"))
        print(tracer.name, "mode by mode, and tree:", fitted, tree)
        assert fitted.value == pytest.approx(tree.value, abs=3 * fitted.error)
