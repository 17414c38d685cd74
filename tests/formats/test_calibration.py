import json
from dataclasses import replace

import numpy as np
import pytest

import biastui
from engine.formats.calibration import load_calibration
from tests.support import FIXTURES

SIDE = 16
OLD = FIXTURES / "calibration-version-1.json"
COSMOLOGY = biastui.Cosmology(omega_m=0.27, h=0.7)


@pytest.fixture(scope="module")
def box(planck):
    """A density, the mean counts of 0.4 times the hybrid's halos in it, and those in pairs."""
    rng = np.random.default_rng(3)
    density = np.exp(0.3 * rng.standard_normal((SIDE,) * 3))
    density /= density.mean()
    options = {"holds": "density", "cell_size": 1, "redshifts": 10, "mass_edges": [1e8, np.inf]}
    mean = 0.4 * biastui.populate_halos(density, output="mean", power=planck, **options)[0][0, 0]
    counts = 2 * rng.poisson(mean / 2)
    cells = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0)
    masses = np.append(1e8, 1e8 / rng.random(len(cells) - 1))
    return density, mean, biastui.Halos(cells + rng.random(cells.shape), masses)


def measure(box, redshift, **model):
    density, _, halos = box
    mesh = biastui.Mesh(density, "ngp", centred=True)
    return biastui.measure_halos(
        mesh, halos, box=SIDE, redshift=redshift, cells=SIDE, sub_cells=1, **model
    )


@pytest.fixture(scope="module")
def saved(box, planck, tmp_path_factory):
    """Made with a spectrum that is not its cosmology's."""
    path = tmp_path_factory.mktemp("calibration") / "fit.json"
    measure(box, 10, power=planck.scaled(1.2), cosmology=COSMOLOGY).calibration.save(path)
    return path


def test_a_calibration_brings_its_cosmology_and_spectrum_and_draws_what_was_measured(box, saved):
    density, mean, halos = box
    options = {"holds": "density", "redshifts": 10, "calibration": saved}
    (drawn,), report = biastui.populate_halos(density, cell_size=1, **options)
    (fitted,), _ = biastui.populate_halos(density, cell_size=1, output="mean", **options)
    assert fitted.sum() == pytest.approx(len(halos.masses), rel=0.01)
    assert abs(drawn.sum() - fitted.sum()) < 3 * np.sqrt(2 * fitted.sum())
    assert np.sum((drawn[0] - mean) ** 2) / mean.sum() == pytest.approx(2, rel=0.15)
    assert "Why: the calibration" in report.warnings[0]
    assert not any("extrapolation" in note for note in report.warnings)
    with pytest.raises(biastui.InputError, match="for cells of 1 Mpc/h"):
        biastui.populate_halos(density, cell_size=2, **options)


def test_another_spectrum_or_cosmology_is_used_and_named(saved, planck):
    def predict(**model):
        result = biastui.predict_halos(
            cell_size=1, redshift=10, deltas=1, calibration=saved, **model
        )
        return result.rows[0]["sigma_M_sq"], " ".join(result.warnings)

    own, _ = predict()
    variance, notes = predict(power=planck.scaled(1.2))
    assert variance == pytest.approx(own, rel=2e-4)
    assert "calibration" not in notes
    variance, notes = predict(power=planck)
    assert variance == pytest.approx(own / 1.2, rel=2e-4)
    assert "made with another spectrum" in notes
    _, notes = predict(power=planck.scaled(1.2), cosmology=replace(COSMOLOGY, omega_m=0.35))
    assert "made with omega_m = 0.27, not 0.35" in notes


def test_a_fit_at_its_limits_is_neither_saved_nor_used(box, planck, tmp_path):
    result = measure(box, 1 / 11, power=planck)
    assert "gives no calibration" in result.warnings[-1]
    with pytest.raises(
        biastui.InputError, match=r"its limits .*scale factor of 0.0909.* is z = 10"
    ):
        result.calibration.save(tmp_path / "fit.json")
    with pytest.raises(biastui.InputError, match="its limits"):
        biastui.predict_halos(cell_size=1, calibration=result.calibration, power=planck)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("key", "value"),
    [("steepness", 0.01), ("steepness", 2.99997), ("tilt", 2.0), ("tilt", -2.0), ("amplitude", 0)],
)
def test_a_stored_fit_at_a_limit_is_refused(command, tmp_path, key, value):
    stored = json.loads(OLD.read_text())
    stored["cells"][1]["models"][0][key] = value
    (path := tmp_path / "fit.json").write_text(json.dumps(stored))
    message = command.refusal("halos", "predict", "--cell-size", 0.45, "--calibration", path)
    assert f"cells of 0.45 Mpc/h ended at its limits ({key} {value:.3g})" in message


def test_a_version_1_calibration_opens_whole_and_a_damaged_one_does_not(planck, tmp_path):
    load_calibration(OLD).save(again := tmp_path / "again.json")
    stored, kept = json.loads(OLD.read_text()), json.loads(again.read_text())
    assert stored.pop("cosmology").items() <= kept["cosmology"].items()
    assert stored == {key: kept[key] for key in stored}
    result = biastui.predict_halos(cell_size=0.45, redshift=10, calibration=OLD, power=planck)
    assert "did not record its spectrum" in result.warnings[-1]
    again.write_text(OLD.read_text().replace('"ratios": [', '"ratios": [1,'))
    with pytest.raises(biastui.InputError, match="is not a calibration"):
        load_calibration(again)
