"""Counts in cells, from a catalogue to a table of biasing functions."""
