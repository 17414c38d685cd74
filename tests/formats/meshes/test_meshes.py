"""What meshes state of themselves, and damage to files of modes."""

import h5py
import numpy as np
import pytest

import biastui
from engine.cosmology.parameters import Cosmology
from engine.data import Modes
from engine.errors import InputError
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.formats.detect import open_source
from engine.formats.meshes.mesh import write_modes
from engine.formats.source import Hints
from tests.support import simulation_files as files


@pytest.mark.parametrize("side", [16, 15])
def test_abacus_initial_field_lies_where_its_particles_do(tmp_path, side):
    pytest.importorskip("abacusnbody.data")
    box, path = 100.0, tmp_path / f"ic_dens_N{side}.asdf"
    # Abacus's lattice starts at -L/2, and a linear displacement has delta = -div psi.
    lattice = np.indices((side,) * 3).reshape(3, -1).T * box / side - box / 2
    k = 2 * np.pi / box * np.array([1, 0, 2])
    delta = 0.01 * np.cos(lattice @ k + 0.4)
    moved = lattice - 0.01 * np.outer(np.sin(lattice @ k + 0.4), k) / (k @ k)
    out = files.Output(box, 0.01, moved, moved)
    data = {"density": delta.reshape((side,) * 3).astype("f4")}
    files.abacus_file(path, out, data, InitialRedshift=99.0)

    source = open_source(path, Hints(role="matter"))
    assert (source.box, source.redshift, source.side) == (box, 99, side)
    modes = modes_of(source.load(), box, 3, Painting(side))
    direct = np.exp(-2j * np.pi / box * moved @ sphere_of(3).n).mean(axis=0)
    np.testing.assert_allclose(modes.delta, direct, atol=1e-5)
    assert modes.gaussian
    assert abs(direct).max() > 4e-3
    assert not biastui.inspect(path).problems
    with pytest.raises(InputError, match="leave out `window`"):
        open_source(path, Hints(window="cic"))


def test_a_damaged_file_of_modes_is_refused_or_unchanged(tmp_path, rng):
    delta, theta = rng.normal(size=(2, len(sphere_of(3)), 2)).view(complex)[..., 0]
    write_modes(
        path := tmp_path / "m.hdf5", Modes(3.0, delta, theta, 1e-4), 100.0, 0.5, Cosmology()
    )
    whole, refused = np.fromfile(path, "u1"), 0
    for at in range(0, len(whole), len(whole) // 150):
        damaged = whole.copy()
        damaged[at] ^= 1 << at % 8
        damaged.tofile(path)
        try:
            source = open_source(path, Hints())
            modes = source.load()
        except InputError:
            refused += 1
            continue
        assert (source.box, source.redshift, modes.radius, modes.shot_noise) == (100, 0.5, 3, 1e-4)
        assert (modes.gaussian, modes.no_theta) == (False, "")
        np.testing.assert_array_equal([modes.delta, modes.theta], [delta, theta])
    assert refused > 30


def mesh_file(path, values, own=(), **stated):
    with h5py.File(path, "w") as file:
        file.create_dataset("field", data=values).attrs.update(own)
        file.attrs.update(stated)
    return path


def test_a_meshs_attributes_are_used(tmp_path, rng, command):
    counts = rng.poisson(5, (8, 8, 8))
    own = {"MAS": "CIC", "quantity": "counts", "axes": ["z", "y", "x"], "cell_centered": True}
    stated = {"BoxSize": 1e5, "BoxSize_units": "kpc", "h": 0.7, "Omega_m": 0.3, "scale_factor": 0.5}
    path = mesh_file(tmp_path / "m.h5", counts.T, own, **stated)
    source = open_source(path, Hints(role="matter"))
    assert (source.box, source.redshift) == pytest.approx((70, 1))
    assert source.cosmology == {"omega_m": 0.3, "h": 0.7}
    mesh = source.load()
    assert (mesh.window, mesh.holds, mesh.centred) == ("cic", "counts", True)
    np.testing.assert_array_equal(mesh.values, counts)
    shown = " ".join(command("inspect", path).stdout.split())
    assert "window = cic, holds = counts, order = fortran, centred = true" in shown
    mesh_file(path, counts, resampler="pcs", compensated=True)
    assert open_source(path, Hints()).load().window == "none"


@pytest.mark.parametrize(
    ("stated", "hints", "cause"),
    [
        ({"window": "TSC"}, {"window": "cic"}, "`window` is tsc, but you stated cic"),
        ({"holds": "1+delta"}, {"holds": "delta"}, "`holds` is density"),
        ({"order": "F"}, {"order": "c"}, "`order` is fortran"),
        ({"centred": False}, {"centred": True}, "`centred` is false"),
        ({"MAS": "PCS"}, {"window": "tsc"}, "its window is pcs"),
        ({"axis_order": "yxz"}, {"window": "cic"}, "transpose"),
        ({"redshift_space": True}, {"window": "cic", "role": "matter"}, "in redshift space"),
        ({"BoxSize": "500 Mpc/h"}, {"window": "cic", "box": 1000}, "box is 500"),
    ],
)
def test_a_mesh_that_contradicts_its_use_is_refused(tmp_path, stated, hints, cause):
    with pytest.raises(InputError, match=cause):
        open_source(mesh_file(tmp_path / "m.h5", np.ones((4, 4, 4)), **stated), Hints(**hints))
