"""The filters that a field can be smoothed with."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from engine.cosmology.linear import tophat_window
from engine.errors import InputError

Shape = Literal["sharp", "gaussian", "tophat"]


@dataclass(frozen=True)
class Filter:
    """A window W(k) with the cutoff Lambda, in h/Mpc. The default filters nothing.

    sharp:     W = 1 for k <= Lambda, and 0 beyond, as in Werner & Porciani 2020
    gaussian:  W = exp[-k^2/(2 Lambda^2)]
    tophat:    W = 3 (sin x - x cos x)/x^3 with x = k/Lambda, for a sphere of radius 1/Lambda
    """

    cutoff: float = np.inf
    shape: Shape = "sharp"

    def __post_init__(self) -> None:
        if not self.cutoff > 0:
            raise InputError(f"the cutoff must be positive, not {self.cutoff:g}")
        if self.shape not in get_args(Shape):
            raise InputError(f"the window must be one of {', '.join(get_args(Shape))}")

    def __call__(self, k: np.ndarray | float) -> np.ndarray:
        """W, which has no unit, at k of any shape in h/Mpc."""
        x = np.divide(k, self.cutoff)
        if self.shape == "sharp":
            return np.where(x <= 1, 1.0, 0.0)
        return np.exp(-(x**2) / 2) if self.shape == "gaussian" else tophat_window(x)

    @property
    def edge(self) -> float:
        """The k, h/Mpc, at which W jumps to zero; infinity if it never does."""
        return self.cutoff if self.shape == "sharp" else np.inf
