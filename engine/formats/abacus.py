"""AbacusSummit's particles and CompaSO halos, through abacusutils."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from engine.data import Particles, Snapshot
from engine.errors import InputError
from engine.formats.chunks import rescaled
from engine.formats.parts import missing_parts, numbered_like
from engine.formats.source import Role, Source, optional_module, reading
from engine.formats.table import Array, Catalogue, array_table
from engine.formats.units import Unit

ASDF_START = b"#ASDF"

_SLAB = re.compile(r"(?:slab|\w+_)(?P<index>\d{3,})(?:\.\w+\.pack9)?\.asdf")
_FAMILIES = {  # particles in halos and outside them are stored apart, and only together are fair
    "whole": ("field_pack9", "L0_pack9"),
    "A": ("field_rv_A", "halo_rv_A"),
    "B": ("field_rv_B", "halo_rv_B"),
}
_NEEDED = ("BoxSize", "BoxSizeHMpc", "Redshift", "Omega_M", "H0", "NP", "ParticleMassHMsun")
_ONE_AT_A_TIME = RLock()  # neither Blosc nor a filter of warnings is safe between threads
_VELOCITY = Unit(1.0, "peculiar km/s", "abacusutils")
_HALO_COLUMNS = {"x_L2com": 3, "v_L2com": 3, "N": 1, "x_com": 3, "v_com": 3}


def first_slab(directory: Path, role: Role) -> Path | None:
    """A file of the output that a directory such as halos/z0.500 or slices/z0.500 holds."""
    folders = ["halo_info"] * (role != "matter") + [field for field, _ in _FAMILIES.values()]
    slabs = (sorted(directory.glob(f"{folder}/*.asdf")) for folder in (".", *folders))
    return next((found[0] for found in slabs if found), None)


@contextmanager
def _library(module: str) -> Iterator[Any]:
    library = optional_module(module, "AbacusSummit files", "formats")
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield library
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # ASDF, YAML and Blosc each have errors of their own
        raise InputError(
            f"is damaged, or is not Abacus's ({error!r:.120}); copy it again"
        ) from None


def _head(path: Path) -> tuple[dict[str, Any], dict[str, int]]:
    """A file's header, and the length of each of its arrays."""
    with reading(path), _library("abacusnbody.data"), _library("asdf") as asdf:
        with asdf.open(path, lazy_load=True) as file:
            header = dict(file["header"])
            lengths = {name: array.shape[0] for name, array in file["data"].items()}
        if header.get("OutputType") == "LightCone" or "lc_" in path.name:
            raise InputError("is a light cone, not a periodic box")
        if lacking := [key for key in _NEEDED if not isinstance(header.get(key), int | float)]:
            raise InputError(f"is an ASDF file with no {lacking[0]}, so it is not Abacus's")
    return header, lengths


def _cosmology(header: dict[str, Any]) -> dict[str, float]:
    return {"omega_m": float(header["Omega_M"]), "h": header["H0"] / 100}


def _length(header: dict[str, Any]) -> Unit:
    size = header["BoxSizeHMpc"] / header["BoxSize"]
    return Unit(size, "Mpc/h" if size == 1 else "Mpc", "abacusutils")


def _notes(header: dict[str, Any]) -> tuple[str, ...]:
    flat_lambda = header.get("w0", -1) == -1 and not (header.get("wa") or header.get("Omega_K"))
    return () if flat_lambda else ("The run is not flat LCDM, but theory assumes that it is.",)


def holds_halos(path: Path) -> bool:
    """Whether a file is a slab of a CompaSO catalogue."""
    return "x_L2com" in _head(path)[1]


def _slabs(path: Path) -> tuple[list[Path], tuple[str, ...]]:
    found = numbered_like(path, _SLAB)
    if not found:
        raise InputError(f"{path}: is not named as Abacus names its slabs; restore the name")
    return list(found.values()), missing_parts(found, _SLAB)


def _family_slabs(output: Path, family: str) -> tuple[list[Path], tuple[str, ...]]:
    """The slabs of both of a family's folders, and any fault."""
    found = [sorted((output / folder).glob("*.asdf")) for folder in _FAMILIES[family]]
    slabs = [_slabs(each[0]) if each else ([], ()) for each in found]
    (outside, faults), (inside, more) = slabs
    if not faults + more and len(outside) != len(inside):
        held = " and ".join(
            f"{n} has {len(s)}" for n, (s, _) in zip(_FAMILIES[family], slabs, strict=True)
        )
        faults = (f"the matter needs every slab of two folders, but {held}",)
    return outside + inside, faults + more


