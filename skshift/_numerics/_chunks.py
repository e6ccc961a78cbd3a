"""Visiting many rows a bounded number at a time."""


def chunks(length: int, size: int) -> list[slice]:
    """The fewest slices of nearly equal lengths, at most ``size`` each, that cover a range."""
    count = max(1, -(-length // max(size, 1)))
    step = max(1, -(-length // count))
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
