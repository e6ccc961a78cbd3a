"""Structure of a graph held as bit masks: bit i of masks[j] is the edge i -> j.

A set of nodes is one Python integer, so the union of two sets of a thousand nodes
is a single operation.
"""

from __future__ import annotations

import heapq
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


def causal_order(parents: Sequence[int]) -> list[int]:
    """Put causes first and break ties by position; nodes past a cycle are left out."""
    children = transpose(parents)
    waiting = [mask.bit_count() for mask in parents]
    ready = [node for node, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for child in bits(children[order[-1]]):
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    return order


def find_cycle(parents: Sequence[int]) -> list[int]:
    """Return one cycle of a graph that has some, from its first node back to it."""
    stuck = (1 << len(parents)) - 1 - sum(1 << node for node in causal_order(parents))
    node = next(bits(stuck))
    steps: dict[int, int] = {}
    while node not in steps:
        steps[node] = len(steps)
        node = next(bits(parents[node] & stuck))
    cycle = list(steps)[steps[node] :][::-1]
    start = cycle.index(min(cycle))
    return cycle[start:] + cycle[: start + 1]


def closure(links: Sequence[int], order: Iterable[int]) -> Masks:
    """Find all that each node reaches; `order` puts a node after those it links to."""
    reached = list(links)
    for node in order:
        for other in bits(links[node]):
            reached[node] |= reached[other]
    return tuple(reached)
