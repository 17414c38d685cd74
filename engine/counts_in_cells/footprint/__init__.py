"""Where on the sky a survey looked, and how completely."""
