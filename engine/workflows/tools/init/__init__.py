"""`biastui init`: writing a commented study for a user's files."""
