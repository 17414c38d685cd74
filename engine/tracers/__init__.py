"""Samples of halos and other tracers, in real or redshift space."""
