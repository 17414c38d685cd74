"""Mock surveys with a known biasing function, made from a simulated box."""
