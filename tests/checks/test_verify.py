"""The checks pass, and each of the mistakes that people make in this analysis fails one."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

import biastui
from engine.checks import cells
from engine.checks.verify import EVERY_CHECK
from engine.counts_in_cells.pdf import estimators
from engine.excursion_set import conditional, scatter
from engine.field import fft, modes
from engine.operators import products as operators
from engine.operators.table import COUNTERTERMS
from engine.perturbation import closed_forms, grid, kernels, loops
from engine.renormalisation import counterterms, field_equations, field_measurement
from engine.renormalisation import spectrum_fit as schemes
from engine.renormalisation.schemes import field
from engine.simulation import lpt
from tests.support.spectra import SPECTRA, table_of


def failures(result):
    return {each.name.partition("[")[0] for each in result.checks if not each.passed}


def test_every_check_passes_and_reports_its_numbers(command, tmp_path):
    result = command.json("verify", "--junit", tmp_path / "report.xml")
    assert {each["name"].partition("[")[0] for each in result["checks"]} == set(EVERY_CHECK.product)
    for each in result["checks"]:
        assert each["passed"]
        assert abs(each["measured"] - each["expected"]) <= each["tolerance"]
    cases = ElementTree.parse(tmp_path / "report.xml").findall("testsuite/testcase")
    assert [case.get("name") for case in cases] == [each["name"] for each in result["checks"]]


@pytest.mark.slow
def test_the_checks_pass_for_another_spectrum_and_seed():
    assert failures(biastui.verify(power=table_of(SPECTRA["blue"]), seed=77)) == set()


def wrap(module, name, change):
    """A mistake that passes a function's result through `change`."""

    def plant(patch):
        original = getattr(module, name)
        patch.setattr(module, name, lambda *a, **k: change(original(*a, **k), *a))

    return plant


def put(module, name, value):
    return lambda patch: patch.setattr(module, name, value)


def keep_the_trace(products, *_):
    products[1] += products[0] / 3
    return products


def no_window(patch):
    original = loops.responses
    patch.setattr(loops, "responses", lambda *a, **_: original(*a, linear_only=True))


MISTAKES = {
    "a wrong F2 coefficient": (
        wrap(kernels, "f2", lambda f, a, b, x: f + 2 / 7 * x**2),
        "quadrature-68-21",
    ),
    "F2 in place of G2": (put(kernels, "g2", kernels.f2), "closed-form"),
    "no trace in the tidal kernel": (
        lambda patch: patch.setitem(
            COUNTERTERMS, "s2", replace(COUNTERTERMS["s2"], kernel=np.square)
        ),
        "quadrature-136-63",
    ),
    "no window on the evolved leg": (no_window, "windowed-integral"),
    "no surface term in alpha": (
        wrap(closed_forms, "low_k_response", lambda a, p, c: {n: 1.19 * v for n, v in a.items()}),
        "surface-term",
    ),
    "the paper's factor 3 in P13": (
        wrap(closed_forms, "matter_response", lambda p, *_: p / 2),
        "bulk-flows-cancel",
    ),
    "no trace removal on the mesh": (
        wrap(operators, "square_meshes", keep_the_trace),
        "tidal-variance",
    ),
    "an aliased product": (
        put(operators, "product_side", lambda sphere: fft.fast_size(2 * sphere.reach + 2)),
        "alias-free-products",
    ),
    "no deconvolution": (wrap(modes, "deconvolution", lambda f, *_: f / abs(f)), "window-removal"),
    "deconvolving twice": (
        wrap(modes, "deconvolution", lambda f, *_: f * abs(f)),
        "window-removal",
    ),
    "a flipped velocity": (
        wrap(modes, "velocity_divergence", lambda t, *_: -t),
        "theta-equals-delta",
    ),
    "Gamma3 without its 2/3": (
        put(operators, "gamma3", lambda d, t: (d - t)[1]),
        "gamma3-counterterm",
    ),
    "theta's coefficients for delta": (
        wrap(grid, "second_order", lambda f, *_: f[::-1]),
        "field-68-21",
    ),
    "Zel'dovich for 2LPT": (
        put(lpt, "squares", lambda v, *_: np.zeros((2, len(v)), "c8")),
        "second-order-density",
    ),
    "alpha not extrapolated to k = 0": (
        wrap(
            counterterms, "responses", lambda _, p, k, w: closed_forms.low_k_response(p, w.cutoff)
        ),
        "measured-alpha",
    ),
    "counterterms added with the wrong sign": (
        wrap(schemes.SpectrumFit, "_reported", lambda m, *_: np.linalg.inv(m)),
        "b1r-does-not-run",
    ),
    "the two counterterms swapped": (
        wrap(schemes.SpectrumFit, "_reported", lambda m, *_: m[[0, 1, 3, 2]][:, [0, 1, 3, 2]]),
        "nr-agrees-with-rnl",
    ),
    "counts divided by the coverage": (
        lambda patch: patch.setattr(
            cells, "Counts", lambda n, f, kind=cells.Counts: kind(np.rint(n / f).astype(int), f / f)
        ),
        "factorial-moments",
    ),
    "one Richardson-Lucy iteration": (put(estimators, "_ITERATIONS", 1), "known-biasing"),
    "Eulerian density taken as linear": (
        put(conditional, "linear_density", lambda delta: delta),
        "taylor-coefficients",
    ),
    "the paper's inverted beta": (
        put(scatter, "beta_of", lambda ratio: 1 - np.sqrt(ratio)),
        "scatter-has-its-variance",
    ),
    "b2 with a factor 1/2": (
        wrap(
            schemes,
            "design_of",
            lambda d, *_: replace(d, cross=d.cross / [1, 1, 1, 2, *[1] * (len(d.operators) - 3)]),
        ),
        "known-coefficients",
    ),
    "operators that are not Wick-ordered": (
        wrap(field_equations, "wick_matrix", lambda matrix, _: np.eye(*matrix.shape)),
        "planted-field",
    ),
    "operators that are left where they stand": (
        wrap(
            field_measurement, "weight_modes", lambda m, *_: (m[0], m[0] | {"1": m[1]["1"]}, m[2])
        ),
        "planted-field",
    ),
    "Lagrangian coefficients quoted as Eulerian": (
        put(field, "eulerian_bias", lambda c: c[[0, 1, 2, 3, 6]] + [1, 0, 0, 0, 0]),
        "eulerian-coefficients",
    ),
}


