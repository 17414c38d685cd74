import struct

import h5py
import numpy as np
import pytest

from engine.cosmology.parameters import CRITICAL_DENSITY, Cosmology
from engine.data import Particles
from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.snapshots.gadget_hdf5 import write_snapshot
from engine.formats.source import Hints
from tests.support.gadget_files import header, write_binary, write_hdf5

BOX, REDSHIFT = 80.0, 3.0
TOTAL_MASS = 0.3 * CRITICAL_DENSITY * BOX**3 / 1e10


@pytest.fixture
def truth(rng):
    """Gas of varying mass, then dark matter of one mass: Mpc/h, km/s and 1e10 Msun/h."""
    counts = {0: 300, 1: 500}
    positions = {kind: rng.uniform(0, BOX, (n, 3)) for kind, n in counts.items()}
    velocities = {kind: rng.normal(0, 300, (n, 3)) for kind, n in counts.items()}
    masses = {0: rng.uniform(0, 0.3, 300) * TOTAL_MASS / 300, 1: 0.85 * TOTAL_MASS / 500}
    return positions, velocities, masses


def write(writer, path, truth, unit=1e-3, rows=slice(None), **options):
    positions, velocities, masses = truth
    raw = {kind: values[rows] / unit for kind, values in positions.items()}
    speeds = {kind: values[rows] * np.sqrt(1 + REDSHIFT) for kind, values in velocities.items()}
    masses = {0: masses[0][rows], 1: masses[1]}
    return writer(
        path, raw, speeds, **{"box": BOX / unit, "masses": masses, "redshift": REDSHIFT} | options
    )


def contents(path, **hints):
    """Rows of position, velocity and mass, sorted by x."""
    chunks = open_source(path, Hints(**hints)).load().chunks(True)
    rows = np.vstack(
        [np.c_[c.positions, c.velocities, np.broadcast_to(c.weights, c.count)] for c in chunks]
    )
    return rows[np.argsort(rows[:, 0])]


def expected(truth, kinds=(0, 1)):
    x, v, m = truth
    rows = np.vstack([np.c_[x[k], v[k], np.broadcast_to(m[k], len(x[k]))] for k in kinds])
    return pytest.approx(rows[np.argsort(rows[:, 0])], rel=1e-6)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("real", "unit"), [("f4", 1e-3), ("f8", 1.0)])
def test_binary_snapshots_in_every_flavour(tmp_path, truth, version, order, real, unit):
    path = write(
        write_binary, tmp_path / "snap", truth, unit, version=version, order=order, real=real
    )
    source = open_source(path, Hints())
    assert (source.box, source.redshift, source.species) == (BOX, REDSHIFT, (300, 500))
    assert contents(path) == expected(truth)
    assert contents(path, types=[1]) == expected(truth, [1])


@pytest.mark.parametrize("stated", [{}, {"UnitLength_in_cm": 3.085678e21}])
def test_hdf5_snapshots(tmp_path, truth, stated):
    write(write_hdf5, tmp_path / "snap.hdf5", truth, **stated)
    assert contents(tmp_path / "snap") == expected(truth)


def test_our_snapshots_follow_gadgets_conventions(tmp_path, truth):
    particles = Particles(truth[0][1], truth[1][1])
    write_snapshot(path := tmp_path / "s.hdf5", particles, BOX, REDSHIFT, Cosmology(omega_m=0.3))
    with h5py.File(path) as file:
        np.testing.assert_allclose(file["PartType1/Velocities"], 2 * particles.velocities)
        assert file["Header"].attrs["MassTable"][1] * 500 == pytest.approx(TOTAL_MASS)
    assert contents(path) == expected((*truth[:2], {1: TOTAL_MASS / 500}), [1])


