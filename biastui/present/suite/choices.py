"""What the views of a suite share: their choices, and the names of things."""

from biastui.present.plots import Axis
from biastui.present.view import Chooser, NothingToShowError
from engine.renormalisation.results import CutoffSpectra, SuiteResult, TracerSummary

WAVENUMBER = Axis("$k$ [$h$/Mpc]")
OPERATORS = {
    "delta": r"$\delta$",
    "k2_delta": r"$k^2\delta$",
    "delta2": r"$\delta^2$",
    "s2": "$s^2$",
    "gamma3": r"$\Gamma_3$",
    "stochastic": r"$\epsilon$",
}
PARAMETERS = {
    "b1": "$b_1$",
    "b1R": r"$b_{1\mathrm{R}}$",
    "bk2": "$b_{k^2}$",
    "b2": "$b_2$",
    "bs2": "$b_{s^2}$",
    "b2R": r"$b_{2\mathrm{R}}$",
    "bs2R": r"$b_{s^2\mathrm{R}}$",
    "bGamma3": r"$b_{\Gamma_3}$",
    "Upsilon": r"$\Upsilon$",
}


def choose_cutoff(result: SuiteResult, choose: Chooser) -> CutoffSpectra:
    """The spectra at one cutoff: by default the middle one."""
    options = {f"{each.cutoff:g}": each for each in result.spectra}
    return choose.one("cutoff", "c", options, len(options) // 2, sweeps=True)


def choose_tracer(result: SuiteResult, choose: Chooser) -> TracerSummary:
    """One tracer: by default the last, which of halos is the heaviest."""
    require_tracers(result)
    return choose.one("tracer", "t", {each.name: each for each in result.tracers}, -1, sweeps=True)


def require_tracers(result: SuiteResult) -> None:
    """There is nothing to show of a study of the matter alone."""
    if not result.tracers:
        raise NothingToShowError("this study has no halos or other tracers")
