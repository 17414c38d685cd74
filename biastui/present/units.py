"""Sizes and times as people read them."""

import math


def size(count: float) -> str:
    """A number of bytes, to three digits."""
    power = min(int(math.log10(max(count, 1)) + 1e-3) // 3, 4)
    return f"{count / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def duration(seconds: float) -> str:
    """A time, in its two largest units."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
