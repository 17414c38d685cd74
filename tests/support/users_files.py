"""Files as users hold them: their own, edited, and beyond their rights to change."""

import ctypes
import os
from contextlib import contextmanager

import numpy as np

from engine.runtime.atomic import can_write

_OVERRIDE_PERMISSIONS = 1 << 1  # Linux's CAP_DAC_OVERRIDE


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flipped(data, bit):
    damaged = bytearray(data)
    damaged[bit // 8] ^= 1 << bit % 8
    return bytes(damaged)


def edit_unnoticeably(path):
    """Change the last bit of a byte in the middle, and put back the file's times."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(middle := status.st_size // 8 * 4)
        byte = file.read(1)
        file.seek(middle)
        file.write(flipped(byte, 0))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def write_halo_study(folder, rng, top=""):
    """A small study of halos in cells, about as many as theory puts at each density."""
    density = np.exp(0.25 * rng.standard_normal((10,) * 3))
    density /= density.mean()
    counts = rng.poisson(np.interp(density, [0.5, 0.75, 1, 1.25, 1.5, 2], [0, 0.2, 2, 7, 15, 44]))
    cells = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0)
    rows = np.column_stack([cells + rng.random(cells.shape), np.full(len(cells), 1e8)])
    np.save(folder / "density.npy", density)
    np.savetxt(folder / "halos.txt", rows, header="x y z mass")
    (folder / "study.toml").write_text(
        f"{top}\ncells = 10\nbox = 10\nredshift = 10\nsub_cells = 2\n[halos]\n"
        'catalogue = "halos.txt"\n'
        'matter = { path = "density.npy", window = "ngp", centred = true }\n'
    )
    return folder


@contextmanager
def read_only(folder):
    """Take away the right to write. Root's thread gives up its power to ignore that, meanwhile."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    _override_permissions(False)
    try:
        assert not can_write(folder)
        yield
    finally:
        _override_permissions(True)
        for path, mode in modes.items():
            path.chmod(mode)


def _override_permissions(allowed):
    if os.geteuid() == 0:
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        (libc := ctypes.CDLL(None)).capget(header, sets)
        effective, permitted = sets[:2]
        sets[0] = permitted if allowed else effective & ~_OVERRIDE_PERMISSIONS
        assert libc.capset(header, sets) == 0
