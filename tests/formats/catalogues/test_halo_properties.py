"""Further columns of a halo catalogue, asked for by name, stay with their halos."""

import h5py
import numpy as np
import pytest
from astropy.table import Table

import biastui
from biastui import Halos, InputError
from engine.formats.tables.text import Layout
from engine.guards.masses import checked_halos

COLUMNS = {  # the second row is a subhalo, and the third has no mass
    "x": [10.0, 11, 40, 70],
    "y": [20.0, 20, 50, 80],
    "z": [30.0, 30, 60, 90],
    "mass": [1e13, 1e12, 0, 2e13],
    "pid": [-1, 1, -1, -1],
    "Spin": [0.01, 0.02, 0.03, 0.04],
    "conc": [5.0, 6, 7, 8],
}


def text_table(folder, header, rows="1 2 3 1e13 4 5 6"):
    (path := folder / "halos.txt").write_text(f"# {header}\n{rows}\n")
    return path


def properties_of(path, names, **keys):
    halos = biastui.read(path, role="halos", properties=names, **keys)
    return {name: values.tolist() for name, values in halos.properties.items()}


@pytest.mark.parametrize("ending", ["csv", "ecsv", "fits", "hdf5", "h5", "npz"])
def test_they_follow_the_hosts_in_any_container(tmp_path, ending):
    path = tmp_path / f"halos.{ending}"
    if ending == "h5":
        with h5py.File(path, "w") as file:
            file.update(COLUMNS)
    elif ending == "npz":
        np.savez(path, **COLUMNS)
    else:
        Table(COLUMNS).write(path, **({"path": "halos"} if ending == "hdf5" else {}))
    found = properties_of(path, ["conc", "spin", "x"])
    assert found == {"conc": [5, 8], "spin": [0.01, 0.04], "x": [10, 70]}
    with pytest.raises(InputError, match=r"no column 'age'; its columns are .*Spin"):
        properties_of(path, ["age"])


def test_a_name_is_never_taken_for_a_like_one(tmp_path):
    path = text_table(tmp_path, "x(0) y(1) z(2) mvir(3) b_to_a(500c)(4) b_to_a(5) Rs[kpc/h]")
    found = properties_of(path, ["b_to_a", "b_to_a(500c)", "rs"])
    assert found == {"b_to_a": [5], "b_to_a(500c)": [4], "rs": [6]}
    for name in ("b_to_a(200c)", "Rs[Mpc/h]", ""):
        with pytest.raises(InputError, match="has no column"):
            properties_of(path, [name])
    path = text_table(tmp_path, "x y z mass A[x] A[y] a2")
    assert properties_of(path, ["A[y]"]) == {"A[y]": [5]}
    with pytest.raises(InputError, match=r"several columns named 'A' \(A\[x\], A\[y\]\)"):
        properties_of(path, ["A"])


def test_the_users_names_replace_the_first_headings(tmp_path):
    path, columns = text_table(tmp_path, "p q r s t u v"), ["x", "y", "z", "mass", "age"]
    assert properties_of(path, ["age", "v"], columns=columns) == {"age": [4], "v": [6]}


def test_a_column_is_read_only_if_it_is_asked_for(tmp_path, monkeypatch):
    path = text_table(tmp_path, "x y z mass spin", "1 2 3 1e13 0.1\n4 5 6 1e13 nan")
    with pytest.raises(InputError, match="line 3 has 'nan' in column 5"):
        properties_of(path, ["spin"])
    asked, read = [], Layout.read
    monkeypatch.setattr(
        Layout, "read", lambda self, places, gaps: asked.append(places) or read(self, places, gaps)
    )
    assert properties_of(path, []) == {}
    assert asked == [[0, 1, 2, 3]]


def test_a_request_that_cannot_be_met_is_not_ignored(tmp_path):
    path = text_table(tmp_path, "x y z mass t u v")
    with pytest.raises(InputError, match='with the role "halos"'):
        biastui.read(path, "tracer", properties=["t"])
    with pytest.raises(InputError, match="must be a list of names"):
        properties_of(path, "tu")


def test_selecting_rows_keeps_them(rng):
    positions, masses = rng.uniform(0, 100, (4, 3)), np.array(COLUMNS["mass"])
    halos = Halos(positions, masses, ("a note",), properties={"conc": np.array(COLUMNS["conc"])})
    assert halos[np.array([3, 0])].properties["conc"].tolist() == [8, 5]
    massive = checked_halos(halos, 100)
    assert (massive.properties["conc"].tolist(), massive.notes) == ([5, 6, 8], ("a note",))
    for wrong in ({"conc": np.ones(3)}, {"conc": np.ones((4, 3))}, {"conc": None}, [masses]):
        with pytest.raises(InputError, match="halo propert"):
            Halos(positions, masses, properties=wrong)
