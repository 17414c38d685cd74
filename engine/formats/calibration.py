"""A calibration: the halo models fitted to one simulation, and the JSON file that keeps them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, TypeAdapter, ValidationError

from engine.choices import MassFunction
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.excursion_set.abundance import Abundance, MeasuredFunction
from engine.excursion_set.mass_bins import MassBin
from engine.excursion_set.model import Model
from engine.formats.source import reading
from engine.runtime.atomic import write_text

CALIBRATION_VERSION = 2
_CELL_TOLERANCE = 0.1


@dataclass(frozen=True)
class CellModels:
    """The fitted models for cells of one side, Mpc/h."""

    cell_size: PositiveFloat
    models: Annotated[list[Model], Field(min_length=1)]


@dataclass(frozen=True)
class Spectrum:
    """A linear spectrum at z = 0: P in (Mpc/h)^3 against k in h/Mpc."""

    k: list[float]
    power: list[float]

    @classmethod
    def sampling(cls, table: LinearPower) -> Self:
        """A table at 40 points a decade, which keeps sigma(M) to a part in 1e4."""
        k = np.geomspace(table.k[0], table.k[-1], int(40 * np.log10(table.k[-1] / table.k[0])))
        return cls(k.tolist(), table(k).tolist())

    def table(self) -> LinearPower:
        """The spectrum in the form that the engine computes with."""
        if len(self.k) != len(self.power):
            raise InputError("the calibration's spectrum needs one P for each k")
        return LinearPower(np.array(self.k), np.array(self.power))


@dataclass(frozen=True)
class Calibration:
    """Models fitted to one simulation, and what they were fitted relative to.

    Version 1 recorded neither the `spectrum` nor whether the threshold evolved.
    """

    format_version: int
    redshift: float
    cosmology: Cosmology
    mass_function: MassFunction
    cells: list[CellModels]
    spectrum: Spectrum | None = None
    evolving_threshold: bool = False

    @classmethod
    def relative_to(cls, abundance: Abundance, cells: list[CellModels]) -> Self:
        """The calibration of models that were fitted at this abundance's epoch and cosmology."""
        if isinstance(abundance.mass_function, MeasuredFunction):
            raise InputError("halos are measured against a named mass function, and not a table")
        return cls(
            format_version=CALIBRATION_VERSION,
            redshift=abundance.redshift,
            cosmology=abundance.cosmology,
            mass_function=abundance.mass_function,
            cells=cells,
            spectrum=Spectrum.sampling(abundance.power),
            evolving_threshold=abundance.evolving_threshold,
        )

    @property
    def fault(self) -> str | None:
        """Why it cannot be kept or used, if any of its fits ended at a limit."""
        stuck = [
            f"{model.masses.name} in cells of {each.cell_size:.3g} Mpc/h ended at its limits "
            f"({', '.join(model.at_limits)})"
            for each in self.cells
            for model in each.models
            if model.at_limits
        ]
        if not stuck:
            return None
        z = self.redshift
        slip = f" (a scale factor of {z:g} is z = {1 / z - 1:.3g})" if 0 < z < 1 else ""
        return (
            f"the fit to {stuck[0]}, so the halos do not follow the density as halos of their mass "
            f"do at z = {z:g}; check the mass unit, the box and the redshift{slip}, and "
            "measure again"
        )

    def require_sound(self) -> None:
        """Refuse a calibration that has a `fault`."""
        if self.fault:
            raise InputError(f"the calibration is unusable: {self.fault}")

    def models_for(self, cell_size: float) -> list[Model] | None:
        """The models for the nearest cell size, Mpc/h, if that is within 10%."""
        nearest = min(self.cells, key=lambda each: abs(np.log(each.cell_size / cell_size)))
        return nearest.models if abs(nearest.cell_size / cell_size - 1) <= _CELL_TOLERANCE else None

    def model_for(self, masses: MassBin, cell_size: float) -> Model | None:
        """The model of this range of mass, among those for the cell size, if there is one."""
        models = self.models_for(cell_size) or []
        return next((m for m in models if np.allclose(m.masses.limits, masses.limits)), None)

    def save(self, path: Path) -> None:
        """Write it as JSON, with an open mass bin ending at the heaviest mass there is."""
        self.require_sound()

        def closed(model: Model) -> Model:
            return replace(model, masses=MassBin(model.masses.name, *model.masses.limits))

        cells = [replace(each, models=[*map(closed, each.models)]) for each in self.cells]
        text = TypeAdapter(Calibration).dump_json(replace(self, cells=cells), indent=1).decode()
        write_text(path, text + "\n", "calibration")


def load_calibration(path: Path) -> Calibration:
    """Read what `Calibration.save` wrote, from a file or a directory of results."""
    path = path / "calibration.json" if path.is_dir() else path
    with reading(path):
        try:
            calibration = TypeAdapter(Calibration).validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(
                "is not a calibration from `biastui halos measure`, or is a newer one"
            ) from None
        if calibration.format_version > CALIBRATION_VERSION or not calibration.cells:
            raise InputError("was written by a newer biastui; upgrade to read it")
        calibration.require_sound()
    return calibration
