"""The edges of a graph, held as bit masks: bit i of masks[j] is the edge i -> j.

A set of nodes is one Python integer, so the union of two sets of a thousand nodes
is a single operation.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

Masks = tuple[int, ...]


def bits(mask: int) -> Iterator[int]:
    """Yield the positions in a set, ascending."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def to_masks(pairs: Iterable[tuple[int, int]], n_nodes: int) -> Masks:
    """Gather, for each j, every i that has a pair (i, j)."""
    masks = [0] * n_nodes
    for i, j in pairs:
        masks[j] |= 1 << i
    return tuple(masks)


def to_pairs(masks: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Undo `to_masks`."""
    return ((i, j) for j, mask in enumerate(masks) for i in bits(mask))


def transpose(masks: Sequence[int]) -> Masks:
    """Turn parents into children, or children into parents."""
    return to_masks(((j, i) for i, j in to_pairs(masks)), len(masks))
