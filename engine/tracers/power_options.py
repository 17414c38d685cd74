"""How a power spectrum is taken. Each key is an option of `biastui power`, and of the API's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from engine.choices import Assignment
from engine.keys import key

Axis = Literal["x", "y", "z"]


@dataclass(frozen=True, kw_only=True)
class PowerOptions:
    """How to paint points, whether to move them into redshift space, and along which axis.

    Redshift space needs the `redshift`. `cosmology` holds the parameters that were stated.
    """

    mesh: int | None = key(None, "Cells a side to paint points on.")
    assignment: Assignment = key("tsc", "How to paint. Default: tsc.", typed=Assignment)
    interlace: bool = key(
        True,
        "Paint twice, to cancel the largest aliases. Default: on.",
        option="--interlace/--no-interlace",
    )
    redshift_space: bool = key(False, "Move points along the axis; implies --multipoles.")
    multipoles: bool = key(False, "Add the quadrupole and hexadecapole about the axis.")
    axis: Axis = key("z", "The line of sight. Default: z.", typed=Axis)
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)
