"""Windowed one-loop theory for what a suite measures, averaged over the same modes."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.field.sphere import sphere_of
from engine.perturbation import loops
from engine.perturbation.closed_forms import matter_response
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter
from engine.renormalisation.counterterms import Counterterms
from engine.renormalisation.suite import Filtered
from engine.spectrum import Spectra, shells_of


def _shells(suite: Filtered) -> Spectra:
    return shells_of(sphere_of(suite.cutoff * suite.box / (2 * np.pi)), suite.box)


def expected_alphas(suite: Filtered, counterterms: Counterterms) -> dict[str, float]:
    """The alphas that this way of measuring them should give, and the linear variance."""
    power, shells = counterterms.power, _shells(suite)
    alphas = counterterms.theory
    if counterterms.method == "lowest-bin":
        alphas = Lattice(power, suite.box, suite.cutoff).first_bin_response()
    variance = float(shells.modes @ power(shells.k)) / suite.box**3
    return {name: alphas[name] for name in suite.quadratic} | {"variance": variance}


def _matter_loops(power: LinearPower, k: float) -> dict[str, float]:
    return {"P22": loops.couplings(power, k)["matter"], "P13/P": matter_response(power, k)}


def expected_spectra(suite: Filtered, counterterms: Counterterms) -> dict[str, np.ndarray]:
    """In each bin, P_11 ("linear") and each operator's renormalised P22 + P31 - alpha P_11;
    and P_mm/P_11 ("matter") and D_eff/D ("growth")."""
    power, shells, alphas = counterterms.power, _shells(suite), expected_alphas(suite, counterterms)
    p22, p31 = (
        loops.tabulated(partial(loop, power, window=Filter(suite.cutoff)), shells.k)
        for loop in (loops.couplings, loops.responses)
    )
    linear = power(shells.k)
    curves = {name: p22.get(name, 0) + (p31[name] - alphas.get(name, 0)) * linear for name in p31}
    curves["linear"] = linear
    ratios = ("matter", "growth") if suite.has_initial else ()
    if ratios:  # the filter does not touch the matter's own modes below the cutoff
        matter = loops.tabulated(partial(_matter_loops, power), shells.k, 12)
        p13 = matter["P13/P"] * linear
        curves |= {"matter": matter["P22"] + p13, "growth": p13 / 2}
    per_shell = replace(shells, power=np.array([*curves.values()])[..., None, None])
    binned = per_shell.binned(np.ptp(suite.binned.edges[0]))
    means = dict(zip(curves, binned.power[..., 0, 0], strict=True))
    return means | {name: 1 + means[name] / means["linear"] for name in ratios}
