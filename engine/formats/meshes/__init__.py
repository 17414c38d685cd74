"""Fields on cubic meshes."""
