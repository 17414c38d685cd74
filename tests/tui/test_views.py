"""The numbers on each screen are the result's."""

import csv
import re
import shlex
from pathlib import Path

import pytest

import biastui


def test_the_bias_screen_shows_every_fit_and_the_published_ones(opening, stored):
    @opening("suite", size=(160, 90))
    async def _(user):
        result = stored("suite")
        for tracer in [each["name"] for each in result["tracers"]]:
            if f"tracer {tracer}" not in user.screen:
                await user.press("t")
            fits = [fit for fit in result["fits"] if fit["tracer"] == tracer]
            assert len(fits) == 7
            for fit in fits:
                user.assert_shows(next(iter(fit["parameters"].values())))
        screen = await user.press("left")
        assert all(each in screen for each in ("b2R", "Tinker", "Lazeyras", "--view peaks"))


def test_the_waic_table_and_the_counterterms_are_the_stored_ones(opening, stored):
    @opening("suite", size=(160, 90))
    async def _(user):
        result = stored("suite")
        screen = await user.press("right", "right")
        tracer, scheme = re.search(r"tracer (top \S+) +s scheme (\w+)", screen).groups()
        scores = [m for m in result["models"] if (m["tracer"], m["scheme"]) == (tracer, scheme)]
        assert scores
        assert all(f"{each['delta_waic']:.1f}" in screen for each in scores)
        await user.press("2")
        for alpha in result["alpha"]:
            user.assert_shows(alpha["delta2"])


def test_a_key_refits_as_the_command_would(opening, fitted, suite):
    def parameters(result):
        return biastui.plain(result.fit("top 1e-5", 0.2, "RL").parameters)

    whole = parameters(fitted[1])

    @opening(fitted[0])
    async def _(user):
        await user.press("right", "s")
        if "cutoff 0.2" not in user.screen:
            await user.press("c")
        user.assert_shows(whole["b1R"], "b1R ")
        assert "bs2 " in user.screen
        assert "bs2 " not in await user.press("a")
        await user.press("a", "right", "right")
        user.assert_shows(whole["b2"], "b2 ")  # the posterior's chain is drawn again
        k_max = float(re.search(r"k k_max (\S+)", await user.press("K"))[1])
        assert k_max < 0.19
        user.assert_shows(parameters(biastui.fit_study(suite, fit={"k_max": k_max}))["b1R"], "b1R ")


def test_the_loops_approach_their_limits_as_the_cutoff_rises(opening):
    def ratios(screen):
        return [float(each) for each in re.findall(r"(\S+) +\d+/\d+ = ", screen)]

    @opening(None, size=(100, 40))
    async def _(user):
        low = ratios(await user.press("6"))
        high = ratios(await user.press(*"c" * 7))
        assert "cutoff 50" in user.screen
        assert low[0] < high[0]
        assert low[1] < high[1]
        assert high == pytest.approx([68 / 21, 136 / 63], rel=0.06)
        assert ratios(await user.press("backspace")) == low != ratios(await user.press("n"))


def test_the_slice_and_the_cutoff_step(opening, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    @opening("suite", size=(80, 24))
    async def _(user):
        screens = [await user.press(key) for key in ("3", "z", "c", "C", "Z")]
        pictures = [tuple(each.splitlines()[6:20]) for each in screens]
        assert len(set(pictures[:3])) == 3
        assert pictures[3:] == pictures[1::-1]


def test_the_cells_screen_shows_the_moments(opening, stored):
    @opening("survey")
    async def _(user):
        rows = stored("survey")["results"]
        for row in rows:
            user.assert_shows(row["b_hat"])
            user.assert_shows(row["nonlinearity"])
        assert f"in {rows[1]['spheres']} spheres" in await user.press("right", "right")
        assert f"in {rows[0]['spheres']} spheres" in await user.press("c")


def test_the_halos_screen_shows_the_counts(opening, stored):
    @opening("halos", size=(160, 120))
    async def _(user):
        size = float(re.search(r"c cell (\S+)", user.screen)[1])
        row = next(r for r in stored("halos")["counts"] if abs(r["cell_size"] / size - 1) < 1e-3)
        user.assert_shows({name: values[-2] for name, values in row["mean"].items()})


def test_checks_are_listed_as_verify_gives_them(opening, fitted):
    suite, _ = fitted
    outcomes = biastui.verify(suite).checks

    @opening(suite)
    async def _(user):
        passed = sum(each.passed for each in outcomes)
        assert f"{passed} passed, {len(outcomes) - passed} failed" in await user.press("9")
        assert outcomes[1].description[:40] in await user.press("down")
        await user.press("e")
        assert (
            len((suite / "study-results/report/tables/checks.csv").read_text().splitlines())
            == len(outcomes) + 1
        )


def test_the_command_at_the_foot_writes_what_is_exported(opening, fitted, command, tmp_path):
    suite, _ = fitted

    @opening(suite)
    async def _(user):
        await user.press("right", "s", "a", "e", "y")
        assert command(*shlex.split(user.app.clipboard)[1:], "--out", tmp_path).exit_code == 0

    for kind in ("data", "tables"):
        (exported,) = (suite / "study-results/report" / kind).glob("fit*.csv")
        assert exported.read_text() == Path(tmp_path, kind, exported.name).read_text()
    assert "bs2" not in next(csv.reader(exported.read_text().splitlines()))


def test_the_palette_finds_a_view_and_help_lists_the_keys(opening):
    @opening("survey", size=(100, 30))
    async def _(user):
        await user.pilot.press("ctrl+p", *"pdfs")
        await user.until("Cells: PDFs")
        await user.press("enter")
        await user.until("--view pdfs")
        assert "export the view" in await user.press("question_mark")
