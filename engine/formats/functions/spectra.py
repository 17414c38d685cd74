"""Functions in text tables: linear spectra, and PDFs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.formats.functions import spectrum_header as says
from engine.formats.functions.spectrum_header import Length
from engine.formats.metadata.stated_facts import from_text
from engine.formats.source import reading
from engine.formats.tables.text import Layout, layout_of
from engine.formats.tables.text_lines import is_number
from engine.runtime.atomic import replacing

_WAVENUMBER = re.compile(r"(?:k|k_?h|wave_?number)(?![a-z0-9^]|\*[^h])")
_BEST_FIRST = ("cb", "tot", "lin", "^m(m|atter)?$", "^$")  # of the names that follow P or Delta^2
_QUIJOTE = re.compile(r"CAMB_matterpow_0\.dat|.*_Pm_rescaled_z0\.0+\.txt|Pk_mm_z=0\.0+\.txt")
_TRANSFER_WIDTHS = (7, 13)  # CAMB's


@dataclass(frozen=True)
class SpectrumFile:
    """A table of P(k), what its file states, and where.

    `power` is in our units if `has_h`, and otherwise in 1/Mpc and Mpc^3. `facts` holds the kind
    and units that the file has. `cosmology` has the header's sigma8 only if the table lacks it.
    """

    power: LinearPower
    redshift: float | None
    has_h: bool
    notes: tuple[str, ...]
    facts: Mapping[str, str]
    origins: Mapping[str, str]
    cosmology: Mapping[str, float]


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


def _rank(heading: str) -> tuple[bool, int, bool]:
    """A key that sorts linear spectra first: the cold matter's, and then that of all matter."""
    kind = says.kind_of_heading(heading)
    name = re.sub(r"^(pk|power|p|delta\^?2)|[\[(].*|[\W_]", "", heading)
    places = (at for at, best in enumerate(_BEST_FIRST) if re.search(best, name))
    return kind not in ("P", "Delta^2"), next(places, len(_BEST_FIRST)), kind != "P"


def _columns(table: Layout) -> list[tuple[int, str]]:
    """The place and heading of k, the spectrum and any redshift: by name, or as the only two."""
    numbers = [at for at, cell in enumerate(table.first_row) if is_number(cell)]
    for line in table.headings():
        # CLASS numbers its headings, as in "1:k (h/Mpc)".
        names = [re.sub(r"^\d+:", "", says.plain_text(name).strip(" \"'")) for name in line]
        named = [(at, names[at]) for at in numbers] if len(names) == table.width else []
        ks = [each for each in named if _WAVENUMBER.match(each[1])]
        spectra = [each for each in named if each not in ks]
        if len(named) > 2:
            spectra = [each for each in spectra if says.kind_of_heading(each[1])]
        if not ks or not spectra:
            continue
        best, *others = sorted(spectra, key=lambda each: _rank(each[1]))
        if others and _rank(others[0][1]) == _rank(best[1]) and not _rank(best[1])[0]:
            raise InputError(
                f"has several spectra, {best[1]} and {others[0][1]}; keep the column of one"
            )
        times = [each for each in named if each[1] in ("z", "redshift")]
        return [ks[0], best, *times[:1]]
    if len(numbers) == 2:
        return [(at, "") for at in numbers]
    camb = not table.header or "CDM" in table.header[-1]
    transfer = camb and len(numbers) in _TRANSFER_WIDTHS
    cause = "looks like a transfer function" if transfer else "names no k and P"
    raise InputError(
        f"has {len(numbers)} columns and {cause}; a linear spectrum has two, k and P(k), or "
        "names them"
    )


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


def shape_fault(table: LinearPower, *, called_linear: bool = False) -> str | None:
    """Why a table with k in h/Mpc cannot be a linear spectrum, if its slopes show that.

    The limits hold for Omega_m from 0.1 to 1, h from 0.5 to 0.9 and n_s from 0.8 to 1.2. A power
    law passes. So does extra power past k = 1 h/Mpc, in a table that is `called_linear`.
    """
    ln_k, ln_power = np.log(table.k), np.log(table.power)

    def slope(low: float, high: float, least_ratio: float) -> float:
        ends = np.clip(np.log([low, high]), ln_k[0], ln_k[-1])
        if np.ptp(ends) < np.log(least_ratio):
            return np.nan  # which fails every comparison
        return float(np.diff(np.interp(ends, ln_k, ln_power))[0] / np.ptp(ends))

    tilt, offset = np.polyfit(ln_k, ln_power, 1)
    if -3 < tilt < 0.01 and np.allclose(ln_power, offset + tilt * ln_k, rtol=0, atol=0.01):
        return None
    rise, bend = slope(1e-3, 4e-3, 1.6), slope(0.075, 0.3, 2.5)
    fall, tail = slope(0.3, 1.2, 2.5), slope(1.2, 4.8, 1.6)
    if rise < 0.1:
        return f"it goes as k^{rise:.1f} below its peak, as a transfer function might, not as k"
    if rise > 1.65 or fall > -0.5:
        where = f"k^{rise:.1f} near k = 0.002" if rise > 1.65 else f"k^{fall:.1f} near k = 0.6"
        return f"it goes as {where} h/Mpc; if it is k^3 P/(2 pi^2), head that column Delta^2"
    if fall > max(bend - 0.05, -2):
        return "it does not steepen past k = 0.3 h/Mpc, so it is probably nonlinear"
    if tail > -1.84 and not called_linear:
        return (
            f"it goes as k^{tail:.1f} past k = 1 h/Mpc, as a nonlinear spectrum or a transfer "
            "function does; if it is linear, say so on a first line, as in '# linear P(k)'"
        )
    return None


