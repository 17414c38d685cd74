"""Simulated boxes with planted tracers, and their recommended values without the paper's chains."""

import numpy as np

import biastui
from engine.renormalisation.options import FitOptions
from engine.renormalisation.schemes.interface import Problem
from engine.workflows.suite.gathering import gather_suite


def planted_boxes(power, tracers, count, seed, *, box=400, redshift=0.0):
    """Measurements of boxes with 64^3 particles, and each tracer's truth.

    The force mesh has three cells a spacing. With two, the mesh itself raises b1 - 1 by about 0.8%.
    """
    recipe = {"box": box, "particles": 64, "steps": 5, "force_mesh": 3, "redshift": redshift}
    boxes = []
    for index in range(count):
        made = biastui.simulate_box(
            **recipe, planted=tracers, power=power, seed=seed, realisation=index
        )
        boxes.append(
            biastui.measure(
                made.matter.positions,
                tracers=made.planted,
                initial=made.linear,
                box=box,
                redshift=redshift,
                cutoffs=[40 / box],
            )
        )
    return boxes, made.truth


def problem_of(boxes, power):
    suite = gather_suite((str(index), each) for index, each in enumerate(boxes))
    cosmology = biastui.Cosmology()
    return Problem(suite, cosmology, power.grown(cosmology, suite.redshift), {}, FitOptions())


def pulls(boxes, size, power, scheme, truth):
    """(suites, tracers, coefficients): the offsets from the truth over the quoted errors, when the
    boxes are dealt into independent suites of this size."""
    found = []
    for start in range(0, len(boxes) - size + 1, size):
        problem = problem_of(boxes[start : start + size], power)
        rows = [(scheme(problem, name).recommended.parameters, truth[name]) for name in truth]
        found.append(
            [
                [(ours[key].value - true[key]) / ours[key].error for key in true if key in ours]
                for ours, true in rows
            ]
        )
    return np.array(found)
