"""Results as Rich tables and terminal plots."""
