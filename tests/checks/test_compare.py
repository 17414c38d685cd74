import copy
import json

import pytest

import biastui
from engine.checks.compare import compare_results


@pytest.fixture(scope="module")
def result(command, simulated):
    return command.json("fit", simulated)


@pytest.fixture
def saved(tmp_path):
    def save(name, value):
        (tmp_path / name).write_text(json.dumps(value))
        return tmp_path / name

    return save


def nudged(result, sigmas):
    moved = copy.deepcopy(result)
    b1r = moved["fits"][1]["parameters"]["b1R"]
    b1r["value"] += sigmas * 2**0.5 * b1r["error"]
    return moved


def test_a_result_equals_itself_in_every_form_and_order(command, simulated, result, saved):
    shuffled = saved("a.json", result | {"fits": result["fits"][::-1], "warnings": ["other"]})
    for other in (simulated, simulated / "study.toml", simulated / "study-results"):
        assert (
            command.json("compare", shuffled, other, "--rtol", 0)["compared"]
            == 1 + 4 + 24 + 2 + 12 + 66 + 8
        )


def test_another_chain_is_no_regression_unless_rounding_is_asked_for(suite, result):
    other = biastui.fit_study(suite, fit={"seed": 9})
    assert biastui.compare(result, other).passed
    assert not biastui.compare(result, other, rtol=1e-6).passed


def test_what_moved_is_named(command, result, saved):
    a, b = saved("a.json", result), saved("b.json", nudged(result, 2))
    shown = command("compare", a, b, "--json")
    (change,) = json.loads(shown.stdout)["moved"]
    assert (shown.exit_code, change["name"]) == (1, "fits[top 1e-5, 0.1, RNL].b1R")
    assert change["sigmas"] == pytest.approx(2)
    assert "fits[top 1e-5, 0.1, RNL].b1R" in command("compare", a, b).stdout
    assert command("compare", a, b, "--sigma", 3).exit_code == 0
    assert command("compare", a, b, "--rtol", 0.5).exit_code == 0
    assert command("compare", a, b, "--rtol", 0.01).exit_code == 1


def test_a_quantity_that_is_gone_or_nan_fails(result):
    (change,) = biastui.compare(result, result | {"growth": None}).moved
    assert (change.name, change.b) == ("growth", None)
    assert not biastui.compare({"power": [1, 2]}, {"power": [1, float("nan")]}).passed


def test_results_without_errors_are_compared_to_rounding(command, saved):
    a, b, c = (
        saved(f"{index}.json", command.json("theory", "loops", "--cutoff", 0.1, "--sigma8", sigma8))
        for index, sigma8 in enumerate((0.8, 0.8000001, 0.801))
    )
    assert (command("compare", a, b).exit_code, command("compare", a, c).exit_code) == (0, 1)


def test_what_cannot_be_compared_is_refused(command, result, saved, tmp_path):
    a = saved("a.json", result)
    (tmp_path / "cut.json").write_text(a.read_text()[:100])
    for other, cause in [
        (tmp_path / "cut.json", "not JSON"),
        (tmp_path / "absent.json", "cannot be read"),
        (saved("b.json", {"k": [1]}), "no quantity in common"),
        (saved("c.json", {"error": "x", "warnings": []}), "succeeded"),
        (saved("d.json", {"fits": 3}), "not laid out"),
    ]:
        assert cause in command.refusal("compare", a, other)


def test_a_field_that_a_command_has_gained_is_no_regression_and_a_lost_one_is():
    old = {"cosmology": {"h": 0.7}, "rows": [{"b1": 2.0}]}
    new = {"cosmology": {"h": 0.7, "w0": -1.0}, "rows": [{"b1": 2.0, "b3": 5.0}]}
    assert compare_results(old, new).passed
    assert compare_results(old, new).warnings == [
        "Only the second result has cosmology.w0, rows.b3."
    ]
    assert not compare_results(new, old).passed
    assert not compare_results(old, old | {"rows": old["rows"] * 2}).passed
