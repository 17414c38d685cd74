"""How to fit a suite: a study's [fit] table. docs/study-file.md describes each key."""

from dataclasses import dataclass
from typing import Annotated

from engine.choices import AlphaMethod, Method
from engine.keys import ANY_CASE, POSITIVE, Rule, Table, key, one_of


@dataclass(frozen=True, kw_only=True)
class FitOptions(Table):
    """The choices that need no new measurement. None leaves a choice to the product."""

    likelihood: Annotated[Method, ANY_CASE] | None = key(None, f"{one_of(Method)}.")
    alpha: Annotated[AlphaMethod, ANY_CASE] | None = None
    bin_width: Annotated[float, POSITIVE] | None = None
    k_max: Annotated[float, POSITIVE] | None = None
    seed: Annotated[int, Rule(ge=0)] = key(0, "Seed of the posterior samples.")