# Each of these has many boxes simulated afresh.
LONG = ("the two counterterms swapped", "b2 with a factor 1/2", "alpha not extrapolated to k = 0")
LONG += ("operators that are left where they stand",)


@pytest.mark.parametrize(
    "mistake", [pytest.param(m, marks=[pytest.mark.slow] if m in LONG else []) for m in MISTAKES]
)
def test_a_planted_mistake_is_caught(planck, monkeypatch, mistake):
    plant, check = MISTAKES[mistake]
    plant(monkeypatch)
    assert failures(biastui.verify(power=planck, checks=[check])) == {check}


def test_a_failure_sets_the_status_and_is_in_the_report(command, monkeypatch, tmp_path):
    MISTAKES["a wrong F2 coefficient"][0](monkeypatch)
    result = command(
        "verify",
        "--check",
        "quadrature-*",
        "--check",
        "tidal-variance",
        "--junit",
        tmp_path / "r.xml",
    )
    assert result.exit_code == 1
    assert "1 passed, 2 failed" in result.stdout
    assert "FAIL" in result.stdout
    assert len(ElementTree.parse(tmp_path / "r.xml").findall(".//failure")) == 2


def test_checks_are_listed_and_a_wrong_name_is_refused(command):
    assert all(
        name in command("verify", "--list").stdout
        for name in EVERY_CHECK.product | EVERY_CHECK.study
    )
    assert all(text.endswith(".") for text in (EVERY_CHECK.product | EVERY_CHECK.study).values())
    assert "no check is called 'tidl'" in command.refusal("verify", "--check", "tidl")


def test_a_sound_suite_passes_every_check_that_applies(command, simulated):
    result = command.json("verify", simulated / "study.toml")
    assert {each["name"].partition("[")[0] for each in result["checks"]} == {
        n for n in EVERY_CHECK.study if n.startswith("suite")
    }


def rewrite(name, change):
    def damage(suite):
        for path in suite.glob(f"boxes/*/{name}"):
            with h5py.File(path, "r+") as file:
                change(file)

    return damage


def scale(dataset, factor):
    def change(file):
        file[dataset][:] = factor * file[dataset][:]

    return change


def wrong_sigma8(suite):
    study = suite / "study.toml"
    study.write_text(study.read_text().replace("0.816", "0.65"))


def erase_short_waves(file):
    file["delta"][700:] = 0.1 * file["delta"][700:]


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        (rewrite("matter-modes.hdf5", scale("theta", -1)), "suite-theta-equals-delta"),
        (
            rewrite("initial-modes.hdf5", lambda file: file.attrs.modify("redshift", 99)),
            "suite-growth",
        ),
        (wrong_sigma8, "suite-variance"),
        (rewrite("matter-modes.hdf5", erase_short_waves), "suite-alpha"),
    ],
)
def test_a_faulty_suite_fails(command, suite, damage, check):
    damage(suite)
    result = command("verify", suite, "--json")
    assert result.exit_code == 1
    assert check in {
        c["name"].partition("[")[0] for c in json.loads(result.stdout)["checks"] if not c["passed"]
    }


def test_a_suite_can_be_verified_after_its_inputs_are_gone(suite):
    shutil.rmtree(suite / "boxes")
    assert biastui.verify(suite, checks="suite-b1r*").passed
