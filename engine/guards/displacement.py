"""Small displacements of a field from the matter: a uniform offset, or the flow between two times.

Let g be the matter times the linear bias of each band. A displacement d(x) adds -d.grad(g) to the
field. No bias can do that, because tracers and matter fall together in any large-scale flow. So
what linear bias leaves of the field is regressed on that term.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.estimates import Estimate
from engine.false_alarms import FALSE_ALARM
from engine.field import fft
from engine.guards.axes_and_origin import displaced_error
from engine.guards.paired_modes import Pair

_BLOCKS = 4  # along each axis, for the jackknife
_FREEDOM = _BLOCKS**3 - 1
_LONG = 1 / 6  # the fraction of the radius below which modes make the flow
_LEAST_GROWTH = 0.04  # a smaller difference in the growth factor is never refused
_LARGEST_PHASE = 2.0  # rms k.psi; beyond it a flow scrambles the modes that should reveal it


@dataclass(frozen=True)
class Displacement:
    """A field's `offset` from the matter along each axis, in Mpc/h, and its `growth`, which is
    about D(field)/D(matter) - 1. Quadratic bias can mimic a growth of up to `mimicked`.
    `nonlinear` is the rms of the clustering that linear bias leaves, over that which it gives."""

    offset: tuple[Estimate, ...]
    growth: Estimate | None = None
    mimicked: float = 0.0
    nonlinear: float = 0.0


def displacement_of(pair: Pair, box: float, *, timed: bool) -> Displacement:
    """Measure a field's offset from the matter and, if `timed`, its growth. The box is in Mpc/h.

    The offset d is the coefficient of -grad(g) in what linear bias leaves of the field.

    Between two times everything moves by the growth times psi, the large-scale displacement since
    the beginning. So the growth is the coefficient of -psi.grad(g). Two more terms are fitted
    beside it: g times the long modes of delta, which nonlinear bias adds, and psi^2, which mocks
    drawn on a mesh inherit from a lattice of particles. What nonlinear bias still mimics is of the
    order (k_long/k)^2 times its own coefficient.
    """
    offset, _ = _regress(pair, np.complex64(-2j * np.pi / box) * pair.sphere.n * pair.linear)
    if not timed:
        return Displacement(offset)
    pair = _unscrambled(pair)
    (growth, quadratic, _), squares = _regress(pair, _flow_templates(pair))
    if not squares[0] > 0:
        return Displacement(offset)
    mimicked = float(quadratic.value * squares[1] / squares[0] / 3)
    excess = np.mean(abs(pair.field - pair.linear) ** 2) - pair.shot_noise
    nonlinear = np.sqrt(max(excess, 0) / np.mean(abs(pair.linear) ** 2))
    return Displacement(offset, growth, mimicked, float(nonlinear))


def require_in_place(
    boxes: Sequence[Displacement],
    tolerance: float,
    refine: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> None:
    """Refuse a field that is offset from the matter, or is of another output than it.

    An offset comes from a wrong `centred` or origin. A false growth comes from files of two
    outputs, or from one file in redshift space. Each is averaged over the `boxes` by inverse
    variance.

    The offset's statistic is the mean of (offset/error)^2 over the three axes. With jackknife
    errors from 64 blocks, it follows F(3, 63). It is refused if its chance is under `FALSE_ALARM`
    and the offset exceeds `tolerance`, in Mpc/h. A large offset is measured poorly, so the caller
    may `refine` it first.

    The growth is allowed 0.04, plus what nonlinear bias can mimic. It is refused if its excess over
    that, by Student's t with 63 degrees of freedom, has a chance under `FALSE_ALARM`.
    """
    from scipy.special import fdtrc, stdtr

    offset, errors = np.transpose(
        [_mean(axis) for axis in zip(*(b.offset for b in boxes), strict=True)]
    )
    chance = fdtrc(3, _FREEDOM, np.mean((offset / errors) ** 2))
    if chance < FALSE_ALARM and np.linalg.norm(offset := refine(offset)) > tolerance:
        raise displaced_error(offset)
    if not (timed := [each.growth for each in boxes if each.growth]):
        return
    growth, error = _mean(timed)
    mimicked, nonlinear = np.median([(b.mimicked, b.nonlinear) for b in boxes if b.growth], axis=0)
    # Bias of any other form, as of voids or the tide, leaks in at the order of k_long/k.
    allowed = _LEAST_GROWTH + abs(mimicked) + _LONG * nonlinear
    if 2 * stdtr(_FREEDOM, (allowed - abs(growth)) / error) < FALSE_ALARM:
        when = "a later" if growth > 0 else "an earlier"
        raise InputError(
            f"it seems to be of {when} output than the matter: large-scale flows have carried it "
            f"{1 + growth:.2f} +- {error:.2f} times as far; use files of one output, both in real "
            "space or both in redshift space"
        )


def _mean(estimates: Sequence[Estimate]) -> tuple[float, float]:
    """The mean weighted by inverse variance, and its error."""
    weights = np.array([each.error for each in estimates]) ** -2
    return np.average([each.value for each in estimates], weights=weights), weights.sum() ** -0.5


def _regress(pair: Pair, templates: np.ndarray) -> tuple[tuple[Estimate, ...], np.ndarray]:
    """Regress what linear bias leaves of the field on some templates' modes (T, M).

    Returns each template's coefficient and its sum of squares. Bands are weighted by their noise.
    Errors are from a jackknife over blocks of the box, which holds for noise of any distribution.
    None is less than it would be for Gaussian noise.
    """
    rest = pair.field - pair.linear
    noise = np.sqrt(pair.power(rest, rest) + 0.01 * pair.field_power).astype(np.float32)
    side = fft.fast_size(2 * pair.sphere.reach + 1)
    meshes = pair.sphere.meshes(np.vstack([templates, rest]) / noise, side)
    blocks = meshes.reshape(-1, *(_BLOCKS, side // _BLOCKS) * 3).transpose(1, 3, 5, 0, 2, 4, 6)
    blocks = blocks.reshape(_BLOCKS**3, len(meshes), -1)
    sums = np.einsum("bim,bjm->bij", blocks, blocks).astype(float)
    total = sums.sum(axis=0)
    samples = np.concatenate([[total], total - sums])
    inverses = np.linalg.pinv(samples[:, :-1, :-1], hermitian=True)
    values = np.einsum("sij,sj->si", inverses, samples[:, :-1, -1])
    gaussian = np.diag(inverses[0]) * total[-1, -1] / (2 * len(rest))
    errors = np.sqrt(np.maximum(_FREEDOM * values[1:].var(axis=0), gaussian)) + 1e-9
    return tuple(map(Estimate, values[0].tolist(), errors.tolist())), np.diag(total)[:-1]


def _long_modes(pair: Pair) -> Pair:
    return pair.within(max(2, _LONG * pair.radius))


def _unscrambled(pair: Pair) -> Pair:
    """Drop the shortest modes until the flow turns the phases of the rest by a usable angle.

    The angle is k times the rms of psi along one axis, and must be under `_LARGEST_PHASE`.
    """
    while pair.radius > 6:
        long = _long_modes(pair)
        phase = pair.radius * np.sqrt(2 / 3 * np.sum(abs(long.matter) ** 2 / long.sphere.n_sq))
        if phase < _LARGEST_PHASE:
            break
        pair = pair.within(0.8 * pair.radius)
    return pair


def _flow_templates(pair: Pair) -> np.ndarray:
    """The modes (3, M) of -psi.grad(g), g delta and psi.psi, with one long factor in each."""
    sphere, long = pair.sphere, _long_modes(pair)
    side = fft.fast_size(2 * sphere.reach + long.sphere.reach + 1)

    def with_displacement(each: Pair) -> np.ndarray:
        psi = 1j * (each.sphere.n / each.sphere.n_sq) * each.matter
        return np.vstack([each.matter, psi])

    delta, *psi = long.sphere.meshes(with_displacement(long), side)
    g, *slopes = sphere.meshes(np.vstack([pair.linear, sphere.n * (-1j * pair.linear)]), side)
    whole_psi = sphere.meshes(with_displacement(pair)[1:], side)
    products = [
        sum(map(np.multiply, psi, slopes)),
        g * delta,
        sum(map(np.multiply, psi, whole_psi)),
    ]
    return sphere.gather(fft.cube_of(np.stack(products), sphere.reach))
