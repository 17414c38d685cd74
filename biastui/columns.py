"""Columns as people type them."""


def column_choice(text: str | None) -> list[str] | dict[str, str | int] | None:
    """--columns as a study's `columns`: "ra,dec,cz" in order, or "z=zspec,flag=3" by role."""
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    if "=" not in text:
        return parts
    pairs = (part.partition("=") for part in parts)
    return {
        role.strip().lower(): int(name) if name.isdecimal() else name.strip() or role
        for role, _, name in pairs
    }
