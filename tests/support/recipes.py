"""The seeded Gaussian fields in fixtures/."""

import tomllib

import numpy as np

from engine.field.gaussian import gaussian_modes
from engine.field.sphere import sphere_of
from tests.support import FIXTURES

RECIPES = tomllib.loads((FIXTURES / "gaussian_fields.toml").read_text())


def gaussian_field(name, power):
    """A recipe's modes, their sphere, and its box."""
    recipe = RECIPES[name]
    sphere, rng = sphere_of(recipe["radius"]), np.random.default_rng(recipe["seed"])
    fixed = recipe["fixed_amplitude"]
    return (
        gaussian_modes(sphere, recipe["box"], power, rng, fixed_amplitude=fixed),
        sphere,
        recipe["box"],
    )
