"""Catalogues of objects on the sky."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path

import numpy as np

from engine.cosmology.background import LIGHT_SPEED
from engine.counts_in_cells.catalogue.galaxies import (
    Galaxies,
    at_most_one,
    median_of,
    require_redshifts,
)
from engine.errors import InputError
from engine.formats.source import reading
from engine.formats.surveys.weight_columns import BOSS_PARTS, may_be_completeness, total_weights
from engine.formats.tables.columns import Choice, Column, MissingColumnError, find_columns, names_of
from engine.formats.tables.table import Table
from engine.formats.tables.table_files import open_table
from engine.formats.tables.text_lines import is_sexagesimal

_UNASKED = {  # the roles that shape a sample without being asked for
    "zwarn": ("zwarn", "zwarning"),
    "nz": ("nz", "nbar", "nx"),
    "weight": ("weight", "weights"),
}
_GOOD_FLAGS = {  # on the scale of VIPERS, or that of 2dFGRS, GAMA and DEEP2
    "zflg": (2, 9.5),
    **dict.fromkeys(("nq", "zquality", "zqual"), (3, np.inf)),
}
_ALIASES = {
    "ra": (
        *("ra", "alpha", "raj2000", "radeg", "alphaj2000", "rightascension"),
        *("raicrs", "targetra", "plugra"),
    ),
    "dec": (
        *("dec", "delta", "dej2000", "decj2000", "decdeg", "dedeg", "deltaj2000", "declination"),
        *("deicrs", "targetdec", "plugdec"),
    ),
    "z": ("zspec", "redshift", "specz", "zobs", "zcmb", "z", "znot4clus"),
    "cz": ("cz",),
    "flag": (*_GOOD_FLAGS, "zflag"),
    "absolute": ("absolute", "absmag", "mabs", "absolutemagnitude"),
    "apparent": ("apparent", "appmag", "apparentmagnitude", "mag"),
    "kcorrection": ("kcorrection", "kcorr", "kcorrect"),
    "field": (),
    **_UNASKED,
}
_DEGREES = {
    **dict.fromkeys(("", "deg", "degree", "j2000", "icr", "°"), 1.0),
    **dict.fromkeys(("rad", "radian"), 180 / np.pi),
    **dict.fromkeys(("h", "hr", "hour", "hourangle"), 15.0),
    "arcmin": 1 / 60,
    "arcsec": 1 / 3600,
}
_SPEED = re.compile(r"(k?)m\W*s(ec)?\W*1?\W*")
_MISSING = (-99, -999, -9999)


def is_on_the_sky(path: Path, choice: Choice, dataset: str | None = None) -> bool:
    """Whether a file is a table with right ascension and declination."""
    try:
        _SkyTable(open_table(path, 2, dataset), choice)
    except (InputError, OSError, EOFError):
        names = choice or ()
        return any(name.lower() in ("ra", "dec") for name in names)
    return True


def sky_columns(table: Table, choice: Choice) -> tuple[list[str], dict[str, str]]:
    """A catalogue's headings, and those of them that have a role."""
    found = _SkyTable(table, choice).roles
    roles = {role: each.label or f"column {each.index}" for role, each in found.items()}
    return names_of(table, found), roles


