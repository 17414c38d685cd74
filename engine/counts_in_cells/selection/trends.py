"""Smooth trends of density with distance and field, and whether gravity could have made them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from numpy.polynomial import legendre
from scipy import special

_DEGREES = (0, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45)
_PRICE = 4.0  # the chi^2 that each term of a trend must be worth


@dataclass(frozen=True)
class Form:
    """A kind of trend: ln(density) is a sum of `degree` + 1 smooth functions of distance.

    The fields may have their `own_levels`, or their `own_shapes` as well.
    """

    degree: int = 0
    own_levels: bool = False
    own_shapes: bool = False


CONSTANT = Form()
_SMOOTH = Form(3, own_levels=True, own_shapes=True)


@lru_cache(64)
def _design(form: Form, fields: int, steps: int) -> np.ndarray:
    """A form's terms (fields x steps, terms) in equal steps along the range.

    The first three are polynomials. The others are cosines, which stay tame at the ends.
    """
    places = (np.arange(steps) + 0.5) / steps
    waves = np.cos(np.pi * np.outer(places, np.arange(3, form.degree + 1)))
    terms = np.c_[legendre.legvander(2 * places - 1, min(form.degree, 2)), waves]
    own = terms.shape[1] if form.own_shapes else int(form.own_levels)
    return np.c_[np.kron(np.eye(fields), terms[:, :own]), np.tile(terms[:, own:], (fields, 1))]


def _poisson_regression(design: np.ndarray, counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The coefficients of ln(counts/expected), by Newton's method."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(60):
        means = expected * np.exp(np.clip(design @ coefficients, -30, 30))
        step = np.linalg.lstsq(design.T * means @ design, design.T @ (counts - means))[0]
        coefficients += step / max(1, abs(design @ step).max())
        if abs(step).max() < 1e-6:
            break
    return coefficients


@dataclass(frozen=True)
class NullTest:
    """Counts in shells, against the hypothesis that only clustering and chance make them differ.

    `counts` (fields, shells) are of galaxies in equal steps of distance, and `expected` are those
    that a density predicts. `covariance` is that of the overdensity in all the fields' shells. The
    density is taken to be lognormal, since a wall stands further above the mean than a void can
    fall below it.
    """

    counts: np.ndarray
    expected: np.ndarray
    covariance: np.ndarray

    def trend(self, form: Form, steps: int) -> np.ndarray:
        """The best factor (fields, steps) of this form by which to multiply what is expected."""
        fields, shells = self.counts.shape
        # A tenth of a galaxy keeps the logarithm of an empty stretch finite.
        counts, expected = self.counts.ravel() + 0.1, self.expected.ravel() + 0.1
        coefficients = _poisson_regression(_design(form, fields, shells), counts, expected)
        return np.exp(_design(form, fields, steps) @ coefficients).reshape(fields, steps)

    @cached_property
    def _whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """W ln(counts/expected), and the matrix W that makes its errors unit and independent.

        The covariance is the lognormal one of the clustering, plus 1/counts on its diagonal.
        """
        counts, expected = self.counts.ravel(), self.expected.ravel()
        smooth = self.trend(_SMOOTH, self.counts.shape[1]).ravel()
        means = np.maximum(expected * smooth, 1e-6)
        variances = np.maximum(np.diag(self.covariance), 1e-30)
        to_logs = np.sqrt(np.log1p(variances) / variances)
        cosmic = self.covariance * np.outer(to_logs, to_logs)
        logs = np.log(smooth * (counts + 0.5) / (means + 0.5)) + np.diag(cosmic) / 2
        whitening = np.linalg.inv(np.linalg.cholesky(cosmic + np.diag(1 / (means + 0.5))))
        return whitening @ logs, whitening

    def misfit(self, form: Form) -> tuple[float, int]:
        """The chi^2 that the best trend of this form leaves, and its number of terms."""
        logs, whitening = self._whitened
        fields, shells = self.counts.shape
        design = whitening @ _design(form, fields, shells)
        left = logs - design @ np.linalg.lstsq(design, logs)[0]
        return float(left @ left), design.shape[1]

    def chance_of_misfit(self, form: Form) -> float:
        """How often the best trend of this form would leave so large a chi^2, if it were right."""
        misfit, terms = self.misfit(form)
        return float(special.chdtrc(self.counts.size - terms, misfit))

    def best_form(self, least: Form) -> tuple[Form, float]:
        """The trend that best repays its terms, and the chance that none is needed beyond `least`.

        That is the smallest probability, among the forms, of so large a fall in chi^2.
        """
        fields, shells = self.counts.shape
        freedoms = [(least.own_levels, False)]
        if fields > 1:
            freedoms += [(True, False), (True, True)]
        degrees = [each for each in _DEGREES if each <= shells / 2]
        forms = [Form(degree, *own) for own, degree in product(dict.fromkeys(freedoms), degrees)]
        misfits, terms = np.array([self.misfit(form) for form in forms]).T
        more = terms > terms[0]
        chances = special.chdtrc(terms[more] - terms[0], np.maximum(misfits[0] - misfits[more], 0))
        return forms[np.argmin(misfits + _PRICE * terms)], float(chances.min())
