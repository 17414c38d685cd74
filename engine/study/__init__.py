"""The study file, and the store of its results."""
