"""A column that is taken by its name must hold values that are possible for its role."""

import numpy as np
import pytest

from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.source import Hints

COUNT = 60
RANDOM = np.random.default_rng(3)
X, Y, Z = RANDOM.uniform(0, 1000, (3, COUNT))
MASS = 10 ** RANDOM.uniform(12, 14, COUNT)
ID = np.arange(1, COUNT + 1)
IS_SUB = ID % 4 == 0
MAGNITUDES = RANDOM.uniform(14, 19, COUNT)


def with_one(values, odd):
    return np.where(ID == 7, odd, values)


@pytest.fixture
def load(tmp_path):
    def read(columns, /, role="halos", **hints):
        columns = {"x": X, "y": Y, "z": Z, "mass": MASS} | columns
        present = {name: values for name, values in columns.items() if values is not None}
        np.savez(tmp_path / "t.npz", **present)
        return open_source(tmp_path / "t.npz", Hints(role=role, **hints)).load()

    return read


@pytest.mark.parametrize("role", ["halos", "other"])
@pytest.mark.parametrize(
    "columns",
    [
        *(
            {name: np.where(IS_SUB, ID - 1, -1)}
            for name in ("hostHaloID", "halo_upid", "halo_pid", "ParentID", "host_id")
        ),
        {"hostHalo": np.where(IS_SUB, ID - 1, 0)},
        {"parent": np.where(IS_SUB, ID - 1, 2**32 - 1).astype("u4")},
        {"halo_id": ID, "halo_hostid": np.where(IS_SUB, ID - 1, ID)},
        {"pid": ID, "upid": np.where(IS_SUB, ID - 1, -1)},
    ],
)
def test_parents_under_any_name(load, columns, role):
    np.testing.assert_array_equal(load(columns, role).positions[:, 0], X[~IS_SUB])


def test_flags_mark_hosts_among_halos_but_galaxies_keep_their_satellites(load):
    for flag in ({"is_central": ~IS_SUB}, {"is_subhalo": IS_SUB}):
        np.testing.assert_array_equal(load(flag).masses, MASS[~IS_SUB])
        assert load(flag, "other").count == COUNT
    galaxies = {"mass": None, "halo_mvir": MASS, "halo_upid": np.where(IS_SUB, 1, -1)}
    assert load(galaxies, "other").count == COUNT


@pytest.mark.parametrize("ids", [ID, ID - 1, ID - 2, with_one(ID, -999), ID / 7])
def test_other_ids_are_not_taken_for_parents(load, ids):
    halos = load({"pid": ids})
    assert len(halos.masses) == COUNT
    assert "column pid marks no hosts" in halos.notes[0]


def test_group_numbers_are_not_taken_for_parents(load):
    groups = {"HostHaloId": with_one(ID // 3, -1)}
    with pytest.raises(InputError, match="HostHaloId marks few rows or none as hosts"):
        load(groups)
    assert len(load(groups, columns={"parent": "none"}).masses) == COUNT


def test_names_and_words_beside_the_numbers(tmp_path):
    for name, host, sub in (("pid", 0, 4), ("is_central", True, False)):
        (path := tmp_path / "t.csv").write_text(
            f"id,x,y,z,mass,{name}\nA,1,2,3,1e13,{host}\nB,4,5,6,1e12,{sub}\n"
        )
        assert open_source(path, Hints(role="halos")).load().masses.tolist() == [1e13]


def test_a_zoom_may_have_one_host(load):
    assert load({"id": ID, "pid": with_one(7, -1)}).masses.tolist() == [MASS[6]]


@pytest.mark.parametrize(
    ("columns", "hints", "cause"),
    [
        ({"mass": -MASS}, {}, "no positive value"),
        ({"mass": None, "M": -MAGNITUDES}, {"mass_unit": "1e10 Msun/h"}, "magnitudes"),
        ({"mass": None, "m": MAGNITUDES}, {}, "largest mass of 1"),
        ({"mass": None, "m": MAGNITUDES}, {"role": "matter"}, "cannot weight"),
        ({"mass": np.log10(MASS)}, {"role": "tracer", "weights": "mass"}, "cannot weight"),
        ({"mass": MASS}, {"mass_unit": "1e10 Msun/h"}, r"largest mass of .*e\+23"),
        ({"mass": None, "logM": MASS}, {}, "largest mass of inf"),
        ({"mass": with_one(MASS, -999)}, {}, "-999 Msun/h in row 7"),
        ({"mass": None, "logM": with_one(np.log10(MASS), -99)}, {}, "placeholder.* row 7"),
        ({"y": with_one(Y, -999)}, {}, "y holds -999, a placeholder.* row 7"),
        ({"y": with_one(Y - 500, 9999)}, {}, "y holds 9999"),
        ({"y": with_one(Y, -99.9).astype("f4")}, {}, "y holds -99.9"),
        ({"x": with_one(X, -1), "y": with_one(Y, -1), "z": with_one(Z, -1)}, {}, "x holds -1"),
        ({"z": Z / 500}, {}, "redshifts and not a third coordinate"),
        ({"x": ID}, {}, "counts the rows"),
        (
            {name: with_one(8 * X - 4000, -999) for name in ("vx", "vy", "vz")},
            {"role": "matter", "velocities": True},
            "vx holds -999",
        ),
        (
            {"vx": X * 1e5, "vy": Y * 1e5, "vz": Z * 1e5},
            {"role": "matter", "velocities": True},
            "no peculiar velocity",
        ),
    ],
)
def test_impossible_values_are_refused(load, columns, hints, cause):
    with pytest.raises(InputError, match=cause):
        load(columns, **hints)


def test_a_redshift_beside_a_vector_is_not_its_third_component(load):
    columns = {"x": None, "y": None, "z": Z / 500, "pos": np.c_[X, Y, Z]}
    np.testing.assert_array_equal(load(columns).positions[:, 2], Z)


def test_values_that_only_look_odd_are_read(load):
    side = np.arange(-99.0, 100, 33)
    lattice = dict(zip("xyz", np.reshape(np.meshgrid(side, side, side), (3, -1)), strict=True))
    assert load(lattice | {"mass": None}, "matter").count == 7**3
    assert load({"z": Z / 500}, "tracer", columns={"z": "z"}).count == COUNT
    assert load({"x": with_one(X * 10, 9999)}).positions[6, 0] == 9999
    assert len(load({"mass": with_one(MASS, 0)}).masses) == COUNT - 1


def test_logarithms_of_masses_weight_as_masses_do(load):
    points = load({"mass": None, "log10M": np.log10(MASS)}, "tracer", weights="mass")
    np.testing.assert_allclose(points.weights, MASS)


@pytest.mark.parametrize("header", ["", "x y z R"])
def test_centres_may_have_a_radius(tmp_path, header):
    np.savetxt(path := tmp_path / "centres.txt", np.c_[X, Y, Z, MAGNITUDES], header=header)
    source = open_source(path, Hints(role="centres"))
    np.testing.assert_allclose(source.load().positions, np.c_[X, Y, Z])
    assert "Only x, y and z" in source.notes[0]
