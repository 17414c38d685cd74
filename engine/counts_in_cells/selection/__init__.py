"""How a sample's expected density runs with distance, and the whole selection function."""
