"""Fields in a periodic box: from particles and meshes to band-limited modes and bias operators."""
