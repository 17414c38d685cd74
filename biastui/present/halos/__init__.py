"""Tables and figures of halos in cells."""
