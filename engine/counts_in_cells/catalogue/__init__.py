"""Which rows of a catalogue on the sky are galaxies, and which belong to each sample."""
