"""Whole jobs: the only code that chains files, measurements and fits together."""
