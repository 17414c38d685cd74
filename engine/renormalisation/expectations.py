"""Windowed one-loop theory for what a suite measures, averaged over the same modes."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.field.sphere import sphere_of
from engine.perturbation import loops
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter
from engine.renormalisation.counterterms import Counterterms
from engine.renormalisation.suite import QUADRATIC, Filtered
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
    return {name: alphas[name] for name in QUADRATIC} | {"variance": variance}


def expected_spectra(suite: Filtered, counterterms: Counterterms) -> dict[str, np.ndarray]:
    """In each bin, P_11 ("linear") and each operator's renormalised P22 + P31 - alpha P_11."""
    power, shells, alphas = counterterms.power, _shells(suite), expected_alphas(suite, counterterms)
    p22, p31 = (
        loops.tabulated(partial(loop, power, window=Filter(suite.cutoff)), shells.k)
        for loop in (loops.couplings, loops.responses)
    )
    linear = power(shells.k)
    curves = {name: p22[name] + (p31[name] - alphas[name]) * linear for name in QUADRATIC}
    curves |= {"gamma3": p31["gamma3"] * linear, "linear": linear}
    per_shell = replace(shells, power=np.array([*curves.values()])[..., None, None])
    binned = per_shell.binned(np.ptp(suite.binned.edges[0]))
    return dict(zip(curves, binned.power[..., 0, 0], strict=True))
