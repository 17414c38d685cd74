"""The Python API for checks: what `biastui verify` and `biastui compare` do."""

from collections.abc import Sequence
from pathlib import Path

from biastui.api.cosmology import theory_for
from engine.checks.compare import Comparison, compare_results, load_result
from engine.checks.outcome import Verification
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.runtime.json_values import plain
from engine.runtime.outputs import protecting
from engine.workflows.studies import load_study


def verify(
    study: str | Path | None = None,
    *,
    checks: Sequence[str] = (),
    seed: int = 0,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> Verification:
    """Run the named checks, or all: of a study's suite if one is given, else of the product."""
    from engine.checks.verify import verify_product, verify_study

    patterns = [checks] if isinstance(checks, str) else checks
    if study is None:
        return verify_product(theory_for(cosmology, power, any_amplitude=True), patterns, seed)
    if cosmology or power:
        raise InputError("a study states its own cosmology and spectrum")
    with protecting():
        return verify_study(load_study(Path(study)), patterns)


def compare(
    a: object, b: object, *, sigma: float | None = None, rtol: float | None = None
) -> Comparison:
    """What moved from one result to another. Each is a result, its JSON, or a path to either."""
    first, second = (
        load_result(Path(each)) if isinstance(each, str | Path) else plain(each) for each in (a, b)
    )
    return compare_results(first, second, sigma, rtol)
