"""A survey's tables and figures."""
