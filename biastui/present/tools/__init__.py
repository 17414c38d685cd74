"""Tables of checks, inspected files and power spectra."""
