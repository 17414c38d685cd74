"""Finding a suite's outputs in a directory of simulations."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from engine.cosmology.background import epochs_differ
from engine.errors import InputError
from engine.formats.detect import examine
from engine.formats.numbered_files import PART_NAME, output_number
from engine.formats.source import Hints, Source
from engine.study.file import natural_order

_DEPTH = 3
_MOST_OUTPUTS = 5000
_EARLY = 9.0  # the least redshift of initial conditions
_IGNORED = re.compile(r"\..*|.*\.(toml|json|log|param|yml|yaml|py|sh|png|pdf|xmf|lock)|group_ids.*")


@dataclass(frozen=True)
class Output:
    """A snapshot or a halo catalogue, and the path that stands for all its parts."""

    path: Path
    source: Source

    def is_at(self, redshift: float | None, tolerance: float = 0.01) -> bool:
        """Whether it states this redshift."""
        own = self.source.redshift
        if own is None or redshift is None:
            return False
        return not epochs_differ(own, redshift, tolerance)


def _entries(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if not _IGNORED.fullmatch(path.name))
    return sorted(found, key=lambda each: natural_order(each.name))


def _files(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    for path in _entries(folder):
        if path.is_file():
            yield path
        elif depth and path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _files(path, depth - 1)


def _outputs(folder: Path, hints: Hints) -> list[Output]:
    """The snapshots and halo catalogues below a folder. Any other file is passed over."""
    found: list[Output] = []
    seen: set[Path] = set()
    for tried, path in enumerate(each for each in _files(folder) if each not in seen):
        if tried == _MOST_OUTPUTS:
            raise InputError(f"{folder} holds too many files to search; give file patterns")
        try:
            source = examine(path, replace(hints, role="halos", dataset=None))
        except InputError:
            continue
        virtual = source.format.startswith("SWIFT") and seen.intersection(source.files)
        seen.update(source.files)
        part = PART_NAME.fullmatch(path.name) if len(source.files) > 1 else None
        if source.kind in ("snapshot", "table") and not virtual:
            found.append(Output(path.with_name(part["stem"]) if part else path, source))
    return found


def _only(candidates: list[Output], role: str) -> Output | None:
    if len(candidates) > 1:
        listed = ", ".join(str(each.path) for each in candidates[:6])
        raise InputError(f"several files could be the {role}: {listed}; choose with --{role}")
    return candidates[0] if candidates else None


def _choose(outputs: list[Output], redshift: float | None, role: str) -> Output | None:
    """The output for a role: of the wanted redshift, else the latest."""
    snapshots = [each for each in outputs if each.source.kind == "snapshot"]
    times = sorted(z for each in snapshots if (z := each.source.redshift) is not None)
    wanted = (times[0] if times else None) if redshift is None else redshift
    matters = [each for each in snapshots if each.is_at(wanted) or not times]
    if not matters:
        listed = ", ".join(f"{z:.3g}" for z in times)
        raise InputError(f"has no snapshot at z = {wanted:g}, only at {listed}")
    if role == "matter":
        most = max(sum(each.source.species) for each in matters)  # the others are subsamples
        return _only([each for each in matters if sum(each.source.species) == most], role)
    if role == "initial":
        early = bool(times) and times[-1] >= max(_EARLY, 2 * (1 + (wanted or 0)))
        return _only([each for each in snapshots if early and each.is_at(times[-1], 0)], role)
    tables = [each for each in outputs if each.source.kind == "table"]
    undated = [each for each in tables if each.source.redshift is None]
    number = output_number(matters[0].path)
    alike = [each for each in undated if number is not None and output_number(each.path) == number]
    unnumbered = [each for each in undated if None in (number, output_number(each.path))]
    return _only([each for each in tables if each.is_at(wanted)] or alike or unnumbered, role)


def _twin(output: Output, home: Path, others: list[Path]) -> str | None:
    """An output's path within its realisation, if another realisation has the same output.

    The realisation's own name may be part of that path, and is then written as {id}.
    """
    for name in (home.name, "{id}"):
        file, whole = (
            str(each.relative_to(home)).replace(home.name, name)
            for each in (output.source.files[0], output.path)
        )
        twins = (other / file.replace("{id}", other.name) for other in others)
        if twin := next(filter(Path.exists, twins), None):
            # One run's folders, such as SWIFT's, may each be named after the output that they hold.
            dated = name != home.name and output.source.kind == "snapshot"
            return None if dated and not output.is_at(examine(twin, Hints()).redshift) else whole
    return None


def discover(directory: Path, hints: Hints, roles: list[str]) -> dict[str, str]:
    """Patterns for these roles: in a directory of realisations, or of one realisation's outputs."""
    if not directory.is_dir():
        raise InputError("is not a directory; give one, or file patterns")
    folders = [each for each in _entries(directory) if each.is_dir()]
    for home in [*folders[:8], directory]:
        outputs, others = _outputs(home, hints), [each for each in folders if each != home]
        first = next((each for each in outputs if each.source.kind == "snapshot"), None)
        if first and (home == directory or _twin(first, home, others)):
            chosen = {
                role: found for role in roles if (found := _choose(outputs, hints.redshift, role))
            }
            if home == directory:
                return {role: str(output.path) for role, output in chosen.items()}
            within = {
                role: _twin(output, home, others) or output.path.relative_to(home)
                for role, output in chosen.items()
            }
            return {role: str(directory / "{id}" / path) for role, path in within.items()}
    raise InputError("holds no snapshot that can be read; give file patterns, as in --matter")
