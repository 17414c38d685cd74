import pytest

import biastui
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.fit import Interpolator, fit_mean
from engine.excursion_set.mass_bins import MassBin

COSMOLOGY = biastui.Cosmology(omega_m=0.27, h=0.7)


def test_counts_that_cannot_fix_the_steepness_do_not_drive_it_to_a_limit(planck, rng):
    """In large cells, halos of about 1 sigma follow the density whatever the steepness."""
    delta, abundance = 0.03 * rng.standard_normal(125), Abundance(planck, COSMOLOGY, 0, 100)
    for slope in (0.8, 1.2):
        counts = rng.poisson(3000 * (1 + delta) ** slope)
        fitted = fit_mean(abundance, MassBin("", 3e12, 4e12), Interpolator(delta), counts)
        assert (fitted.at_limits, fitted.tilt) == ([], pytest.approx(slope - 1, abs=0.15))
