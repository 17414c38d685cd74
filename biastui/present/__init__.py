"""Results as tables and figures, and the renderers that draw them."""
