"""Functions of the parents that a mean is a linear combination of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from skshift._data import Column, Floats, Ints, Parents, Profile, usual_range
from skshift._numerics import chunks, commonest_first

#: The name of a last input that is no parent, but says which sample a row is from.
SAMPLE_LABEL = ("sample",)

#: A category with more levels than this is kept sparse, and only its commonest enter products.
#: More would let rare levels have slopes of their own, at a cost that grows with their square.
NARROW_LEVELS = 12
#: The effects that all wide categories of one node share: a stated limit, as solving is cubic.
_WIDE_LEVELS = 1_000
#: Draws that are evaluated at a time, which keeps their terms in the processor's cache.
_BLOCK = 8_192


class Factor(NamedTuple):
    """One function of one input: ``kind`` is linear, square, log, hinge or level."""

    kind: str
    source: int
    at: float = 0.0
    until: float = 0.0


Term: TypeAlias = tuple[Factor, ...]


class Encoded(NamedTuple):
    """Standardised numbers, and codes of categories and of numbers' special states."""

    numbers: list[Floats]
    codes: list[Ints]


@dataclass(frozen=True, eq=False)
class Inputs:
    """How parents become numbers and codes.

    A number that can be missing or sit on a point mass also gives a code: 0 for ordinary, 1 for
    missing, then one for each point mass. ``levels`` lists each code's values, commonest first.
    """

    profiles: tuple[Profile | None, ...]
    levels: tuple[Ints, ...] = ()
    ranges: tuple[tuple[float, float] | None, ...] = ()
    labelled: bool = False

    @classmethod
    def of(cls, parents: Sequence[Column], tame: bool = True) -> "Inputs":
        """With ``tame``, wild numbers are pulled in to their ``ranges``, and get a code too."""
        ranges = [usual_range(p.values) if tame and not p.is_categorical else None for p in parents]
        profiles = [
            None if p.is_categorical else Profile.of(p.values.clip(*usual) if usual else p.values)
            for p, usual in zip(parents, ranges, strict=True)
        ]
        inputs = cls(tuple(profiles), ranges=tuple(ranges))
        codes = inputs.encode([parent.values for parent in parents], numbers=False).codes
        levels = [commonest_first(code) for code in codes]
        labelled = bool(parents) and parents[-1].name == SAMPLE_LABEL
        return replace(inputs, levels=tuple(levels), labelled=labelled)

    def reads_label(self, term: Term) -> bool:
        last = len(self.levels) - 1
        return self.labelled and any(f.kind == "level" and f.source == last for f in term)

    @property
    def numeric(self) -> list[Profile]:
        return [profile for profile in self.profiles if profile is not None]

    def encode(self, parents: Parents, numbers: bool = True) -> Encoded:
        encoded = Encoded([], [])
        for profile, usual, values in zip_longest(self.profiles, self.ranges, parents):
            if profile is None:
                encoded.codes.append(values)
                continue
            missing = np.isnan(values)
            if numbers:
                standard = (
                    (values.clip(*usual) if usual else values) - profile.center
                ) / profile.scale
                np.copyto(standard, 0.0, where=missing)
                encoded.numbers.append(standard)
            if profile.has_missing or profile.atoms or usual:
                state = missing.astype(np.intp)
                for code, atom in enumerate(profile.atoms, start=2):
                    state[values == atom] = code
                if usual:
                    state[(values < usual[0]) | (values > usual[1])] = 2 + len(profile.atoms)
                encoded.codes.append(state)
        return encoded


def _evaluate(factor: Factor, encoded: Encoded, out: Floats) -> Floats:
    if factor.kind == "level":
        return np.equal(encoded.codes[factor.source], int(factor.at), out=out)
    x = encoded.numbers[factor.source]
    if factor.kind == "hinge":
        # A hinge opens toward the nearer tail, which keeps the columns far from collinear.
        bend = np.maximum if factor.at >= 0 else np.minimum
        return np.subtract(bend(x, factor.at, out=out), factor.at, out=out)
    if factor.kind == "square":
        inside = np.minimum(np.maximum(x, factor.at), factor.until)  # linear beyond the data
        return np.multiply(inside, 2 * x - inside, out=out)
    if factor.kind == "log":
        return np.log(np.maximum(x, factor.until) - factor.at, out=out)
    out[...] = x
    return out


def evaluate_terms(terms: Sequence[Term], encoded: Encoded, shape: tuple[int, ...]) -> Floats:
    """Return one row a term. The empty term is the constant."""
    out = np.empty((len(terms), *shape))
    for row, term in zip(out, terms, strict=True):
        if not term:
            row[...] = 1.0
            continue
        _evaluate(term[0], encoded, row)
        for factor in term[1:]:
            linear = factor.kind == "linear"
            row *= encoded.numbers[factor.source] if linear else _evaluate(factor, encoded, 0 * row)
    return out


