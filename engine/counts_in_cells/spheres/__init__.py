"""Placing spheres in a box or a survey, and counting the points in them."""