class _SkyTable:
    """A table with RA and Dec, under the user's choice of its columns. Any other is refused.

    `chosen` are the roles that the user gave to columns or to "none", and `declined` the latter.
    `roles` has the column of each role that the table has, and `columns` has every column by its
    comparable name. `redshift_role` is whichever of z and cz to use, if there is either.
    `own_weights` is the column of total weights, or else those of BOSS's that the table has.
    """

    def __init__(self, table: Table, choice: Choice) -> None:
        self.table = table
        self.chosen = dict(choice) if isinstance(choice, Mapping) else {}
        self.declined = {role for role, name in self.chosen.items() if str(name).lower() == "none"}
        in_order = [] if self.chosen else list(choice or ())
        self.roles = self._roles(in_order)
        # These lines may name the columns, and the likeliest comes first.
        padded = in_order + [""] * (table.width - len(in_order))
        lines = [names_of(table, self.roles), *table.headings, padded]
        self._lines = [line for line in lines if len(line) == table.width]
        self.columns = {each.name: each for each in starmap(Column, enumerate(self._lines[0]))}
        order = ("cz", "z") if "cz" in self.chosen else ("z", "cz")
        self.redshift_role = next((role for role in order if role in self.roles), None)
        self.own_weights = [self.columns[name] for name in BOSS_PARTS if name in self.columns]
        if "weight" in self.roles or "weight" in self.declined:
            self.own_weights = [self.roles["weight"]] if "weight" in self.roles else []

    def _roles(self, in_order: list[str]) -> dict[str, Column]:
        """Find the columns, given any names that the user gave to the first ones `in_order`."""
        headings, width = self.table.headings, self.table.width
        aliases = _ALIASES | dict.fromkeys(self.declined & set(_ALIASES), ())
        by_role = {role: at for role, at in self.chosen.items() if role not in self.declined}
        found = find_columns(headings, width, in_order or by_role, aliases, {"ra", "dec"})
        # The columns after those named keep their headings.
        later = find_columns(headings, width, None, _UNASKED, set()) if in_order else {}
        return {role: each for role, each in later.items() if each.index >= len(in_order)} | found

    def named(self, name: str) -> Column:
        """The column with this heading."""
        role = f"column {name}"
        try:
            found = find_columns(self._lines, self.table.width, {role: name}, {role: ()}, set())
        except MissingColumnError:
            among = ", ".join(filter(None, self._lines[0][:40])) or "unnamed ones"
            raise MissingColumnError(f"has no column {name} among {among}") from None
        return found[role]

    def terms(self, name: str) -> list[Column]:
        """That column, or else the two whose difference the name spells, as g-r does."""
        try:
            return [self.named(name)]
        except MissingColumnError:
            if name.count("-") != 1:
                raise
            return [self.named(each.strip()) for each in name.split("-")]

    def read(self, columns: Sequence[Column]) -> dict[Column, np.ndarray]:
        """The columns' values, in one pass through the file."""
        places = sorted({each.index for each in columns})
        values = self.table.read(places, True).astype(float, copy=False)
        return {each: values[:, places.index(each.index)] for each in columns}

    def degrees(self, role: str, values: Mapping[Column, np.ndarray]) -> np.ndarray:
        """RA or Dec, from the unit that its column states."""
        column, first_row = self.roles[role], self.table.first_row
        if first_row and is_sexagesimal(first_row[column.index]):
            return values[column] * (15 if role == "ra" else 1)
        unit = column.unit.strip().lower().removesuffix("s")
        if unit not in _DEGREES:
            raise InputError(f"the column {column.label} must be in degrees, hours or radians")
        return values[column] * _DEGREES[unit]

    def redshifts(self, role: str, values: Mapping[Column, np.ndarray]) -> np.ndarray:
        """From z or cz, refusing values and units that cannot be what the name says."""
        column = self.roles[role]
        if re.search(r"(?i)mag|pc|jy", column.unit):
            raise InputError(
                f"the column {column.label} is in {column.unit}, so it is not a redshift; name the "
                "right one, as in --columns z=NAME or cz=NAME"
            )
        speed = _SPEED.fullmatch(column.unit.strip().lower())
        if role == "z" and not speed:
            require_redshifts(values[column], column.label)
            return values[column]
        velocities = values[column] / (1000 if speed and not speed[1] else 1)
        if not 100 < (median := median_of(velocities)) < 7 * LIGHT_SPEED:
            raise InputError(
                f"the column {column.label} has median {median:.3g}, so it is not cz in km/s"
            )
        return velocities / LIGHT_SPEED

    def suspects(self, used: Sequence[Column]) -> dict[str, np.ndarray]:
        """The columns that are named like weights or completeness, but are not among those used."""
        if "weight" in self.declined:
            return {}
        found, places = {}, {each.index for each in used}
        has_total = any(each.index in places for each in self.own_weights)
        for each in self.columns.values():
            if each.index not in places and may_be_completeness(each.label, has_total=has_total):
                with suppress(InputError):  # it may hold text
                    found[each.label] = self.read([each])[each]
        return found


