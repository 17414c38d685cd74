"""What the `cosmology` and `power` arguments of the public functions stand for."""

from dataclasses import asdict

from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.workflows.linear_theory import present_day_theory, theory_of


def parameters_of(cosmology: Cosmology | None) -> dict[str, float]:
    """What a `cosmology` states beside files, which may add the parameters beyond flat LCDM."""
    return cosmology.parameters if cosmology else {}


def theory_for(
    cosmology: Cosmology | None, power: LinearPower | None, *, any_amplitude: bool = False
) -> Theory:
    """The theory for these arguments alone. The spectrum must usually be that of z = 0."""
    stated = asdict(cosmology) if cosmology else {}
    return theory_of(stated, power) if any_amplitude else present_day_theory(stated, power)
