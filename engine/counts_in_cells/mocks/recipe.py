"""What may be chosen of a mock survey. `biastui cells mocks` offers each key as an option."""

from dataclasses import dataclass

from engine.errors import InputError
from engine.keys import key


@dataclass(frozen=True)
class MockRecipe:
    """What a realistic mock loses, and the exponent of the faint galaxies' biasing function."""

    gaps: float = key(0.25, "Fraction of the area lost. Default: 0.25.")
    sampling: float = key(0.35, "Fraction of the galaxies observed. Default: 0.35.")
    velocity_error: float = key(141.0, "Redshift error, km/s, times 1 + z. Default: 141.")
    power: float = key(
        1.2, "Faint galaxies' p in 1 + delta_g ~ (1 + delta)^p. Default: 1.2.", option="--exponent"
    )

    def __post_init__(self) -> None:
        if not (0 <= self.gaps <= 0.9 and 0.01 <= self.sampling <= 1):
            raise InputError("gaps must lie between 0 and 0.9, and sampling between 0.01 and 1")
        if not (0 <= self.velocity_error <= 500 and 0.2 <= self.power <= 2.5):
            raise InputError("the velocity error must be 0 to 500 km/s, and the power 0.2 to 2.5")
