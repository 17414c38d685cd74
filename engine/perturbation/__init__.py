"""Standard perturbation theory for the bias operators (Werner & Porciani 2020)."""
