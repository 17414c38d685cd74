"""Functions in text tables: linear spectra, and PDFs."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.formats.columns import find_columns
from engine.formats.source import reading
from engine.formats.text import Layout, layout_of

_ALIASES = {
    "k": ("k", "k/h", "kh"),
    "power": ("ptotal", "plin", "plinear", "pklin", "pmm", "pm", "p", "pk", "power"),
}
_QUIJOTE = re.compile(r"CAMB_matterpow_0\.dat|.*_Pm_rescaled_z0\.0+\.txt|Pk_mm_z=0\.0+\.txt")
_TRANSFER_WIDTHS = (7, 13)  # CAMB's


@dataclass(frozen=True)
class SpectrumFile:
    """A table of P(k) as its file gives it, and any redshift that the file states.

    Unless `has_h`, it is in 1/Mpc and Mpc^3.
    """

    power: LinearPower
    redshift: float | None
    has_h: bool
    notes: tuple[str, ...]


def has_two_columns(path: Path) -> bool:
    """Whether a file is a text table of two columns."""
    try:
        return layout_of(path, 2).filled == 2
    except (InputError, OSError):
        return False


def read_two_columns(path: Path, what: str) -> np.ndarray:
    """Both columns (2, rows) of a function's table, sorted by the first."""
    table = layout_of(path, 2)
    if table.filled != 2:
        raise InputError(f"has {table.filled} columns, but {what} has two")
    return np.unique(table.read([0, 1]), axis=0).T


def _columns(table: Layout) -> list[int]:
    """The places of k and P, by name or else as the only two."""
    # CLASS numbers its headings, as in "1:k (h/Mpc)", and P(k) is a name, not a unit.
    lines = [[re.sub(r"^\d+:|\(k\)", "", name) for name in line] for line in table.headings()]
    try:
        found = find_columns(lines, table.width, None, _ALIASES, set(_ALIASES))
    except InputError:
        numbers = table.numeric_columns
        if len(numbers) == 2:
            return numbers
        camb = not table.header or "CDM" in table.header[-1]
        transfer = camb and len(numbers) in _TRANSFER_WIDTHS
        cause = "looks like a transfer function" if transfer else "names no k and P"
        raise InputError(
            f"has {len(numbers)} columns and {cause}; a linear spectrum has two, k and P(k), or "
            "names them"
        ) from None
    return [found["k"].index, found["power"].index]


def is_spectrum(path: Path) -> bool:
    """Whether a file is a text table of two columns, or one that names k and P."""
    try:
        _columns(layout_of(path, 2))
    except (InputError, OSError, EOFError):
        return False
    return True


def _quijote_factor(path: Path) -> tuple[float, tuple[str, ...]]:
    """Quijote's spectra are not normalised: their factor is in Normfac.txt."""
    if not _QUIJOTE.fullmatch(path.name):
        return 1.0, ()
    for folder in path.absolute().parents[:2]:
        if (file := folder / "Normfac.txt").exists():
            with reading(file):
                factor = layout_of(file, 1).read([0])[0, 0]
            return factor, (f"The linear spectrum was multiplied by {factor:g}, from {file}.",)
    return 1.0, ("If this spectrum is Quijote's it needs its Normfac.txt, which was not found.",)


def read_spectrum(path: Path) -> SpectrumFile:
    """A table of k and P, in any order of rows."""
    with reading(path):
        table = layout_of(path, 2)
        header = "\n".join(table.header)
        k, power = np.unique(table.read(_columns(table)), axis=0).T
        factor, notes = _quijote_factor(path)
        stated = re.search(r"\bredshift z ?= ?(\d+\.?\d*)", header)
        stated = stated or re.search(r"_z=(\d+(?:\.\d+)?)", path.name)
        units = re.sub(r"[\s*^{}]", "", header.lower())
        per_mpc = re.search(r"(?<!s)/mpc|mpc-1", units) and not re.search(
            r"h/mpc|hmpc-1|k/h", units
        )
        return SpectrumFile(
            LinearPower(k, factor * power), float(stated[1]) if stated else None, not per_mpc, notes
        )


def write_linear_power(path: Path, power: LinearPower) -> None:
    """Write the table that `read_spectrum` reads."""
    with replacing(path) as draft:
        np.savetxt(draft, np.column_stack([power.k, power.power]), header="k [h/Mpc] P [(Mpc/h)^3]")
