"""The filters that a field can be smoothed with."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from engine.cosmology.linear import tophat_window
from engine.errors import InputError

Shape = Literal["sharp", "gaussian", "tophat"]


@dataclass(frozen=True)
class Filter:
    """W(k) for a cutoff Lambda in h/Mpc: 1 below it ("sharp"), exp(-k^2/(2 Lambda^2))
    ("gaussian"), or that of a sphere of radius 1/Lambda ("tophat"). The default filters nothing."""

    cutoff: float = np.inf
    shape: Shape = "sharp"

    def __post_init__(self) -> None:
        if not self.cutoff > 0:
            raise InputError(f"the cutoff must be positive, not {self.cutoff:g}")
        if self.shape not in get_args(Shape):
            raise InputError(f"the window must be one of {', '.join(get_args(Shape))}")

    def __call__(self, k: np.ndarray | float) -> np.ndarray:
        """W(k)."""
        x = np.divide(k, self.cutoff)
        if self.shape == "sharp":
            return np.where(x <= 1, 1.0, 0.0)
        return np.exp(-(x**2) / 2) if self.shape == "gaussian" else tophat_window(x)

    @property
    def edge(self) -> float:
        """Where W jumps to zero, if it does."""
        return self.cutoff if self.shape == "sharp" else np.inf
