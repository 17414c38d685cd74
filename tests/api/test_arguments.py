"""The public names, and how their arguments are held to their annotations."""

import inspect
import pickle
import typing

import numpy as np
import pytest

import biastui


def test_any_kind_of_number_serves_as_a_number(planck):
    plain, mixed = (
        biastui.simulate_box(box=box, particles=side, steps=steps, seed=seed, power=planck)
        for box, side, steps, seed in ((100, 16, 2, 1), (np.array([100]), 16.0, np.int64(2), 1.0))
    )
    np.testing.assert_array_equal(mixed.matter.positions, plain.matter.positions)
    assert biastui.power(plain.matter, box=100, mesh=np.int64(8)).mesh == 8


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ({"particles": 16.5}, "`particles` must be a whole number"),
        ({"seed": float("nan")}, "`seed` must be a whole number"),
        ({"box": "100"}, "`box` must be a number"),
        ({"power": "pk.txt"}, "`power` must be a LinearPower"),
        ({"cosmology": {"omega_m": 0.3}}, "`cosmology` must be a Cosmology"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(argument, cause):
    with pytest.raises(biastui.InputError, match=cause):
        biastui.simulate_box(**{"box": 100, "particles": 16, "seed": 1} | argument)


def test_public_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(biastui.measure)) is biastui.measure


def test_every_public_name_exists_and_no_signature_says_any():
    def mentions_any(annotation):
        if annotation == np.typing.ArrayLike:  # NumPy's own
            return False
        return annotation is typing.Any or any(map(mentions_any, typing.get_args(annotation)))

    functions = [
        each for name in biastui.__all__ if inspect.isfunction(each := getattr(biastui, name))
    ]
    assert len(functions) > 20
    functions.remove(biastui.plain)  # It returns JSON of any shape, as json.loads does.
    for function in functions:
        assert not any(map(mentions_any, function.__annotations__.values())), function
