"""The schemes, each a way from a suite to a tracer's coefficients. See `interface`."""
