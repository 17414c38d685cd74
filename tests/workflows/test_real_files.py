"""Public simulation files, against values measured on them independently."""

import numpy as np
import pytest

from engine.formats.detect import open_source
from engine.formats.source import Hints

LGADGET = {
    "all_masses": (1.28, 0.03),
    "mass_bin_0": (1.12, 0.03),
    "mass_bin_1": (1.23, 0.05),
    "mass_bin_2": (1.51, 0.06),
    "mass_bin_3": (1.62, 0.08),
    "mass_bin_4": (2.16, 0.12),
    "mass_bin_5": (2.88, 0.21),
    "mass_bin_6": (3.51, 0.37),
}


def lgadget_study(data, path, centred):
    folder = data / "matched/lgadget-500"
    counts = f'path = "{folder}/lgadget_500mpc_1024part_npe.hdf5", holds = "counts", window = "ngp"'
    path.write_text(
        "box = 500.0\nredshift = 0.0\ncutoffs = [0.06, 0.1]\n[suite]\n"
        f'matter = {{ path = "{folder}/lgadget_500_box.hdf5", dataset = "overdensity_field", '
        'holds = "delta", window = "cic", centred = true }\n[suite.tracers]\n'
        + "".join(
            f'{name} = {{ {counts}, dataset = "halo_count_truth/{name}", centred = {centred} }}\n'
            for name in LGADGET
        )
    )
    return path


def test_lgadget_halos(command, data, tmp_path):
    result = command.json("run", lgadget_study(data, tmp_path / "study.toml", "true"))
    fits = [fit for fit in result["fits"] if (fit["cutoff"], fit["scheme"]) == (0.1, "RNL")]
    for fit, (name, (value, error)) in zip(fits, LGADGET.items(), strict=True):
        assert fit["tracer"] == name
        assert fit["parameters"]["b1R"]["value"] == pytest.approx(value, abs=error)
        assert fit["parameters"]["b1R"]["error"] == pytest.approx(error, rel=0.3)


def test_a_mesh_not_declared_centred_is_caught(command, data, tmp_path):
    assert "`centred`" in command.refusal(
        "run", lgadget_study(data, tmp_path / "study.toml", "false")
    )


@pytest.mark.parametrize(("snapshot", "growth"), [("000", 1.782), ("004", 6.74)])
def test_growth_from_gadget2_initial_conditions(command, data, tmp_path, snapshot, growth):
    (study := tmp_path / "study.toml").write_text(
        "cutoffs = [0.5]\n[suite]\n"
        f'matter = "{data}/snapshots/gadget4-lcdm-gas/snapshot_{snapshot}.hdf5"\n'
        f'initial = "{data}/snapshots/gadget2-lcdm-gas-ics/lcdm_gas_littleendian.dat"\n'
    )
    result = command.json("run", study)
    assert result["growth"]["value"] == pytest.approx(growth, rel=0.005)
    assert (result["fits"], len(result["alpha"])) == ([], 1)


def test_a_format_2_snapshot_in_two_files_with_junk_totals(data):
    source = open_source(data / "snapshots/genpk-multifile/test_g2_snap", Hints())
    assert (source.box, source.species) == (3, (4039, 4096, 57))
    mass = sum(np.broadcast_to(c.weights, c.count).sum() for c in source.load().chunks(False))
    assert mass == pytest.approx(16.70047 + 16.94691 + 4096 * 0.04061608, rel=1e-5)


def test_a_snapshot_that_is_not_cosmological_is_refused(command, data):
    path = data / "snapshots/gadget2-gassphere/gassphere_littleendian.dat"
    assert "no box size" in command.refusal("power", path, "--mesh", 16)


@pytest.mark.parametrize(
    ("name", "box", "first"),
    [
        ("tangos-rockstar/out_14.list", 50, [9.93615, 4.40202, 33.90779, 1.8774e13]),
        (
            "halotools-hlist/dummy_halocat_0.07812.list",
            250,
            [34.06759, 42.10438, 19.55492, 4.649e8],
        ),
        (
            "tangos-ahf/tiny.000640.z2.964.AHF_halos",
            None,
            [18.494386, 24.53041, 15.21932, 2.34068e11],
        ),
    ],
)
def test_halo_finders_tables(data, name, box, first):
    source = open_source(data / "halos" / name, Hints(role="halos"))
    halos = source.load()
    assert source.box == box
    np.testing.assert_allclose([*halos.positions[0], halos.masses[0]], first, rtol=1e-6)
