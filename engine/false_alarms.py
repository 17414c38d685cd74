"""How unlikely the data must be, for healthy input, before a guard refuses them."""

from statistics import NormalDist

FALSE_ALARM = 1e-7  # for each test; a suite of a thousand boxes makes some ten thousand


def sigmas(trials: int = 1) -> float:
    """The threshold, in standard deviations, for the largest of several Gaussian `trials`.

    Any of them exceeds it, with either sign, with a chance of at most `FALSE_ALARM`. It is 5.3 for
    one trial.
    """
    return -NormalDist().inv_cdf(FALSE_ALARM / (2 * trials))
