import gzip

import h5py
import numpy as np
import pytest
from astropy.table import Table

import biastui
from engine.data import Halos
from engine.errors import InputError
from engine.formats.catalogues.catalogue import write_halos
from engine.formats.detect import open_source
from engine.formats.source import Hints

EXPECTED = [[1.5, 2.5, 3.5, 1e13], [4.5, 5.5, 6.5, 2e13]]


def halos_in(path, **hints):
    halos = open_source(path, Hints(role="halos", **hints)).load()
    return np.c_[halos.positions, halos.masses]


@pytest.fixture
def table(tmp_path):
    def write(text):
        (path := tmp_path / "halos.txt").write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "# x y z mass\n1.5 2.5 3.5 1e13\n4.5 5.5 6.5 2e13\n",
        "\ufeffX,Y,Z,Mass\r\n1.5,2.5,3.5,1E+13\r\n,,,\r\n4.5, 5.5, 6.5, 2E+13",
        "Halos of run 7, 2 May\n\nmass;x;y;z\n1e13;1,5;2,5;3,5\n\n2e13;4,5;5,5;6,5\n",
        '"name"\t"x"\t"y"\t"z"\t"mass"\n"a b"\t1.5\t2.5\t3.5\t1e13\n""\t4.5\t5.5\t6.5\t2e13\n',
        ",x,y,z,mass,note\n0,1.5,2.5,3.5,1e13,\n1,4.5,5.5,6.5,2e13,merger\n",
        "x,y,z,mass,\n1.5,2.5,3.5,1e13,\n4.5,5.5,6.5,2e13,\n",
        "# columns: x y z m\n1.5 2.5 3.5 1e13  # the first\n# between\n4.5 5.5 6.5 2e13\n",
        "pos_x [kpc/h] pos_y [kpc/h] pos_z [kpc/h] M (1e10 Msun/h)\n1500 2500 3500 1e3\n4500 5500 "
        "6500 2e3\n",
        "x [h^-1 cMpc],y,z,mass (Msol/h)\n1.5,2.5,3.5,1e13\n4.5,5.5,6.5,2e13\n",
        "x,y,z,mass\nkpc/h,kpc/h,kpc/h,Msun/h\n1500,2500,3500,1e13\n4500,5500,6500,2e13\n",
        "| x | y | z | mass |\n|---|---|---|---|\n| 1.5 | 2.5 | 3.5 | 1e13 |\n| 4.5 | 5.5 | 6.5 | "
        "2e13 |\n",
        "x y z mass\n1.5D0 2.5d+00 0.35D1 1.0D+13\n4.5 5.5 6.5 2D13\n",
        "id,x,y,z,mass\n1,1.5,2.5,3.5,1e13\n2,4.5,5.5,6.5,2e13\nTotal,6,8,10,3e13\n",
        "#ID Mvir X Y Z PID\n1 1e13 1.5 2.5 3.5 -1\n2 5e11 1.6 2.5 3.5 1\n3 2e13 4.5 5.5 6.5 -1\n",
        "#ID(1) hostHalo(2) Mvir(3) Xc(4) Yc(5) Zc(6)\n"
        "9 0 1e13 1500 2500 3500\n8 9 5e11 1600 2500 3500\n7 0 2e13 4500 5500 6500\n",
    ],
)
def test_tables_as_people_and_codes_save_them(table, text):
    np.testing.assert_allclose(halos_in(table(text)), EXPECTED)


def test_columns_can_be_named_in_order_or_mapped(table):
    bare = table("7 1e13 1.5 2.5 3.5\n8 2e13 4.5 5.5 6.5\n")
    for columns in (["id", "mass", "x", "y", "z"], {"mass": 1, "x": 2, "y": 3, "z": 4}):
        np.testing.assert_allclose(halos_in(bare, columns=columns), EXPECTED)
    named = table("x y z Mvir M200b\n1.5 2.5 3.5 9e12 1e13\n4.5 5.5 6.5 1e13 2e13\n")
    np.testing.assert_allclose(halos_in(named, columns={"mass": "m200B"}), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("# x y z mass\n", "no rows"),
        ("1 2 3 1e13\n", "4 unnamed"),
        ("x y z vmax\n1 2 3 200\n", "no column for mass"),
        ("x y z mass\n1 2 3 1e13\n1 nan 3 1e13\n", "line 3 has 'nan' in column 2"),
        ("x,y,z,mass\n1,,3,1e13\n1,2,3,1e13\n", "line 2 has '' in column 2"),
        ("x,y,z,mass\nn/a,n/a,n/a,1e13\n1,2,3,1e13\n", "line 2 has 'n/a' in column 1"),
        ("x y z mass vmax\n1 2 3 1e13 200\n1 3 1e13 200\n", "line 3 has 4 columns"),
        ("x,y,z,mass\n1.5,2.5,3.5,1e13\n1,5,2.5,3.5,1e13\n", "line 3 has 5 columns"),
        ("x,y,z,mass\n1,5,2,5,3,5,1e13\n", "names 4 columns but the first row has 7"),
        ("x,y,z,mass\n1,2,3,1e13\n1,#N/A,3,1e13\n", "line 3 has #N/A"),
        ("x y z mass\n1 2 3 13.2\n", "logarithms"),
        ("x y z mass\n1 2 3 54000\n", "mass_unit"),
        ("x y z x mass\n1 2 3 4 1e13\n", "several columns"),
        ("x y z(spec) z(phot) mass\n1 2 3 4 1e13\n", "several columns"),
        ("x y z mass[Msun]\n1 2 3 1e13\n", "needs h"),
        ("x y z mass\n" + "1 2 3 1.25e+13\n" * 80 + "1 2 3 1.25e+1", "truncated"),
        ("\0\1\2", "not a snapshot, a catalogue"),
    ],
)
def test_ambiguous_or_broken_tables_are_refused(table, text, cause):
    with pytest.raises(InputError, match=f"halos.txt: .*{cause}"):
        halos_in(table(text))


