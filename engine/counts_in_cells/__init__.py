"""The biasing function of galaxies from counts in spheres (Di Porto et al. 2016, "the paper").

The packages are the steps, in order:

    catalogue   which rows are galaxies, and which belong to each sample
    footprint   where on the sky the survey looked, and how completely
    selection   how the expected density runs with distance
    spheres     placing spheres, and counting in them; the outcome is a `sample.Sample`
    pdf         the PDFs of the counts, of the galaxies' density and of the matter's
    biasing     delta_g(delta), its moments and their errors
    mocks       surveys with a known biasing function

Lengths are comoving, in Mpc/h. A direction is a unit vector in equatorial coordinates. The density
is r = 1 + delta, averaged in a sphere. A sphere's exposure is its expected count over that of a
whole, complete sphere. In shapes, N counts points, C centres and P pixels.
"""