def read_galaxies(
    path: Path,
    choice: Choice = None,
    dataset: str | None = None,
    *,
    weights: Sequence[str] = (),
    completeness: Sequence[str] = (),
    others: Sequence[str] = (),
) -> Galaxies:
    """A catalogue, with NaN where a value is missing.

    Each galaxy's weight is the product of the `weights` columns over that of the `completeness`
    columns or, if none is named, the catalogue's own total weight. `Galaxies.columns` holds the
    `others`, and any unused column that is named like a weight or a completeness.
    """
    with reading(path):
        sky = _SkyTable(open_table(path, 2, dataset), choice)
        roles = sky.roles
        times, over = ([*map(sky.named, names)] for names in (weights, completeness))
        own = [] if (times or over) and "weight" not in sky.chosen else sky.own_weights
        if fkp := [each.label for each in times + own if "fkp" in each.name]:
            raise InputError(f"{fkp[0]} lowers a variance and is no completeness; leave it out")
        terms = {name: sky.terms(name) for name in others}
        cut_on = [each for pair in terms.values() for each in pair]
        values = sky.read([*roles.values(), *times, *over, *own, *cut_on])
        ra, dec = sky.degrees("ra", values), sky.degrees("dec", values)
        if sky.redshift_role is None:
            raise InputError(
                "has no column of redshifts; name it, as in --columns z=NAME or cz=NAME"
            )
        if len(own) == 1 and "weight" not in sky.chosen and at_most_one(values[own[0]]):
            own = []  # It is not 1 over a completeness, so the galaxies must show what it is.
        factors = [total_weights(own, values)] if own else []
        factors += [(values[each], each.label) for each in times]
        factors += [(_inverse(values[each]), f"1/{each.label}") for each in over]
        held = {role: values[each] for role, each in roles.items()}
        return Galaxies(
            ra,
            dec,
            sky.redshifts(sky.redshift_role, values),
            flags=held.get("flag"),
            absolute=held.get("absolute"),
            apparent=held.get("apparent"),
            weights=np.prod([each for each, _ in factors], axis=0) if factors else None,
            fields=held.get("field"),
            good_flags=_GOOD_FLAGS.get(roles["flag"].name) if "flag" in roles else None,
            zwarn=held.get("zwarn"),
            nz=held.get("nz"),
            k_correction=held.get("kcorrection"),
            columns=sky.suspects(times + over + own)
            | {name: _difference([values[each] for each in terms[name]]) for name in terms},
            weights_from=" x ".join(formula for _, formula in factors),
        )


def _inverse(completeness: np.ndarray) -> np.ndarray:
    """Weights from a completeness in fractions or per cent. One that is not positive is missing."""
    known = np.where(completeness > 0, completeness, np.nan)
    return (100 if median_of(known) > 2 else 1) / known


def _difference(terms: Sequence[np.ndarray]) -> np.ndarray:
    """The first less any second, with the usual marks of a missing value made NaN."""
    first, *second = (np.where(np.isin(each, _MISSING), np.nan, each) for each in terms)
    return first - second[0] if second else first


def read_randoms(
    path: Path, choice: Choice = None, dataset: str | None = None, *, with_redshifts: bool = True
) -> Galaxies:
    """Random points on the sky, with any weights. Their redshifts are NaN if they have none."""
    with reading(path):
        sky = _SkyTable(open_table(path, 2, dataset), choice)
        role = sky.redshift_role if with_redshifts else None
        wanted = [sky.roles[each] for each in ("ra", "dec", role) if each]
        values = sky.read(wanted + sky.own_weights)
        ra, dec = sky.degrees("ra", values), sky.degrees("dec", values)
        redshifts = np.full(len(ra), np.nan)
        if role and np.ptp(np.nan_to_num(values[sky.roles[role]])) > 0:
            try:
                redshifts = sky.redshifts(role, values)
            except InputError as error:
                raise InputError(f"{error}; or give --selection fit to do without") from None
        weights, formula = total_weights(sky.own_weights, values) if sky.own_weights else (None, "")
        return Galaxies(ra, dec, redshifts, weights=weights, weights_from=formula)
