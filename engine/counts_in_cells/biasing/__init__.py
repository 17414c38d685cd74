"""The biasing function, its moments and their errors."""
