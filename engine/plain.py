"""Results as JSON values."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A result as strict JSON values. Non-finite numbers become None; bulky fields are dropped."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return None if isinstance(value, float) and not np.isfinite(value) else value
