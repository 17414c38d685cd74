"""The model that a job asks for: its spectrum, mass function and bins, or a stored calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from engine.choices import MassFunction
from engine.cosmology.background import epochs_differ
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology, conflicting
from engine.cosmology.theory import Theory
from engine.errors import InputError, concerning
from engine.excursion_set.abundance import NEEDED_K, Abundance, MeasuredFunction
from engine.excursion_set.mass_bins import (
    Edge,
    EdgeLike,
    MassBin,
    bins_between,
    parse_edges,
    reionisation_bins,
)
from engine.excursion_set.model import Model
from engine.excursion_set.scatter import ratio_of
from engine.formats.calibration import Calibration, Spectrum, load_calibration
from engine.formats.functions.mass_functions import read_mass_function
from engine.study.validation import settings_of
from engine.workflows.halos.schema import ModelKeys


def mass_scale(unit: str, h: float) -> float:
    """The factor that takes a mass in this unit to Msun/h."""
    if unit.lower() not in ("msun/h", "msun"):
        raise InputError(f"the mass unit must be Msun/h or Msun, not {unit}")
    return h if unit.lower() == "msun" else 1.0


def _mass_function_of(
    name: str | Path | tuple[ArrayLike, ArrayLike], h: float
) -> MassFunction | MeasuredFunction:
    """A published one by name, a table's file, or M in Msun/h and dn/dlnM in (h/Mpc)^3."""
    if isinstance(name, tuple):
        if len(name) != 2 or np.size(name[0]) != np.size(name[1]):
            raise InputError("a mass function needs one dn/dlnM for each M")
        return MeasuredFunction(*np.unique([*map(np.ravel, name)], axis=1).astype(float))
    for known in get_args(MassFunction):
        if str(name).lower() == known:
            return known
    if not Path(name).is_file():
        raise InputError(
            "the mass function must be a table's file or one of "
            f"{', '.join(get_args(MassFunction))}"
        )
    with concerning(name):
        return MeasuredFunction(*read_mass_function(Path(name), h))


