"""Views and results as files: figures, tables, chains and a page."""