def _in_one_unit(
    k: np.ndarray, power: np.ndarray, of_k: Length, of_power: Length, h: float | None
) -> tuple[LinearPower, bool]:
    """The table in h/Mpc and (Mpc/h)^3, and True.

    If that needs an h which is not known, it is the table in 1/Mpc and Mpc^3, and False.
    """
    if not h and of_k.has_h != of_power.has_h:
        raise InputError(
            f"its k is per {of_k.name} but its P is in ({of_power.name})^3, so converting it needs "
            "`h` (--h)"
        )
    k_size, power_size = (each.size * (1 if each.has_h else h or 1) for each in (of_k, of_power))
    return LinearPower(k / k_size, power * power_size**3), bool(h) or of_k.has_h


def read_spectrum(path: Path, h: float | None = None) -> SpectrumFile:
    """A table of k and P or Delta^2, in any order of rows. `h` serves if the header has none."""
    with reading(path):
        table = layout_of(path, 2)
        columns, lines = _columns(table), [says.plain_text(line) for line in table.header]
        heading, header, name = columns[1][1], "\n".join(lines), path.name.lower()
        kind, origin = says.stated_kind(heading, header, name)
        if kind not in ("P", "Delta^2"):
            what = "a nonlinear spectrum" if kind == "nonlinear" else f"a {kind}"
            raise InputError(f"is {what}, according to {origin}; give the linear P(k)")
        k, power, *times = np.unique(table.read([at for at, _ in columns]), axis=0).T
        if times and np.ptp(times):
            raise InputError("holds spectra at several redshifts; keep the rows of one")
        time = says.stated_redshift(heading, header, name) if not times else None
        time = (float(times[0][0]), "its column") if times else time

        own_k = says.stated_length(columns[0][1], lines, -1)
        own_power = says.stated_length(heading, lines, 3) if kind == "P" else None
        of_k = own_k or own_power or Length(1.0, True)
        of_power = own_power or of_k
        if kind == "Delta^2":
            power = 2 * np.pi**2 * power / LinearPower(k, power).k ** 3
        cosmology = from_text("\n".join(table.header)).cosmology
        factor, notes = _quijote_factor(path)
        found, has_h = _in_one_unit(k, factor * power, of_k, of_power, cosmology.get("h", h))
        # Where h is not known, a usual one places the table well enough to judge its shape.
        placed = found if has_h else LinearPower(found.k / 0.7, found.power)
        if fault := shape_fault(placed, called_linear=says.says_linear(header)):
            raise InputError(f"cannot be a linear spectrum: {fault}")

    # A header's sigma8 may be of any time, so it normalises only a table of today that lacks it.
    sigma8 = cosmology.pop("sigma8", None)
    if sigma8 and has_h and not (time and time[0]) and abs(found.sigma8 / sigma8 - 1) > 0.05:
        cosmology["sigma8"] = sigma8
    facts = {"holds": kind, "unit of k": f"1/({of_k.name})"}
    origins = {"holds": origin, "unit of k": "the header" if own_k else "assumed"}
    if kind == "P":
        facts["unit of P"] = f"({of_power.name})^3"
        origins["unit of P"] = "the header" if own_power else "assumed"
    if time:
        origins["redshift"] = time[1]
    return SpectrumFile(
        power=found,
        redshift=time[0] if time else None,
        has_h=has_h,
        notes=notes,
        facts=facts,
        origins=origins,
        cosmology=cosmology,
    )


def write_linear_power(path: Path, power: LinearPower) -> None:
    """Write the table that `read_spectrum` reads."""
    with replacing(path) as draft:
        np.savetxt(
            draft, np.column_stack([power.k, power.power]), header="k [h/Mpc] P_linear [(Mpc/h)^3]"
        )