@pytest.mark.parametrize(
    ("writer", "suffix", "options"),
    [
        (write_binary, "", {"files": 12, "totals": [300, 500, 0, 0, 0, 0]}),
        (write_hdf5, ".hdf5", {"NumFilesPerSnapshot": 12, "NumPart_Total": [300, 500, 0, 0, 0, 0]}),
    ],
)
def test_twelve_parts_equal_one_file_and_a_missing_one_is_named(
    tmp_path, truth, writer, suffix, options
):
    for part in range(12):
        rows = slice(part, None, 11) if part < 11 else slice(0)
        write(writer, tmp_path / f"snap.{part}{suffix}", truth, rows=rows, **options)
    (tmp_path / f"snap.3{suffix}.tmp").write_text("stray")
    for name in ("snap", f"snap.7{suffix}", ""):
        assert contents(tmp_path / name) == expected(truth)
    for part in (10, 0):
        (tmp_path / f"snap.{part}{suffix}").unlink()
        with pytest.raises(InputError, match=rf"snap\.{part}{suffix} is missing"):
            open_source(tmp_path / "snap", Hints())


def test_a_part_that_passes_for_a_whole_snapshot_is_refused(tmp_path, truth):
    path = write(write_binary, tmp_path / "snap", truth, totals=[600, 1000, 0, 0, 0, 0], files=0)
    with pytest.raises(InputError, match="promises 600"):
        open_source(path, Hints())


def test_the_study_supplies_what_a_header_lacks(tmp_path, truth):
    path = write(write_binary, tmp_path / "ics", truth, box=0, omega_m=0, files=0)
    with pytest.raises(InputError, match="no box size"):
        open_source(path, Hints())
    assert contents(path, box=BOX) == expected(truth)
    with pytest.raises(InputError, match="length_unit"):
        open_source(path, Hints(box=5 * BOX))


def test_a_length_unit_that_nothing_fixes_is_refused(tmp_path, truth):
    path = write(write_binary, tmp_path / "snap", truth, masses={0: 1.0, 1: 1.0})
    with pytest.raises(InputError, match="length unit is not recorded"):
        open_source(path, Hints())
    assert open_source(path, Hints(length_unit="kpc/h")).box == BOX
    assert open_source(path, Hints(length_unit="kpc")).box == pytest.approx(0.7 * BOX)
    with pytest.raises(InputError, match="box is 80 Mpc/h, not 100"):
        open_source(path, Hints(length_unit="kpc/h", box=100))


@pytest.mark.parametrize(("writer", "name"), [(write_binary, "snap"), (write_hdf5, "snap.hdf5")])
@pytest.mark.parametrize("fraction", [0.004, 0.3, 0.6, 0.999])
def test_a_truncated_file_is_refused_on_opening(tmp_path, truth, writer, name, fraction):
    path = write(writer, tmp_path / name, truth)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        open_source(path, Hints())


def test_records_past_four_gibibytes_are_found(tmp_path):
    count = 400_000_000
    counts, marker = [0, count, 0, 0, 0, 0], struct.pack("<I", 12 * count % 2**32)
    with (path := tmp_path / "huge").open("wb") as file:  # sparse, so it takes no space
        file.write(
            struct.pack("<I256sI", 256, header(counts, [0, 1, 0, 0, 0, 0], 9, 0, counts, 1, 0), 256)
        )
        file.write(marker)
        file.seek(12 * count, 1)
        file.write(marker)
    assert open_source(path, Hints(length_unit="Mpc/h")).species == (count,)


def test_more_than_2_to_the_32_particles_are_counted(tmp_path):
    each, files = 1_500_000_000, 3
    totals = [0, each * files % 2**32, 0, 0, 0, 0]
    for part in range(files):
        with h5py.File(tmp_path / f"snap.{part}.hdf5", "w") as file:  # never written, so tiny
            file.create_dataset("PartType1/Coordinates", (each, 3), "f4", chunks=(1024, 3))
            file.create_group("Header").attrs.update(
                NumPart_ThisFile=[0, each, 0, 0, 0, 0],
                NumPart_Total=np.array(totals, "u4"),
                NumPart_Total_HighWord=[0, 1, 0, 0, 0, 0],
                NumFilesPerSnapshot=files,
                BoxSize=3000.0,
                Time=1.0,
            )
    assert open_source(tmp_path / "snap", Hints(box=3000)).species == (4_500_000_000,)
