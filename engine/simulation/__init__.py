"""A small N-body code: 2LPT initial conditions, a particle mesh and friends-of-friends."""
