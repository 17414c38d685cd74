"""Results as JSON, and back."""

import json
from dataclasses import dataclass, field

import numpy as np
import pytest

from engine.runtime.json_values import plain, revived


@dataclass(frozen=True)
class Bin:
    low: float
    high: float


@dataclass(frozen=True)
class Result:
    bins: list[Bin]
    values: np.ndarray
    counts: np.ndarray
    limits: tuple[float, float] | None
    name: str = "usual"
    chain: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)


RESULT = Result([Bin(np.nan, np.inf)], np.array([1, np.nan]), np.arange(2), (0, 1), "a", np.ones(9))


def test_a_result_survives_strict_json_without_its_chain():
    back = revived(Result, json.loads(json.dumps(plain(RESULT), allow_nan=False)))
    np.testing.assert_equal([back.bins[0].low, back.bins[0].high], [np.nan, np.inf])
    np.testing.assert_equal(back.values, RESULT.values)
    assert (back.counts.dtype.kind, back.limits, back.name, len(back.chain)) == (
        "i",
        (0, 1),
        "a",
        0,
    )


def test_a_field_that_an_older_result_lacks_takes_its_default():
    older = {key: value for key, value in plain(RESULT).items() if key != "name"}
    assert revived(Result, older).name == "usual"


@pytest.mark.parametrize("damage", [{"name": 3}, {"bins": [{"low": 1}]}])
def test_json_of_another_shape_is_refused(damage):
    with pytest.raises(TypeError):
        revived(Result, plain(RESULT) | damage)
