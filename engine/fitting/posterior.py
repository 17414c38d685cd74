"""Posteriors with flat priors: emcee chains, and importance sampling for the table of models."""

from dataclasses import dataclass

import numpy as np

from engine.errors import ConvergenceError
from engine.fitting.least_squares import reweighted_fit
from engine.fitting.likelihoods import Likelihood

_TAIL = 6  # degrees of freedom of the proposal
_WALKERS = 64
_AUTOCORRELATION_TIMES = 50
_EFFECTIVE_SAMPLES = 5000


@dataclass(frozen=True)
class Posterior:
    """Samples (S, d) with weights (S,) that add to one, worth `effective` independent ones."""

    samples: np.ndarray
    weights: np.ndarray
    effective: float

    @property
    def mean(self) -> np.ndarray:
        """(d,). Unlike a median, it commutes with linear changes of parameters."""
        return self.weights @ self.samples

    @property
    def covariance(self) -> np.ndarray:
        """(d, d)."""
        offsets = self.samples - self.mean
        return offsets.T * self.weights @ offsets

    @property
    def width(self) -> np.ndarray:
        """Half the central 68% interval, (d,)."""
        low, high = self.quantiles(0.158655, 0.841345)
        return (high - low) / 2

    def quantiles(self, *levels: float) -> np.ndarray:
        """(levels, d)."""
        return np.quantile(
            self.samples, levels, axis=0, weights=self.weights, method="inverted_cdf"
        )

    def transformed(self, matrix: np.ndarray) -> "Posterior":
        """The posterior of matrix @ beta."""
        return Posterior(self.samples @ matrix.T, self.weights, self.effective)


def _unit_draws(rng: np.random.Generator, count: int, dimensions: int) -> np.ndarray:
    """Draws from the standard multivariate t distribution."""
    normal = rng.standard_normal((count, dimensions))
    return normal / np.sqrt(rng.chisquare(_TAIL, (count, 1)) / _TAIL)


def _unit_log_density(points: np.ndarray) -> np.ndarray:
    return -(_TAIL + points.shape[1]) / 2 * np.log1p((points**2).sum(axis=1) / _TAIL)


def _weighted(samples: np.ndarray, log_weights: np.ndarray) -> Posterior:
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return Posterior(samples, weights, float(1 / (weights @ weights)))


def _adapt(
    likelihood: Likelihood, rng: np.random.Generator, draws: int
) -> tuple[Posterior, np.ndarray, np.ndarray]:
    """Move a t proposal, centre + root @ unit, onto the posterior; return the best one tried."""
    centre, root = reweighted_fit(likelihood)
    tried = []
    for _ in range(12):
        half = _unit_draws(rng, draws // 2, len(centre))
        units = np.concatenate([half, -half])
        samples = centre + units @ root.T
        log_weights = likelihood.total(samples) - _unit_log_density(units)
        tried.append((_weighted(samples, log_weights), centre, root))
        if tried[-1][0].effective > draws / 2:
            break
        # Flatten the weights until enough draws count to estimate a covariance.
        while (flattened := _weighted(units, log_weights)).effective < draws / 20:
            log_weights = 0.7 * log_weights
        centre = centre + root @ flattened.mean
        root = root @ np.linalg.cholesky(flattened.covariance)
    return max(tried, key=lambda attempt: attempt[0].effective)


def quick_posterior(
    likelihood: Likelihood, rng: np.random.Generator, draws: int = 2048
) -> Posterior:
    """The posterior by adaptive importance sampling, or by a chain where that works poorly."""
    posterior, _, _ = _adapt(likelihood, rng, draws)
    if posterior.effective > draws / 5:
        return posterior
    chain = sample_posterior(likelihood, rng)
    chosen = rng.choice(chain.samples, draws, replace=False)
    return Posterior(chosen, np.full(draws, 1 / draws), min(chain.effective, draws))


def sample_posterior(
    likelihood: Likelihood, rng: np.random.Generator, most_steps: int = 30_000
) -> Posterior:
    """Run emcee until the chain is 50 autocorrelation times long and worth 5000 samples.

    The walkers move in coordinates where the posterior is roughly round. Most steps propose fresh
    draws from a t distribution, which decorrelates them at once; the rest are stretch moves, which
    find their way along heavy tails.
    """
    import emcee

    guess, centre, root = _adapt(likelihood, rng, 2048)

    def propose(current: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        fresh = _unit_draws(rng, *current.shape)
        return fresh, _unit_log_density(current) - _unit_log_density(fresh)

    sampler = emcee.EnsembleSampler(
        _WALKERS,
        len(centre),
        lambda units: likelihood.total(centre + units @ root.T),
        moves=[(emcee.moves.MHMove(propose), 0.8), (emcee.moves.StretchMove(), 0.2)],
        vectorize=True,
    )
    start = rng.choice(guess.samples, _WALKERS, p=guess.weights)
    units = np.linalg.solve(root, (start - centre).T).T + 0.1 * rng.standard_normal(start.shape)
    state = emcee.State(units, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    steps = min(300, most_steps)
    while True:
        state = sampler.run_mcmc(state, steps - sampler.iteration, skip_initial_state_check=True)
        chain = sampler.get_chain(discard=steps // 6)
        with np.errstate(invalid="ignore"):  # a walker that has not moved yet gives NaN
            time = np.nan_to_num(emcee.autocorr.integrated_time(chain, tol=0), nan=steps).max()
        time = max(time, 1.0)
        if len(chain) >= time * max(_AUTOCORRELATION_TIMES, _EFFECTIVE_SAMPLES / _WALKERS):
            samples = centre + chain[:: int(time / 2) or 1].reshape(-1, len(centre)) @ root.T
            weights = np.full(len(samples), 1 / len(samples))
            return Posterior(samples, weights, len(chain) * _WALKERS / time)
        if steps >= most_steps:
            raise ConvergenceError(
                f"the chain did not converge in {steps} steps (autocorrelation time {time:.0f}); "
                "the data barely constrain the model, so use a larger cutoff or more realisations"
            )
        steps = min(most_steps, steps * 3 // 2)
