"""The notes of a survey's result: what was assumed, and what was done without being asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.choices import Estimator
from engine.counts_in_cells.biasing.results import CellBias
from engine.counts_in_cells.sample import Selection
from engine.workflows.survey.inputs import Inputs


def on_distances(inputs: Inputs) -> list[str]:
    """Any assumed Omega_m, if redshifts or velocities were turned into distances with it."""
    theory = replace(inputs.theory, assumed=tuple({"omega_m"} & set(inputs.theory.assumed)))
    return theory.notes if not inputs.volume or inputs.is_moved else []


def on_assumptions(inputs: Inputs) -> Iterator[str]:
    """What a biasing function assumes of the cosmology, the galaxies and the matter."""
    settings = inputs.settings
    from_cosmology = not (settings.matter.source or settings.matter.variance)
    needs_power = from_cosmology or settings.rescale_sigma8
    yield from inputs.theory.notes if needs_power else on_distances(inputs)
    if from_cosmology and inputs.is_undated:
        yield "The matter is modelled at z = 0; give --redshift if the box is earlier."
    if inputs.volume and inputs.is_distorted and not inputs.is_moved:
        yield "The points have no velocities, so they are taken to be in redshift space already."
    for given in inputs.boxes:
        if given.particles and given.stated_sampled is None:
            kind = "a whole simulation, with no shot noise"
            if given.sampled:
                kind = "a random sample, whose shot noise is removed"
            yield f"The matter's {given.particles.count} particles are taken to be {kind}."
    if inputs.is_distorted and inputs.has_fixed_matter:
        yield "The matter is used as given, so it must be that of redshift space."


def on_selections(selections: Sequence[Selection]) -> Iterator[str]:
    """What was done to the samples that their user did not ask for."""
    for each in selections:
        if each.area and each.trimmed and each.trimmed > 0.005 * each.area:
            yield (
                f"{each.trimmed:.1f} square degrees of the footprint hold no galaxies and were "
                f"dropped; {each.area:.1f} remain."
            )
        if each.field_densities is not None:
            listed = ", ".join(f"{density:.2f}" for density in each.field_densities)
            yield f"For {each.label} the fields' relative densities, {listed}, were divided out."
        if each.density_change and each.density_change > 1.3:
            yield (
                f"For {each.label} the density changes with distance by a factor of "
                f"{each.density_change:.2g}; the trend was divided out."
            )


def on_the_estimator(results: Sequence[CellBias], estimator: Estimator) -> Iterator[str]:
    """Where the estimator is in doubt."""
    for each in results:
        if "estimator" in each.error_parts["b_hat"]:
            yield (
                f"At R = {each.radius:g} Richardson-Lucy and the skewed lognormal disagree on some "
                "b_hat; its error includes their difference."
            )
        if estimator == "direct" and each.mean * each.variance.value < 50:
            yield f"At R = {each.radius:g} direct counts include shot noise, so b_hat is too large."
