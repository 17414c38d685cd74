"""The biasing function of a survey from counts in spheres (Di Porto et al. 2016)."""