def test_which_rows_count_depends_on_what_the_table_is_for(table):
    path = table("x y z mvir upid weight\n1 2 3 1e13 -1 2\n1 2 4 1e13 7 3\n5 6 7 1e12 -1 4\n")
    halos, points, galaxies = (
        open_source(path, Hints(role=r)).load() for r in ("halos", "other", "tracer")
    )
    assert halos.masses.tolist() == [1e13, 1e12]
    assert (points.weights.tolist(), galaxies.weights.tolist()) == ([2, 4], [2, 3, 4])
    assert "Subhalos were dropped: 1 of 3 rows." in set(halos.notes) & set(points.notes)
    assert "weight is not used" in halos.notes[0]
    assert "upid is not used" in galaxies.notes[0]


def test_particle_ids_are_not_taken_for_parents(table):
    path = table("pid x y z mass\n" + "".join(f"{i} 1 2 3 1e13\n" for i in range(20)))
    assert len(halos_in(path)) == open_source(path, Hints()).load().count == 20


def test_our_halo_tables_state_their_box_time_and_length(tmp_path):
    rows = np.array(EXPECTED)
    write_halos(path := tmp_path / "halos.txt", Halos(rows[:, :3], rows[:, 3]), 250.0, 1.5)
    source = open_source(path, Hints(role="halos"))
    assert (source.box, source.redshift, source.load().notes) == (250, 1.5, ())
    np.testing.assert_allclose(halos_in(path), EXPECTED)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="promises 2"):
        halos_in(path)


def test_arrays_of_points_and_meshes(tmp_path, rng):
    np.save(path := tmp_path / "halos.npy", np.array(EXPECTED, ">f8"))
    np.testing.assert_allclose(halos_in(path, columns=["x", "y", "z", "mass"]), EXPECTED)
    np.save(path, mesh := rng.random((6, 6, 6)))
    with pytest.raises(InputError, match="must state the `window`"):
        open_source(path, Hints())
    np.testing.assert_array_equal(open_source(path, Hints(window="cic")).load().values, mesh)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="truncated"):
        open_source(path, Hints(window="cic"))


def test_a_mesh_in_hdf5_is_chosen_by_name(tmp_path):
    with h5py.File(path := tmp_path / "meshes.h5", "w") as file:
        file["a"], file["group/b"] = np.zeros((4, 4, 4)), np.ones((4, 4, 4))
        file.attrs["BoxSize"] = 500_000
    for hints, cause in [({}, "one of a, group/b"), ({"dataset": "a", "box": 300}, "BoxSize")]:
        with pytest.raises(InputError, match=cause):
            open_source(path, Hints(window="ngp", **hints))
    source = open_source(path, Hints(window="ngp", dataset="group/b", length_unit="kpc/h"))
    assert (source.box, source.load().values.sum()) == (500, 64)
    assert open_source(path, Hints(window="ngp", dataset="a")).box is None


@pytest.mark.parametrize("kind", ["f4", ">f8"])
@pytest.mark.parametrize("fortran", [False, True])
def test_raw_meshes(tmp_path, rng, kind, fortran):
    mesh = rng.random((5, 5, 5)).astype(kind)
    marker = np.array(mesh.nbytes, kind.replace("f8", "u4").replace("f4", "u4")).tobytes() * fortran
    (path := tmp_path / "mesh.bin").write_bytes(
        marker + mesh.tobytes("F" if fortran else "C") + marker
    )
    keys = {"window": "cic", "skip": len(marker), "order": "fortran" if fortran else "c"}
    np.testing.assert_array_equal(biastui.read(path, raw=kind, **keys).values, mesh)
    with pytest.raises(InputError, match="not a cube of i2"):
        biastui.read(path, raw="i2", **keys)


