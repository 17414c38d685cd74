"""Renormalised bias from a suite of realisations (Werner & Porciani 2020)."""
