"""Pruned 3D real FFTs, made of small 1D batches that stay in the cache.

A field with no modes beyond |n_i| = reach needs only those rows and columns transformed. Its
*cube* has axes (field, n_y, n_x, n_z): n_y runs over `kept_rows`, n_x over the whole mesh in FFT
order, and n_z from 0 to reach. Coefficients are means, so f(x) = sum f_n exp(2 pi i n.x/L).

Batches this small run near full speed on FFTW's estimated plans, which cost no planning time and,
unlike measured plans, round the same way in every run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyfftw

from engine.runtime.parallel import shares, spread

Fill = Callable[[slice, np.ndarray], None]
"""Writes the given x planes of each field into a buffer (planes, fields, side, side)."""

_BATCH_CELLS = 1 << 17


def fast_size(least: float) -> int:
    """The smallest multiple of 4, from `least` up, with no prime factor above 5."""
    return 4 * min(
        size
        for fives in (1, 5, 25)
        for threes in (1, 3, 9)
        for twos in range(40)
        if 4 * (size := fives * threes << twos) >= least
    )


def frequencies(side: int) -> np.ndarray:
    """The integers n along one axis of a mesh, in FFT order."""
    return (np.arange(side) + side // 2) % side - side // 2


def kept_rows(side: int, reach: int) -> np.ndarray:
    """Indices of the frequencies with |n| <= reach; a negative n still indexes from the end."""
    return np.flatnonzero(abs(frequencies(side)) <= reach)


class _Plans:
    """One thread's buffers and plans for a batch of planes or of columns."""

    def __init__(self, side: int, reach: int, fields: int) -> None:
        self.batch = min(side, max(1, _BATCH_CELLS // (fields * side * side)))
        self.real = pyfftw.zeros_aligned((self.batch, fields, side, side), "f4")
        self.rows = pyfftw.zeros_aligned((self.batch, fields, side, side // 2 + 1), "c8")
        self.kept = self.rows[..., : reach + 1]
        self.columns = pyfftw.zeros_aligned(self.kept.shape, "c8")

        def plan(source: np.ndarray, target: np.ndarray, axis: int, direction: str) -> Callable:
            return pyfftw.FFTW(source, target, (axis,), direction, ("FFTW_ESTIMATE",)).execute

        self.rows_forward = plan(self.real, self.rows, 3, "FFTW_FORWARD")
        self.rows_backward = plan(self.rows, self.real, 3, "FFTW_BACKWARD")
        self.columns_forward = plan(self.kept, self.columns, 2, "FFTW_FORWARD")
        self.columns_backward = plan(self.columns, self.kept, 2, "FFTW_BACKWARD")

    def batches(self, share: slice) -> Iterator[tuple[slice, int]]:
        for start in range(share.start, share.stop, self.batch):
            size = min(self.batch, share.stop - start)
            yield slice(start, start + size), size


# Plans are lent out and never freed: FFTW cannot destroy one while another thread is planning.
_idle: defaultdict[tuple[int, int, int], list[_Plans]] = defaultdict(list)


@contextmanager
def _borrow(side: int, reach: int, fields: int) -> Iterator[_Plans]:
    idle = _idle[side, reach, fields]
    try:
        plans = idle.pop()
    except IndexError:
        plans = _Plans(side, reach, fields)
    try:
        yield plans
    finally:
        idle.append(plans)


def forward(fill: Fill, fields: int, side: int, reach: int) -> np.ndarray:
    """The cube of the fields that `fill` supplies plane by plane."""
    rows = kept_rows(side, reach)
    cube = np.empty((fields, len(rows), side, reach + 1), np.complex64)

    def along_z_and_y(share: slice) -> None:
        with _borrow(side, reach, fields) as plans:
            for planes, size in plans.batches(share):
                fill(planes, plans.real[:size])
                plans.rows_forward()
                plans.columns_forward()
                cube[:, :, planes] = plans.columns[:size, :, rows].transpose(1, 2, 0, 3)

    def along_x(share: slice) -> None:
        with _borrow(side, reach, fields) as plans:
            for slabs, size in plans.batches(share):
                plans.kept[:size] = cube[:, slabs].swapaxes(0, 1)
                plans.columns_forward()
                np.multiply(plans.columns[:size].swapaxes(0, 1), side**-3, out=cube[:, slabs])

    spread(along_z_and_y, shares(side))
    spread(along_x, shares(len(rows)))
    return cube


def backward(cube: np.ndarray, drain: Fill) -> None:
    """Hand the fields of a cube to `drain`, plane by plane. The cube is overwritten."""
    fields, _, side, columns = cube.shape
    reach = columns - 1
    rows = kept_rows(side, reach)

    def along_x(share: slice) -> None:
        with _borrow(side, reach, fields) as plans:
            for slabs, size in plans.batches(share):
                plans.columns[:size] = cube[:, slabs].swapaxes(0, 1)
                plans.columns_backward()
                cube[:, slabs] = plans.kept[:size].swapaxes(0, 1)

    def along_y_and_z(share: slice) -> None:
        with _borrow(side, reach, fields) as plans:
            for planes, size in plans.batches(share):
                plans.columns[:, :, reach + 1 : side - reach] = 0
                plans.columns[:size, :, rows] = cube[:, :, planes].transpose(2, 0, 1, 3)
                plans.columns_backward()
                plans.rows[..., columns:] = 0
                plans.rows_backward()
                drain(planes, plans.real[:size])

    spread(along_x, shares(len(rows)))
    spread(along_y_and_z, shares(side))


def cube_of(meshes: np.ndarray, reach: int) -> np.ndarray:
    """The cube of real meshes (fields, side, side, side)."""

    def fill(planes: slice, buffer: np.ndarray) -> None:
        buffer[:] = meshes[:, planes].swapaxes(0, 1)

    return forward(fill, len(meshes), meshes.shape[1], reach)


def meshes_of(cube: np.ndarray) -> np.ndarray:
    """The real meshes (fields, side, side, side) of a cube, which is overwritten."""
    meshes = np.empty((len(cube), *[cube.shape[2]] * 3), np.float32)

    def drain(planes: slice, buffer: np.ndarray) -> None:
        meshes[:, planes] = buffer.swapaxes(0, 1)

    backward(cube, drain)
    return meshes