def test_tables_of_named_arrays(tmp_path):
    rows = np.array(EXPECTED)
    arrays = {"Position": rows[:, :3], "Mass": rows[:, 3], "id": np.arange(2)}
    records = np.zeros(2, [("pos", ">f4", 3), ("mass", ">f8", 1), ("name", "S4")])
    records["pos"], records["mass"] = rows[:, :3], rows[:, 3:]
    np.save(tmp_path / "records.npy", records)
    np.savez(tmp_path / "arrays.npz", **arrays, box=5.0)
    with h5py.File(tmp_path / "arrays.h5", "w") as file:
        file.update({f"halos/{name}": values for name, values in arrays.items()})
    with h5py.File(tmp_path / "records.h5", "w") as file:
        file["data"] = records
    table = Table(rows * [1e3, 1e3, 1e3, 1] / 0.7, names=["x", "y", "z", "mass"])
    for name, unit in zip(table.colnames, ["kpc"] * 3 + ["solMass"], strict=True):
        table[name].unit = unit
    for name, form in [("t.ecsv", "ascii.ecsv"), ("t.vot", "votable"), ("t.fits", "fits")]:
        table.write(tmp_path / name, format=form)
    with gzip.open(tmp_path / "t.txt.gz", "wt") as file:
        np.savetxt(file, rows, header="x y z mass")
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(halos_in(path, h=0.7), EXPECTED, err_msg=path.name)


def test_one_of_several_hdf5_tables_must_be_chosen(tmp_path):
    rows = np.array(EXPECTED)
    with h5py.File(path := tmp_path / "t.hdf5", "w") as file:
        file["hosts/centre"], file["hosts/M"] = rows[:, :3], rows[:, 3]
        file["subs/centre"], file["subs/M"] = rows[:1, :3], rows[:1, 3]
    with pytest.raises(InputError, match="one of hosts, subs"):
        halos_in(path)
    np.testing.assert_allclose(
        halos_in(path, dataset="hosts", columns={"position": "centre"}), rows
    )


def test_the_mass_can_be_chosen_by_its_definition(table):
    path = table("x y z Mvir M200b M500c\n1.5 2.5 3.5 9e12 1e13 0\n4.5 5.5 6.5 1e13 2e13 8e12\n")
    np.testing.assert_allclose(halos_in(path, mass="200m"), EXPECTED)
    source = open_source(path, Hints(role="halos", mass="500C"))
    assert source.mass_definition == "M500c (text table)"
    assert source.load().masses.tolist() == [8e12]
    with pytest.raises(InputError, match="choose among Mvir, M200b, M500c"):
        halos_in(path, mass="fof")


def test_an_hlist_is_of_one_time(table):
    head = "#scale(0) id(1) desc_scale(2) pid(3) mvir(4) x(5) y(6) z(7)\n0.5 1 0.6 -1 1e13 1 2 3\n"
    assert open_source(table(head), Hints(role="halos")).redshift == 1
    with pytest.raises(InputError, match="several outputs"):
        halos_in(table(head + "0.4 2 0.5 -1 1e13 1 2 3\n"))


@pytest.mark.parametrize("name", ["halos_4.{}.ascii", "run.{:04d}.z1.000.AHF_halos"])
def test_a_catalogue_written_by_several_processes_is_read_whole(tmp_path, name):
    bodies = ["1.5 2.5 3.5 1e13\n", "", "4.5 5.5 6.5 2e13\n"]
    for index, body in enumerate(bodies):
        (tmp_path / name.format(index)).write_text("#x y z mvir\n" + body)
    np.testing.assert_allclose(halos_in(tmp_path / name.format(2)), EXPECTED)
    (tmp_path / name.format(1)).unlink()
    with pytest.raises(InputError, match=f"{name.format(1)} is missing"):
        halos_in(tmp_path / name.format(0))


def test_rockstars_parts_must_tile_the_box_at_one_time(tmp_path):
    def write(index, low, high, a=1.0):
        header = (
            f"#x y z mvir\n#a = {a}\n#Bounds: ({low}, 0, 0) - ({high}, 8, 8)\n#Box size: 8 Mpc/h\n"
        )
        (tmp_path / f"halos_0.{index}.ascii").write_text(f"{header}{low} 1 1 1e13\n")

    write(0, 0, 7.9)
    with pytest.raises(InputError, match=r"cover 98\.8% of the box; one is missing"):
        halos_in(tmp_path / "halos_0")
    write(1, 7.9, 8)
    assert len(halos_in(tmp_path)) == 2
    for a, cause in ((1.0, "left from an earlier run"), (0.5, "not of one output")):
        write(2, 4, 8, a)
        with pytest.raises(InputError, match=cause):
            halos_in(tmp_path)


def test_rockstars_default_mass_is_the_one_it_was_run_for(table):
    path = table("#ID DescID M200c Vrms X Y Z M200b M200c\n1 1 1e13 9 1.5 2.5 3.5 3e13 1e13\n")
    assert [halos_in(path, mass=mass)[0, 3] for mass in (None, "200c", "200b")] == [
        1e13,
        1e13,
        3e13,
    ]


def test_a_table_of_matter_is_weighted_by_its_masses(table):
    assert biastui.read(table("x y z mass\n1 2 3 5\n4 5 6 0.5\n"), "matter").weights.tolist() == [
        5,
        0.5,
    ]
