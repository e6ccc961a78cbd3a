"""The directed graphs that a partly directed one allows."""

from __future__ import annotations

import random
from collections.abc import Iterator

from skshift.graph._masks import Masks, bits, to_pairs, transpose
from skshift.graph._paths import Ancestry

#: Random draws allowed for each orientation wanted. With fewer, repeats leave more of a sample to
#: be filled from the listed ones, which are much alike; more cost time.
#: tests/graph/test_structure.py checks that a sample turns every edge.
_DRAWS_PER_ORIENTATION = 4


def orient(parents: Masks, neighbors: Masks, limit: int, seed: int) -> tuple[list[Masks], bool]:
    """Return the parents in up to `limit` orientations, and whether that is all."""
    space = _OrientationSpace(parents, neighbors)
    # Listing starts from a fixed draw, so a complete list does not depend on the seed.
    start = space.draw(random.Random(0))
    if start is None:
        space.allow_colliders = True
        start = space.draw(random.Random(0))
    assert start is not None
    listed = space.list_from(start, limit + 1)
    if len(listed) <= limit:
        return sorted(listed), True
    # The listed ones differ from each other in few edges; draws spread over them all.
    rng = random.Random(seed)
    sample: dict[Masks, None] = {}
    for _ in range(_DRAWS_PER_ORIENTATION * limit):
        sample[space.draw(rng) or start] = None
        if len(sample) == limit:
            break
    rng.shuffle(listed)
    return list(sample | dict.fromkeys(listed))[:limit], False


class _OrientationSpace:
    """Acyclic orientations: by default, those that add no v-structure."""

    def __init__(self, parents: Masks, neighbors: Masks) -> None:
        self.parents = parents
        self.children = transpose(parents)
        self.neighbors = neighbors
        self.adjacent = [
            p | c | n for p, c, n in zip(parents, self.children, neighbors, strict=True)
        ]
        self.allow_colliders = False

    def draw(self, rng: random.Random) -> Masks | None:
        """Peel off a random possible sink at a time; None if there is no orientation.

        Whichever is taken, the peeling ends early only when no orientation exists
        (Dor and Tarsi, 1992), and each orientation is the result of some order.
        """
        parents = list(self.parents)
        left = (1 << len(parents)) - 1
        ready = [node for node in bits(left) if self._can_be_last(node, left)]
        queued = sum(1 << node for node in ready)
        while ready:
            node = ready.pop(rng.randrange(len(ready)))
            left ^= 1 << node
            parents[node] |= self.neighbors[node] & left
            for other in bits(self.adjacent[node] & ~queued):
                if self._can_be_last(other, left):
                    ready.append(other)
                    queued |= 1 << other
        return None if left else tuple(parents)

    def _can_be_last(self, node: int, left: int) -> bool:
        if self.children[node] & left:
            return False
        around = self.adjacent[node] & left
        return self.allow_colliders or all(
            around & ~self.adjacent[other] == 1 << other
            for other in bits(self.neighbors[node] & left)
        )

    def list_from(self, start: Masks, limit: int) -> list[Masks]:
        """List orientations by reversing an edge at a time, which reaches them all."""
        listed, seen = [start], {start}
        for parents in listed:
            for cause, effect in self._reversible(parents):
                turned = list(parents)
                turned[effect] ^= 1 << cause
                turned[cause] ^= 1 << effect
                if (found := tuple(turned)) not in seen:
                    seen.add(found)
                    listed.append(found)
                if len(listed) == limit:
                    return listed
        return listed

    def _reversible(self, parents: Masks) -> Iterator[tuple[int, int]]:
        free = to_pairs([p & n for p, n in zip(parents, self.neighbors, strict=True)])
        if not self.allow_colliders:
            # Only a covered edge turns and keeps the v-structures (Chickering, 1995).
            return ((a, b) for a, b in free if parents[b] == parents[a] | 1 << a)
        # Turning a -> b makes a cycle only if another path leads from a to b.
        ancestry = Ancestry(parents)
        return ((a, b) for a, b in free if not ancestry.descendants(a) & parents[b])
