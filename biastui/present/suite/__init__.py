"""A suite's tables and figures."""
