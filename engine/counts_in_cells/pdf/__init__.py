"""The distributions of counts, of the galaxies' density and of the matter's."""
