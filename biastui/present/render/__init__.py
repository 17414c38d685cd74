"""Drawing tables and figures: in a terminal, on paper, and as CSV, LaTeX and HTML."""
