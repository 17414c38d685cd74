"""The bias operators: their one table, and how their fields are made."""