def open_particles(path: Path, *, both_subsamples: bool) -> Source:
    """A time slice, or the subsample that a file belongs to, or perhaps both subsamples."""
    header, _ = _head(path)
    folder = path.absolute().parent
    output = path.parent.parent if path.parent.name else folder.parent
    chosen = [family for family, folders in _FAMILIES.items() if folder.name in folders]
    if not chosen:
        raise InputError(
            f"{path}: is not in one of Abacus's folders of positions, such as field_rv_A or "
            "field_pack9; restore the layout"
        )
    if both_subsamples and chosen == ["A"] and all((output / f).is_dir() for f in _FAMILIES["B"]):
        chosen.append("B")
    families = [_family_slabs(output, family) for family in chosen]
    files = [file for slabs, _ in families for file in slabs]
    faults = tuple(fault for _, found in families for fault in found)
    notes, count = _notes(header), int(header["NP"])
    if chosen != ["whole"]:
        fraction = sum(header[f"ParticleSubsample{family}"] for family in chosen)
        expected, count = fraction * count, sum(_head(file)[1]["rvint"] for file in files)
        notes += (
            f"The particles are subsample {' and '.join(chosen)}, {fraction:.0%} of the run.",
        )
        if not faults and abs(count - expected) > 5 * np.sqrt(expected) + 0.005 * expected:
            faults = (
                f"its slabs hold {count} particles, not about {expected:.0f}; one is missing",
            )

    def slab(file: Path, velocities: bool) -> Particles:
        names = ("pos", "vel")[: 1 + velocities]
        with reading(file), _library("abacusnbody.data.read_abacus") as library:
            table = library.read_asdf(file, load=names, verbose=False)
        positions = rescaled(np.asarray(table["pos"]), _length(header).size)
        return Particles(positions, np.asarray(table["vel"]) if velocities else None)

    return Source(
        "Abacus particles",
        "snapshot",
        tuple(files),
        lambda: Snapshot([partial(slab, file) for file in files], (count,), True),
        float(header["BoxSizeHMpc"]),
        float(header["Redshift"]),
        _cosmology(header),
        (count,),
        units={"length": _length(header), "velocity": _VELOCITY},
        notes=notes,
        faults=faults,
    )


def _has_cleaning(output: Path) -> bool:
    """Whether the nearest `cleaning` folder has this run's output, where abacusutils looks."""
    for root in output.parents[1:]:
        if (root / "cleaning").is_dir():
            return (
                root / "cleaning" / (output.parents[1] / output.name).relative_to(root)
            ).is_dir()
    return False


def open_halos(path: Path) -> Catalogue:
    """Every slab of a CompaSO catalogue: cleaned, if the run's `cleaning` folder is found."""
    header, _ = _head(path)
    files, faults = _slabs(path)
    cleaned = _has_cleaning(path.absolute().parent.parent)

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with _library("abacusnbody.data.compaso_halo_catalog") as library:
            fields = list({"N", *names})
            halos = library.CompaSOHaloCatalog(files, cleaned=cleaned, fields=fields).halos
        kept = np.asarray(halos["N"]) > 0  # cleaning merges some halos into others
        return [np.asarray(halos[name])[kept] for name in names]

    columns = [Array(name, width) for name, width in _HALO_COLUMNS.items()]
    uncleaned = "The CompaSO halos are not cleaned: no `cleaning` folder above has this output."
    return Catalogue(
        array_table("CompaSO halos", columns, fetch),
        tuple(files),
        float(header["BoxSizeHMpc"]),
        float(header["Redshift"]),
        _cosmology(header),
        {
            "length": _length(header),
            "mass": Unit(header["ParticleMassHMsun"], "particles", "ParticleMassHMsun"),
            "velocity": _VELOCITY,
        },
        {"position": "x_L2com", "velocity": "v_L2com", "mass": "N"},
        hosts_only=True,
        notes=_notes(header) + (() if cleaned else (uncleaned,)),
        faults=faults,
    )
