"""The jobs that need no study: inspect, init, power and theory."""
