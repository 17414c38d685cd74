"""Finding a suite's outputs in a directory of simulations."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from engine.errors import InputError
from engine.formats.detect import examine
from engine.formats.parts import PART_NAME
from engine.formats.source import Hints, Source
from engine.study.file import natural_order

_DEPTH = 3
_MOST_FILES = 20_000
_EARLY = 9.0  # the least redshift of initial conditions
_IGNORED = re.compile(r"\..*|.*\.(toml|json|log|param|yml|yaml|py|sh|png|pdf|xmf|lock)|group_ids.*")


@dataclass(frozen=True)
class Output:
    """A snapshot or a halo catalogue, and the path that stands for all its parts."""

    path: Path
    source: Source

    @property
    def number(self) -> int | None:
        """The number that ends the name, which counts a run's outputs."""
        digits = re.findall(r"\d+", self.path.name.removesuffix(".hdf5").removesuffix(".h5"))
        return int(digits[-1]) if digits else None


def _files(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda each: natural_order(each.name)):
        if _IGNORED.fullmatch(path.name):
            continue
        if path.is_file():
            yield path
        elif depth and path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _files(path, depth - 1)


def _outputs(folder: Path, hints: Hints, depth: int = _DEPTH) -> list[Output]:
    """The snapshots and halo catalogues below a folder. Any other file is passed over."""
    found: list[Output] = []
    seen: set[Path] = set()
    for path in islice(_files(folder, depth), _MOST_FILES):
        if path in seen:
            continue
        try:
            source = examine(path, replace(hints, role="halos"))
        except InputError:
            continue
        seen.update(source.files)
        part = PART_NAME.fullmatch(path.name) if len(source.files) > 1 else None
        if source.kind in ("snapshot", "table"):
            found.append(Output(path.with_name(part["stem"]) if part else path, source))
    return found


def _only(candidates: list[Output], role: str) -> Output | None:
    if len(candidates) > 1:
        listed = ", ".join(str(each.path) for each in candidates[:6])
        raise InputError(f"several files could be the {role}: {listed}; choose with --{role}")
    return candidates[0] if candidates else None


def _at(output: Output, redshift: float, tolerance: float = 0.01) -> bool:
    own = output.source.redshift
    return own is not None and abs((1 + own) / (1 + redshift) - 1) <= tolerance


def _choose(outputs: list[Output], redshift: float | None, role: str) -> Output | None:
    """The output for a role: of the wanted redshift, else the latest."""
    snapshots = [each for each in outputs if each.source.kind == "snapshot"]
    times = sorted(z for each in snapshots if (z := each.source.redshift) is not None)
    wanted = (times[0] if times else None) if redshift is None else redshift
    matters = snapshots if wanted is None else [each for each in snapshots if _at(each, wanted)]
    if not matters:
        listed = ", ".join(f"{z:.3g}" for z in times)
        raise InputError(f"has no snapshot at z = {wanted:g}, only at {listed}")
    if role == "matter":
        most = max(sum(each.source.species) for each in matters)  # the others are subsamples
        return _only([each for each in matters if sum(each.source.species) == most], role)
    if role == "initial":
        early = bool(times) and times[-1] >= max(_EARLY, 2 * (1 + (wanted or 0)))
        return _only([each for each in snapshots if early and _at(each, times[-1], 0)], role)
    tables = [each for each in outputs if each.source.kind == "table"]
    dated = [each for each in tables if wanted is not None and _at(each, wanted)]
    undated = [each for each in tables if each.source.redshift is None]
    numbered = [each for each in undated if each.number in (matters[0].number, None)]
    return _only(dated or numbered, role)


def discover(directory: Path, hints: Hints, roles: list[str]) -> dict[str, str]:
    """Patterns for these roles: in a directory of realisations, or of one realisation's outputs."""
    if not directory.is_dir():
        raise InputError(f"{directory}: is not a directory; give one, or file patterns")
    folders = sorted(
        (each for each in directory.iterdir() if each.is_dir() and each.name[0] != "."),
        key=lambda each: natural_order(each.name),
    )
    for home in [*folders[:8], directory]:
        outputs = _outputs(home, hints)
        snapshots = [each for each in outputs if each.source.kind == "snapshot"]
        # Realisations repeat one layout, whereas one run's folders each hold another output.
        twins = [
            folder
            for folder in folders * (home != directory)
            for each in snapshots[:1]
            if (folder / each.source.files[0].relative_to(home)).exists()
        ]
        if snapshots and (home == directory or len(twins) > 1):
            chosen = {role: _choose(outputs, hints.redshift, role) for role in roles}
            root = directory if home == directory else directory / "{id}"
            return {
                role: str(root / output.path.relative_to(home))
                for role, output in chosen.items()
                if output
            }
    raise InputError("holds no snapshot that can be read; give file patterns, as in --matter")
