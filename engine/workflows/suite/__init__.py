"""The main job: simulating, measuring and fitting a suite of boxes."""
