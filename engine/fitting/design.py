"""The data of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Design:
    """Spectra of a tracer and of d operators, the first of which is the matter density.

    The last axes run over the tracer, then the operators.
    cross: (N, B, 1 + d), the spectra with the matter density in each realisation and bin.
    power: (B, 1 + d, 1 + d), all their spectra with one another, averaged over realisations.
    modes: (B,), per realisation, counting both k and -k.
    """

    operators: tuple[str, ...]
    cross: np.ndarray
    power: np.ndarray
    modes: np.ndarray

    def restricted(self, operators: Sequence[str]) -> "Design":
        """The same data for a model with fewer operators."""
        index = np.array([0, *(1 + self.operators.index(name) for name in operators)])
        power = self.power[:, index[:, None], index]
        return Design(tuple(operators), self.cross[..., index], power, self.modes)
