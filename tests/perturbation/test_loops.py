import numpy as np
import pytest

from engine.perturbation.loops import low_k_response, responses
from tests.support import REFERENCE


@pytest.mark.parametrize("row", REFERENCE["windowed"]["values"])
def test_windowed_responses_match_the_reference(planck, row):
    for name, value in responses(planck, row["Lambda"], np.array([row["k"]])).items():
        assert value == pytest.approx(row[f"P31_over_P11_{name}"], rel=1e-4)


@pytest.mark.parametrize("row", REFERENCE["low_k_limits"]["values"])
def test_low_k_limits_match_the_reference(planck, row):
    for name, value in low_k_response(planck, row["Lambda"]).items():
        assert value == pytest.approx(row[f"alpha_{name}"], rel=1e-5)
