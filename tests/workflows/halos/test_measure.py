import json
from dataclasses import replace

import numpy as np
import pytest

import biastui
from engine.excursion_set import cubes
from engine.simulation.box import Recipe
from engine.workflows.all_jobs import run_demo
from engine.workflows.halos import demo


@pytest.fixture(scope="module")
def families():
    """Halos in tight families of three, whose number is Poisson with mean 4 (1 + delta)^2."""
    rng = np.random.default_rng(7)
    density = np.exp(0.3 * rng.standard_normal((20,) * 3))
    density /= density.mean()
    counts = rng.poisson(4 * density**2)
    cells = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0)
    sub_cells = np.repeat(5 * cells + rng.integers(0, 5, cells.shape), 3, axis=0)
    positions = (sub_cells + rng.random(sub_cells.shape)) / 5
    halos = biastui.Halos(positions, np.full(len(positions), 1e8))
    return biastui.Mesh(density, "ngp", centred=True), halos


@pytest.fixture(scope="module")
def measured(families, planck):
    return biastui.measure_halos(
        *families, box=20, redshift=10, cells=20, sub_cells=5, power=planck
    )


def test_the_mean_and_scatter_are_those_put_in(measured):
    (row,) = measured.counts
    assert abs((row.mean.value - 12 * (1 + row.delta) ** 2) / row.mean.error).max() < 3.5
    assert row.mean_ratio.value == pytest.approx(3, abs=3 * row.mean_ratio.error)
    assert np.median(row.beta) == pytest.approx(1 - 3**-0.5, abs=0.03)
    assert row.log_likelihoods["saslaw-hamilton"] > 1000
    assert row.models["fitted"].median_error < 0.03 < row.models["hybrid"].median_error
    np.testing.assert_allclose(row.probabilities @ row.count_edges[:-1], row.mean.value)
    assert row.fitted.ratio(np.array([12.0])) == pytest.approx(3, rel=0.06)


def test_the_sub_cell_correlation_finds_the_families(measured):
    (row,) = measured.counts
    middle, found = slice(3, -4), row.correlation
    np.testing.assert_allclose(
        found.conditional[middle, 0], 2 * 5**3 / row.mean.value[middle], rtol=0.12
    )
    pairs = row.cells * row.mean.value**2
    assert abs(np.average(found.conditional[middle, 1:5], 0, pairs[middle])).max() < 0.03
    assert found.overall[2] == pytest.approx(np.expm1(4 * 0.3**2), rel=0.1)
    np.testing.assert_allclose(found.integral[middle], row.excess_variance[middle], rtol=0.08)


def test_what_would_mislead_is_refused(families, planck):
    matter, halos = families
    for arguments, options, cause in [
        (
            (matter, biastui.Halos(halos.positions[:, ::-1], halos.masses)),
            {},
            "axes in another order",
        ),
        (families, {"mass_edges": [1e7, 1e9]}, "incomplete"),
        (families, {"mass_edges": [1e9, 1e10]}, "holds 0 halos"),
        ((halos.positions, halos), {}, "particles are too few"),
    ]:
        with pytest.raises(biastui.InputError, match=cause):
            biastui.measure_halos(
                *arguments, box=20, redshift=10, cells=20, power=planck, **options
            )


def test_the_demo_calibrates_on_one_box_and_tests_on_another(command, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "RECIPE", Recipe(4.2, 112, 6, 10.0, demo.RECIPE.cosmology))
    shown = command("demo", "halos", "--out", tmp_path).stdout
    row = json.loads((tmp_path / "study-results/result.json").read_text())["counts"][-1]
    errors = {name: each["median_error"] for name, each in row["models"].items()}
    assert f"{errors['calibration']:.1%}" in shown
    assert errors["calibration"] < min(errors["linear"], errors["hybrid"])
    files = (
        tmp_path / "boxes/1/density.npy",
        tmp_path / "boxes/1/halos.txt",
        "--window",
        "ngp",
        "--centred",
    )
    options = (
        "--cell-size",
        0.3,
        "--calibration",
        tmp_path / "calibrate-results",
        "--save",
        tmp_path / "again.json",
    )
    (same,) = command.json("halos", "measure", *files, *options)["counts"]
    assert same["models"]["calibration"] == row["models"]["calibration"]
    assert "fitted" in command("run", tmp_path / "calibrate.toml").stdout
    assert biastui.verify(tmp_path / "calibrate.toml").checks[0].name.startswith("halos-model-fits")
    assert biastui.compare(tmp_path, tmp_path).passed


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 31, 32, 33])
def test_a_calibration_carries_over_to_another_box(tmp_path, seed, monkeypatch):
    # The demo's resolution and cells in 3.4 times its volume, because its own 7000 halos are as
    # noisy as the tolerances. This needs 16 GB.
    monkeypatch.setattr(demo, "RECIPE", replace(demo.RECIPE, box=9.45, particles=384))
    monkeypatch.setattr(demo, "CELLS", 21)
    row = run_demo("halos", tmp_path, seed).counts[-1]
    errors = {name: each.median_error for name, each in row.models.items()}
    density = cubes.cubes_of_mesh(
        biastui.Mesh(np.load(tmp_path / "boxes/1/density.npy"), "ngp", centred=True), 21
    )
    options = {
        "holds": "density",
        "cell_size": 0.45,
        "redshifts": 10,
        "calibration": tmp_path / "calibrate-results",
    }
    grid = np.tile(density.reshape(21, 21, 21), (3, 3, 3))
    drawn, means = (
        biastui.populate_halos(grid, output=output, **options)[0] for output in ("draw", "mean")
    )
    variance = np.mean((drawn - means) ** 2) / np.average(row.variance, weights=row.cells)
    print(f"seed {seed}: median errors {errors}; drawn over measured variance {variance:.3f}")
    assert errors["calibration"] < min(0.05, errors["hybrid"] / 2, errors["linear"] / 2)
    assert variance == pytest.approx(1, abs=0.15)
