"""Halos in cubic cells: predicting, measuring and drawing them. `excursion_set` has the physics.

Each of `predict`, `measure` and `populate` chains one command, for the model in `recipe`. `study`
reads the files that `measure` needs.
"""
