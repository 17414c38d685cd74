import numpy as np
import pytest

import biastui


@pytest.mark.parametrize(
    ("edge", "mu", "stated"), [("1e4K", 0.6, None), ("600 k", 1.22, None), ("1e4K", 1.22, 1.22)]
)
def test_a_virial_temperature_is_barkana_and_loebs_mass(planck, edge, mu, stated):
    for z in (0, 6, 20):
        options = {"mass_edges": [edge, np.inf], "mu": stated, "power": planck}
        (row,) = biastui.predict_halos(cell_size=2, redshift=z, deltas=0, **options).bins
        matter = 1 / (1 + 0.6911 / 0.3089 / (1 + z) ** 3)
        critical = 18 * np.pi**2 + 82 * (matter - 1) - 39 * (matter - 1) ** 2
        shape = (0.3089 / matter * critical / (18 * np.pi**2)) ** (1 / 3)
        kelvin = 1.98e4 * mu / 0.6 * (row["mass_low"] / 1e8) ** (2 / 3) * shape * (1 + z) / 10
        assert kelvin == pytest.approx(float(edge[:-1]), rel=0.01)


def test_a_bin_that_starts_at_a_temperature_moves_and_may_empty(planck):
    options = {"mass_edges": ["1e4K", 1e8, np.inf], "redshifts": [15, 9, 3], "cell_size": 2}
    catalogues, report = biastui.populate_halos(
        np.zeros((6,) * 3), holds="delta", output="halos", power=planck, **options
    )
    lows = [row.masses[0] for row in report.bins[::2]]
    assert lows[1] / lows[0] == pytest.approx(1.6**1.5, rel=0.01)
    assert [each.masses.min() for each in catalogues] == pytest.approx(lows, rel=0.01)
    assert [(row.name, row.mean > 0) for row in report.bins[-2:]] == [
        ("M 1e4K to 1e8", False),
        ("M > 1e8", True),
    ]
    assert any("M 1e4K to 1e8 is empty at z = 3" in note for note in report.warnings)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mass_edges": ["4K", np.inf]}, "between 100 and 1e9 K"),
        ({"mass_edges": ["1e4 eV", np.inf]}, "or a virial temperature"),
        ({"mass_edges": ["1e4K", "1e3K"]}, "must rise"),
        ({"mass_edges": [1e9, 1e8]}, "must rise"),
        ({"mu": 1.22}, "serves edges such as 1e4K"),
        ({"mass_edges": [1e5, 1e8], "output": "halos", "cell_size": 300}, "a catalogue at most"),
    ],
)
def test_bad_edges_and_endless_catalogues_are_refused(planck, options, cause):
    usual = {"holds": "delta", "cell_size": 1.5, "redshifts": 8, "power": planck}
    with pytest.raises(biastui.InputError, match=cause):
        biastui.populate_halos(np.zeros((4,) * 3), **usual | options)
