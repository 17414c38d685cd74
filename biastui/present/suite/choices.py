"""What the views of a suite share: their choices, and the names of things."""

from biastui.present.plots import Axis
from biastui.present.view import Chooser, NothingToShowError
from engine.operators import table
from engine.renormalisation.results import CutoffSpectra, SuiteResult, TracerSummary

WAVENUMBER = Axis("$k$ [$h$/Mpc]")
OPERATORS = {name: f"${each.symbol}$" for name, each in table.OPERATORS.items()}
_COEFFICIENTS = {each.coefficient: each.coefficient_symbol for each in table.OPERATORS.values()}
_COEFFICIENTS["b3"] = "b_3"  # only scheme field has it


def symbol_of(parameter: str) -> str:
    """A coefficient in LaTeX. A final R marks a renormalised one."""
    if parameter in _COEFFICIENTS:
        return f"${_COEFFICIENTS[parameter]}$"
    if bare := _COEFFICIENTS.get(parameter.removesuffix("R")):
        return rf"$b_{{{bare.removeprefix('b_').strip('{}')}\mathrm{{R}}}}$"
    return parameter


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
