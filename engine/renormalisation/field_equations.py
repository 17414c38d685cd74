"""The linear equations of scheme field, and the sums over modes that they are made of.

Z_a is the Wick-ordered operator a where it stands, X_a is the same once gravity has moved it, and
O_a is its mean over the box. Summed over the modes below the cutoff and over boxes,

    sum Re Z_a* (delta_h - delta_m) = sum_b c_b sum Re Z_a* (X_b - O_b delta_h).

The last term allows for the tracer's being divided by its own mean. Least squares, with X in place
of Z, would be biased: the moved operators correlate with the fourth order, and the Z do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.operators.lagrangian import EVERY_TERM, MODEL, NEXT_MODEL, WEIGHTS, Term, wick_matrix
from engine.spectrum import Spectra, stack

# The matter's own terms serve bk2R. One more column follows for each tracer.
ROWS: tuple[Term, ...] = (*NEXT_MODEL, ("matter", 1), ("matter", 2))
COLUMNS: tuple[Term, ...] = (*EVERY_TERM, ("matter", 0), ("matter", 1), ("matter", 2))
MATTER = COLUMNS.index(("matter", 0))
_FAINTEST_NOISE = 0.003  # of the matter's power; whole simulations leave up to 0.001 unexplained


@dataclass(frozen=True)
class FieldSums:
    """What scheme field keeps of U parts of equal volume, which are sub-cubes or whole boxes.

    products: (U, ROWS, COLUMNS + tracers), each part's share of sum Z* X over its box's modes.
    moments: (U, 2), the means of d d and d d' in each part.
    means: (U, WEIGHTS), each weight's mean over the part's box.
    spectra: among the same columns, for each box, in bins below half the cutoff.
    stated_growth: whether the linear field was grown by linear theory, and not by measurement.
    """

    products: np.ndarray
    moments: np.ndarray
    means: np.ndarray
    spectra: Spectra
    stated_growth: bool

    def whole(self) -> "FieldSums":
        """One box's sums, with its sub-cubes made one part."""
        products = self.products.sum(axis=0, keepdims=True, dtype=float)
        moments = self.moments.mean(axis=0, keepdims=True)
        return replace(self, products=products, moments=moments, means=self.means[:1])


def joined(boxes: Sequence[FieldSums]) -> FieldSums:
    """The parts of several boxes together."""
    return FieldSums(
        products=np.concatenate([each.products for each in boxes], dtype=float),
        moments=np.concatenate([each.moments for each in boxes]),
        means=np.concatenate([each.means for each in boxes]),
        spectra=stack([each.spectra for each in boxes]),
        stated_growth=all(each.stated_growth for each in boxes),
    )


def ordered_means(means: np.ndarray, wick: np.ndarray) -> np.ndarray:
    """O_a (U, NEXT_MODEL), from the weights' means (U, WEIGHTS). A k^2 term has no mean."""
    of_terms = [[power == 0 and name == weight for name, power in EVERY_TERM] for weight in WEIGHTS]
    return means @ np.array(of_terms) @ wick.T


def equations(
    sums: FieldSums, kept: np.ndarray, column: int, reference: int = MATTER
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the left-hand side for `NEXT_MODEL`, over the `kept` parts (U,).

    They are for the field in one `column`, less the one in the `reference` column. The Z need no
    ordering here, since the plain weights span the same space.
    """
    rows, wick = len(NEXT_MODEL), wick_matrix(sums.moments[kept].mean(axis=0))
    total = np.tensordot(kept.astype(float), sums.products, 1)[:rows]
    matrix = total[:, : len(EVERY_TERM)] @ wick.T
    matrix -= sums.products[kept, :rows, column].T @ ordered_means(sums.means[kept], wick)
    return matrix, total[:, column] - total[:, reference]


def solution(matrix: np.ndarray, side: np.ndarray, model: Sequence[Term] = MODEL) -> np.ndarray:
    """The coefficients c of a model, which is `NEXT_MODEL` or the start of it."""
    return np.linalg.solve(matrix[: len(model), : len(model)], side[: len(model)])


def growth_excess(sums: FieldSums, kept: np.ndarray) -> np.ndarray:
    """The fraction (1,) by which the matter outgrew the linear field that it was measured with.

    It is the matter's own c1, as a tracer of the lattice that this field moved.
    """
    return solution(*equations(sums, kept, MATTER, COLUMNS.index(("1", 0))))[:1]


def shows_shot_noise(sums: FieldSums, poisson: float) -> bool | None:
    """Whether one box's matter has this Poisson power, (Mpc/h)^3, or None if it is too faint.

    The moved lattice leaves little of a whole simulation unexplained below half the cutoff, and
    leaves a random sample's shot noise.
    """
    lattice, power, modes = COLUMNS.index(("1", 0)), sums.spectra.power, sums.spectra.modes
    matter = power[:, MATTER, MATTER]
    if poisson < _FAINTEST_NOISE * np.average(matter, weights=modes):
        return None
    explained = power[:, MATTER, lattice] ** 2 / power[:, lattice, lattice]
    return bool(np.average(matter - explained, weights=modes) > poisson / 2)
