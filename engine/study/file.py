"""A study file's place on disk, and the files that its paths lead to."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from engine.study.schema import SourceTable, StudyTable

ID = re.compile(r"\{id(?::(0\d)d)?\}")
_SNAPSHOT_ENDING = r"(?:\.\d+)?(?:\.hdf5|\.h5)?"

Settings = TypeVar("Settings", bound=StudyTable, covariant=True)


@dataclass(frozen=True)
class StudyFile(Generic[Settings]):
    """A study file's settings, and where it is."""

    path: Path
    settings: Settings

    def resolve(self, path: str) -> Path:
        """A path in the study, which is relative to it."""
        return self.path.parent / Path(path).expanduser()

    @property
    def output(self) -> Path:
        """The directory of results."""
        return self.resolve(self.settings.output or f"{self.path.stem}-results")

    @property
    def power(self) -> Path | None:
        """The table of the linear spectrum, if one is given."""
        path = self.settings.power or self.settings.cosmology.power
        return self.resolve(path) if path else None

    def file_of(self, source: SourceTable, realisation: str) -> Path:
        """A source's path for one realisation."""

        def spelled(field: re.Match[str]) -> str:
            return realisation.zfill(int(field[1] or 0))

        return self.resolve(ID.sub(spelled, source.path))

    def ids_of(self, source: SourceTable) -> set[str]:
        """The values of {id} for which a source has a file."""
        pattern = str(Path(source.path).expanduser())
        pieces, widths = ID.split(pattern)[::2], ID.findall(pattern)
        padded = any(widths)
        # An id that ends a snapshot's name stops at the dot before the part number.
        first = r"0*(\d+)" if padded else r"([^/.][^/]*?)" if pieces[-1] else r"([^/.]+)"
        fields = [first, *[r"0*\1" if padded else r"\1"] * (len(widths) - 1), _SNAPSHOT_ENDING]
        form = re.compile("".join(re.escape(a) + b for a, b in zip(pieces, fields, strict=True)))
        names = glob.glob("*".join(map(glob.escape, pieces)) + "*", root_dir=self.path.parent)  # noqa: PTH207
        return {match[1] for name in names if (match := form.fullmatch(name))}


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(int(piece) if piece.isdecimal() else -1, piece) for piece in re.split(r"(\d+)", name)]