@dataclass(frozen=True, kw_only=True)
class HaloRecipe(ModelKeys):
    """Which halos to model, and how. `beta` or `variance_ratio` overrides any other scatter.

    `mu` is the mean molecular weight for edges that are temperatures; see `virial_mass`. What a
    calibration fixes has already been taken from it by `recipe_for`.
    """

    theory: Theory
    mass_function: MassFunction | MeasuredFunction
    edges: Sequence[Edge]
    mass_unit: str
    calibration: Calibration | None

    def __post_init__(self) -> None:
        if self.beta is not None and not (self.variance_ratio is None and 0 <= self.beta <= 0.95):
            raise InputError("give either beta, from 0 to 0.95, or a variance ratio")
        if self.variance_ratio is not None and not 0.2 <= self.variance_ratio <= 400:
            raise InputError("the variance over the mean must lie between 0.2 and 400")
        has_temperature = any(edge.is_temperature for edge in self.edges)
        if self.mu is not None and not (has_temperature and 0.5 <= self.mu <= 2.5):
            raise InputError("`mu` (--mu) lies from 0.5 to 2.5, and serves edges such as 1e4K")

    @property
    def cosmology(self) -> Cosmology:
        """The stated parameters, with the others taken from any calibration."""
        return self.theory.cosmology

    @cached_property
    def _changed(self) -> list[str]:
        """The parameters that differ from any calibration's by more than a header's rounding."""
        theirs = asdict(self.calibration.cosmology) if self.calibration else {}
        ours = asdict(self.cosmology).items()
        return [name for name, value in ours if conflicting({name: value}, theirs, 2e-3)]

    @property
    def _inherited_spectrum(self) -> Spectrum | None:
        """A calibration brings its own, unless another spectrum or cosmology is stated."""
        if self.calibration is None or self.theory.table or self._changed:
            return None
        return self.calibration.spectrum

    @property
    def spectrum_origin(self) -> str:
        """Where `power` comes from."""
        if self._inherited_spectrum:
            return "calibration"
        return "table" if self.theory.table else "CAMB"

    @cached_property
    def power(self) -> LinearPower:
        """The linear spectrum, continued to the scale of the lightest halos."""
        if self._inherited_spectrum:
            return self._inherited_spectrum.table()
        self.theory.power.require_range(2e-3, 1)
        return self.theory.power.extended(NEEDED_K, self.cosmology.n_s)

    def bins(self, redshift: float) -> list[MassBin]:
        """The bins between the edges, or if there are no edges the three of reionisation."""
        if not self.edges:
            return reionisation_bins(self.cosmology.h)
        scale = mass_scale(self.mass_unit, self.cosmology.h)
        bins = bins_between(self.edges, scale, redshift, self.cosmology, self.mu)
        if isinstance(self.mass_function, MeasuredFunction):
            self.mass_function.require_covering(bins)
        return bins

    def abundance(self, redshift: float, cell: float) -> Abundance:
        """The halos of one epoch in cells of one size."""
        return Abundance(
            power=self.power,
            cosmology=self.cosmology,
            redshift=redshift,
            cell=cell,
            mass_function=self.mass_function,
            evolving_threshold=self.evolving_threshold,
        )

    @property
    def stated_redshift(self) -> float | None:
        """The redshift of the calibration or of the mass function's table, if either has one."""
        if isinstance(self.mass_function, MeasuredFunction):
            return self.mass_function.redshift
        return self.calibration.redshift if self.calibration else None

    def models(self, cell: float, redshift: float) -> list[Model]:
        """The model of each mass bin in cells of this side, Mpc/h."""
        if self.calibration is None:
            models = [Model(masses) for masses in self.bins(redshift)]
        elif found := self.calibration.models_for(cell):
            models = found
        else:
            sizes = ", ".join(f"{each.cell_size:.4g}" for each in self.calibration.cells)
            raise InputError(
                f"the calibration is for cells of {sizes} Mpc/h, not {cell:.4g}; measure one for "
                "these"
            )
        ratio = self.variance_ratio if self.beta is None else ratio_of(self.beta)
        if ratio is None:
            return models
        return [replace(each, means=Model.means, ratios=(ratio,)) for each in models]

    def notes(self, redshifts: Sequence[float], lightest: float) -> list[str]:
        """What was assumed or extrapolated, for halos down to the mass `lightest`."""
        notes = self.theory.notes
        if table := self.theory.table:
            radius = self.cosmology.lagrangian_radius(lightest)
            share = 1 - table.tophat_variance(radius) / self.power.tophat_variance(radius)
            if share > 1e-3:
                notes.append(
                    f"The spectrum was extrapolated beyond k = {table.k[-1]:.3g} h/Mpc as cold "
                    f"dark matter with n_s = {self.cosmology.n_s:g}; that gives {share:.1%} of "
                    f"sigma^2 at {lightest:.3g} Msun/h."
                )
        if self.calibration:
            notes += self._departures(self.calibration, redshifts, lightest)
        empty = {each.name: z for z in redshifts for each in self.bins(z) if each.low == each.high}
        notes += [
            f"The bin {name} is empty at z = {z:g}: its lower edge is above its upper one there."
            for name, z in empty.items()
        ]
        if isinstance(self.mass_function, MeasuredFunction):
            mass = self.mass_function.mass
            notes.append(
                f"The mass function is zero outside its table, {mass[0]:.3g} to {mass[-1]:.3g} "
                "Msun/h."
            )
        return notes

    def _departures(
        self, calibration: Calibration, redshifts: Sequence[float], lightest: float
    ) -> Iterator[str]:
        """How this job differs from the one that made the calibration."""
        if any(epochs_differ(z, calibration.redshift, 0.05) for z in redshifts):
            yield (
                f"The calibration was made at z = {calibration.redshift:g}; elsewhere it is an "
                "extrapolation."
            )
        changes = [
            f"{name} = {getattr(calibration.cosmology, name):g}, not "
            f"{getattr(self.cosmology, name):g}"
            for name in self._changed
        ]
        if self.evolving_threshold and not calibration.evolving_threshold:
            changes.append("a fixed threshold")
        if calibration.spectrum:
            radius = self.cosmology.lagrangian_radius(lightest)
            theirs = np.sqrt(calibration.spectrum.table().tophat_variance(radius))
            ours = np.sqrt(self.power.tophat_variance(radius))
            if abs(theirs / ours - 1) > 2e-3:
                changes.append(
                    f"another spectrum, whose sigma at {lightest:.3g} Msun/h is {theirs:.4g} "
                    f"today, not {ours:.4g}"
                )
        else:
            yield (
                "This calibration is of version 1, which did not record its spectrum. If it was "
                "made with a table as `power`, give the same one, or measure it again."
            )
            if calibration.mass_function == "watson-so" and 0 < calibration.redshift <= 6:
                changes.append("an earlier form of watson-so, so measure it again")
        if changes:
            yield (
                f"The calibration was made with {'; '.join(changes)}. Its corrections are applied "
                "to your model, which is an extrapolation."
            )


def recipe_for(
    theory: Theory,
    *,
    mass_function: str | Path | tuple[ArrayLike, ArrayLike] | None = None,
    mass_edges: Sequence[EdgeLike] | None = None,
    mass_unit: str = "Msun/h",
    calibration: Calibration | Path | str | None = None,
    **keys: object,
) -> HaloRecipe:
    """The recipe that a user's arguments name, with any files read. `keys` are `ModelKeys`."""
    adjustments = asdict(settings_of(ModelKeys, keys))
    function = _mass_function_of(mass_function, theory.cosmology.h) if mass_function else None
    edges = parse_edges([] if mass_edges is None else np.ravel(mass_edges).tolist())
    if isinstance(calibration, str | Path):
        calibration = load_calibration(Path(calibration))
    if calibration:
        if edges or function:
            raise InputError(
                "a calibration fixes the mass bins and the mass function, so leave them out"
            )
        calibration.require_sound()
        inherited = {name: getattr(calibration.cosmology, name) for name in theory.assumed}
        theory = replace(theory, cosmology=replace(theory.cosmology, **inherited), assumed=())
        function = calibration.mass_function
        adjustments["evolving_threshold"] |= calibration.evolving_threshold
    return HaloRecipe(
        theory=theory,
        mass_function=function or "sheth-tormen",
        edges=edges,
        mass_unit=mass_unit,
        calibration=calibration,
        **adjustments,
    )
