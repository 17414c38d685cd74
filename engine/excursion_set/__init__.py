"""Nonlinear, stochastic halo abundance in cells of known density (Ahn et al. 2015)."""
