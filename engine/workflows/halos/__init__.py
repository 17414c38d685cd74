"""Halos in cubic cells: predicting, measuring and drawing them."""
