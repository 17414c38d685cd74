"""Directories that belong to one simulated data set."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError
from engine.runtime.atomic import exclusive, write_text
from engine.runtime.outputs import adopt, was_written

_CLAIM = "simulation.json"
_OUR_NAMES = (
    "study.toml",
    "boxes",
    "mocks",
    "linear-power.txt",
    "mask.ply",
    "catalogue.fits",
    "truth.fits",
)


@contextmanager
def claimed(directory: Path, recipe: dict[str, object], written: str) -> Iterator[None]:
    """Be the only writer to a directory, which must hold this recipe's data or none.

    The recipe is kept in simulation.json. `written` is the subdirectory that the data go to.
    """
    # The check is made before the lock creates anything, and again once the lock is held.
    _require_free(directory, recipe)
    with exclusive(directory, written):
        _require_free(directory, recipe)
        path = directory / _CLAIM
        if not path.exists():
            write_text(path, json.dumps(recipe, indent=1))
        elif not was_written(path, "data"):  # release 0.1.0 kept no ledger of what it simulated
            made = [*(directory / written).rglob("[!.]*"), *map(directory.joinpath, _OUR_NAMES)]
            adopt([*made, path], "data")
        yield


def _require_free(directory: Path, recipe: dict[str, object]) -> None:
    path = directory / _CLAIM
    if not path.exists():
        if taken := [name for name in _OUR_NAMES if (directory / name).exists()]:
            raise InputError(f"{directory}: already holds {taken[0]}; choose another --out")
        return
    try:
        earlier = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        earlier = None
    if not isinstance(earlier, dict) or "seed" not in earlier:
        raise InputError(f"{path}: is damaged, or is not biastui's; choose another --out")
    if differing := [key for key, value in recipe.items() if earlier.get(key) != value]:
        raise InputError(
            f"{directory}: already holds a simulation with another {differing[0]} "
            f"({earlier.get(differing[0])}); choose another --out, or delete it"
        )
