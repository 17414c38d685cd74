"""Tables and figures of theory."""
