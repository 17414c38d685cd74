"""Other people's files to data in our units, and writers for the simulator's files."""
