"""Fits of bias coefficients to spectra that all have errors: likelihoods, posteriors and WAIC."""
