"""Nonlinear, stochastic halo abundance in cells of known density (Ahn et al. 2015).

the mean       tophat, conditional, mass_bins, abundance, model, prediction
the scatter    scatter
measuring      cubes, sub_cells, statistics, fit
populating     draw_counts, draw_masses, filling, box_means
"""