@dataclass(frozen=True, eq=False)
class Design:
    """A basis on some rows: sparse indicators of wide categories, then dense terms."""

    wide: Any
    dense: Floats

    def __getitem__(self, rows: slice) -> "Design":
        return Design(None if self.wide is None else self.wide[:, rows], self.dense[:, rows])

    def scaled(self, factors: Floats) -> "Design":
        wide = None if self.wide is None else self.wide.multiply(factors).tocsc()
        return Design(wide, self.dense * factors)

    def times(self, other: Floats) -> Floats:
        """The sum over rows of each column of the basis times ``other`` (rows first)."""
        dense = self.dense @ other
        return dense if self.wide is None else np.concatenate([self.wide @ other, dense])

    def gram(self) -> Floats:
        right = self.times(self.dense.T)
        if self.wide is None:
            return right
        square = (self.wide @ self.wide.T).toarray()
        return np.hstack([np.vstack([square, right[: len(square)].T]), right])

    def combine(self, coefficients: Floats) -> Floats:
        n_wide = len(coefficients) - len(self.dense)
        total = coefficients[n_wide:] @ self.dense
        return total if self.wide is None else total + coefficients[:n_wide] @ self.wide


@dataclass(frozen=True, eq=False)
class Basis:
    """Dense ``terms``, and for each code in ``wide`` the position of each level's indicator."""

    inputs: Inputs
    terms: tuple[Term, ...] = ((),)
    wide: tuple[tuple[int, Ints], ...] = ()
    n_wide: int = 0

    @classmethod
    def linear(cls, inputs: Inputs) -> "Basis":
        """A slope for each number and an effect for each level but the commonest."""
        terms: list[Term] = [()]
        numeric = enumerate(inputs.numeric)
        terms += [(Factor("linear", j),) for j, profile in numeric if profile.n_distinct > 1]
        wide, n_wide = [], 0
        share = _WIDE_LEVELS // max(1, sum(len(x) > NARROW_LEVELS for x in inputs.levels))
        for source, levels in enumerate(inputs.levels):
            if len(levels) <= NARROW_LEVELS:
                terms += [(Factor("level", source, level),) for level in levels[1:].tolist()]
                continue
            # Levels beyond the limit, and those never seen, share the baseline.
            kept = levels[:share]
            positions = np.full(levels.max() + 2, -1)
            positions[kept] = n_wide + np.arange(len(kept))
            wide.append((source, positions))
            n_wide += len(kept)
        return cls(inputs, tuple(terms), tuple(wide), n_wide)

    @property
    def size(self) -> int:
        return self.n_wide + len(self.terms)

    def extended(self, terms: Sequence[Term]) -> "Basis":
        return replace(self, terms=(*self.terms, *terms))

    def _positions(self, encoded: Encoded) -> list[Ints]:
        return [table[np.minimum(encoded.codes[j], len(table) - 1)] for j, table in self.wide]

    def design(self, encoded: Encoded, n_rows: int) -> Design:
        dense = evaluate_terms(self.terms, encoded, (n_rows,))
        if not self.wide:
            return Design(None, dense)
        positions = np.column_stack(self._positions(encoded))
        present = positions >= 0
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        entries = (np.ones(starts[-1]), positions[present], starts)
        return Design(sparse.csc_array(entries, shape=(self.n_wide, n_rows)), dense)

    def combine(self, parents: Parents, coefficients: Floats) -> Floats:
        """Evaluate coefficients (replicates, k, size) on parents of shape (1 or replicates, m).

        The result has shape (replicates, k, m). Small blocks keep the terms in the cache.
        """
        depth, width = np.broadcast_shapes(*(parent.shape for parent in parents))
        if self.size == 1:
            return np.broadcast_to(coefficients, (*coefficients.shape[:2], width))
        out = np.empty((max(depth, len(coefficients)), coefficients.shape[1], width))
        dense = np.ascontiguousarray(coefficients[..., self.n_wide :])
        # Position -1, the baseline, reads the zero at the end.
        effects = np.concatenate([coefficients[..., : self.n_wide], 0 * dense[..., :1]], axis=2)
        for part in chunks(width, _BLOCK // depth):
            block = out[..., part]
            encoded = self.inputs.encode([parent[:, part] for parent in parents])
            terms = evaluate_terms(self.terms, encoded, (depth, block.shape[2]))
            if depth == 1:
                block[...] = (dense.reshape(-1, len(terms)) @ terms[:, 0]).reshape(block.shape)
            else:
                block[...] = dense @ terms.transpose(1, 0, 2)
            for positions in self._positions(encoded):
                block += np.take_along_axis(effects, positions[:, None], axis=2)
        return out
