"""Pairs of samples with a known answer: mechanisms that stay the same, and ones that change."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

Child = Callable[[np.ndarray, np.random.Generator], np.ndarray]

# Each turns the shifted Gaussian parents into parents of another family, with the same overlap.
MARGINS = {
    "normal": lambda x: x,
    "skewed": lambda x: np.exp(0.6 * x) - 1,
    "bounded": lambda x: 4 * ndtr(x / 1.2) - 2,
    "rounded": np.round,
    "long-tailed": lambda x: np.sinh(0.8 * x),
}


@dataclass(frozen=True)
class Null:
    """A mechanism that is the same in both samples, while its parents shift."""

    child: Child
    n_parents: int = 3
    margin: str = "normal"
    correlation: float = 0.0
    ratio: float = 1.0
    spread: float = 1.0
    uniform: bool = False
    levels: int = 0
    gaps: float = 0.0

    def draw(self, n_rows: int, shift: float, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        """The parents and the child "y", with ``n_rows`` in the larger sample, and the label."""
        rng = np.random.default_rng(seed)
        sizes = [n_rows, round(n_rows / self.ratio)]
        is_new = np.repeat([False, True], sizes if seed % 2 else sizes[::-1])
        x = self._parents(is_new, shift, rng)
        frame = pd.DataFrame({f"x{j + 1}": line for j, line in enumerate(x)})
        if self.levels:
            codes = _categories(self.levels, is_new, rng)
            frame["kind"] = pd.Categorical(codes)
            x = np.vstack([x, codes])
        if self.gaps:
            frame["x1"] = frame["x1"].mask(rng.random(len(frame)) < self.gaps * (1 + is_new))
            x[0] = frame["x1"].fillna(2.0)
        frame["y"] = self.child(x, rng)
        return frame, is_new

    def _parents(self, is_new: np.ndarray, shift: float, rng: np.random.Generator) -> np.ndarray:
        shape = self.n_parents, len(is_new)
        x = rng.uniform(-(3**0.5), 3**0.5, shape) if self.uniform else rng.normal(size=shape)
        x[:, is_new] = x[:, is_new] * self.spread + shift / self.n_parents**0.5
        mixing = np.linalg.cholesky(self.correlation + (1 - self.correlation) * np.eye(shape[0]))
        return MARGINS[self.margin](mixing @ x)


def _categories(n_levels: int, is_new: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Levels with a long tail of rare ones, whose shares move between the samples."""
    old = 1 / np.arange(1, n_levels + 1) ** (2.0 if n_levels < 20 else 0.8)
    new = old * np.exp(0.5 * np.cos(np.arange(n_levels)))
    draws = [rng.choice(n_levels, len(is_new), p=shares / shares.sum()) for shares in (old, new)]
    return np.where(is_new, draws[1], draws[0])


def _noisy(mean: Callable[[np.ndarray], np.ndarray], sd: float = 1.0) -> Child:
    return lambda x, rng: mean(x) + sd * rng.normal(size=x.shape[1])


def _choice(n_levels: int, decay: float) -> Child:
    def child(x: np.ndarray, rng: np.random.Generator) -> pd.Categorical:
        k = np.arange(n_levels)[:, None]
        logits = -decay * np.log1p(k) + np.cos(k) * x[0] + np.sin(k * x[-1]) * (k % 3 == 0)
        totals = np.exp(logits - logits.max(axis=0)).cumsum(axis=0)
        return pd.Categorical((totals < rng.random(x.shape[1]) * totals[-1]).sum(axis=0))

    return child


def _linear(x: np.ndarray) -> np.ndarray:
    return x.sum(axis=0)


def curved(x: np.ndarray) -> np.ndarray:
    return np.sin(x[0]) + 0.5 * x[1] ** 2 + np.tanh(x[2])


def _wild(x: np.ndarray) -> np.ndarray:
    return 2 * np.sin(3 * x[0]) + np.exp(x[1].clip(max=4)) + x[0] * x[2] ** 2


def _steps(x: np.ndarray) -> np.ndarray:
    return 3.0 * (x[0] > 0.5) + 2 * np.floor(x[1]) + 2.0 * (x[2] > 0) * (x[0] > 0)


def _level_effects(x: np.ndarray) -> np.ndarray:
    return x[0] * (1 + 0.5 * np.sin(x[-1])) + 2 * np.cos(x[-1])


def _fan(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _linear(x) + np.exp(0.7 * x[0].clip(max=5)) * rng.normal(size=x.shape[1])


def _student(df: float) -> Child:
    return lambda x, rng: curved(x) + rng.standard_t(df, x.shape[1])


def _poisson(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(np.exp(0.4 * _linear(x).clip(max=12)))


def _spending(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    buys = rng.random(x.shape[1]) < expit(2 * x[0] - 1)
    return buys * np.exp(x[1] + rng.normal(size=x.shape[1]))


def _gappy(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(x.shape[1]) < expit(2 * x[1] - 3), np.nan, _noisy(curved)(x, rng))


NULLS = {
    "linear": Null(_noisy(_linear)),
    "linear, correlated skewed": Null(_noisy(_linear, 0.3), margin="skewed", correlation=0.7),
    "curved": Null(_noisy(_wild, 0.5)),
    "curved, one parent": Null(_noisy(lambda x: np.sin(4 * x[0]) + x[0] ** 3, 0.2), 1),
    "curved, skewed": Null(_noisy(_wild, 0.5), margin="skewed"),
    "curved, uniform": Null(_noisy(_wild, 0.5), uniform=True),
    "curved, wider": Null(_noisy(_wild, 0.5), spread=1.5),
    "curved, ridge": Null(_noisy(lambda x: np.sin(_linear(x)), 0.2), margin="bounded"),
    "stepped": Null(_noisy(_steps, 0.3)),
    "stepped, long-tailed": Null(_noisy(_steps, 0.3), margin="long-tailed"),
    "heteroscedastic": Null(_fan),
    "heteroscedastic, bounded": Null(_fan, margin="bounded", correlation=0.5),
    "heavy-tailed": Null(_student(2)),
    "heavy-tailed, Cauchy": Null(_student(1), margin="long-tailed"),
    "nearly deterministic": Null(_noisy(curved, 0.01)),
    "nearly deterministic, skewed": Null(_noisy(_wild, 0.01), margin="skewed"),
    "deterministic": Null(_noisy(_wild, 0.0)),
    "deterministic, uniform": Null(_noisy(curved, 0.0), uniform=True, correlation=0.5),
    "deterministic, steps": Null(_noisy(_steps, 0.0), margin="bounded"),
    "deterministic, rounded": Null(_noisy(curved, 0.0), margin="rounded"),
    "deterministic, rule": Null(lambda x, rng: x[0] * x[1] > x[2], margin="skewed"),
    "counts": Null(_poisson),
    "counts, rare": Null(lambda x, rng: rng.poisson(np.exp(x[0] - 3)), margin="rounded"),
    "zero-inflated": Null(_spending),
    "missing values": Null(_gappy, gaps=0.1),
    "rare levels, child": Null(_choice(10, 2.5)),
    "rare levels, parent": Null(_noisy(_level_effects, 0.5), 2, levels=12),
    "rare levels, both": Null(_choice(6, 2.0), 1, levels=8),
    "100 levels, child": Null(_choice(100, 1.0)),
    "100 levels, parent": Null(_noisy(_level_effects, 0.5), 1, levels=100),
    "ten parents": Null(_noisy(_linear), 10),
    "ten parents, curved": Null(_noisy(lambda x: _wild(x) + _linear(abs(x))), 10, "skewed", 0.3),
    "10:1": Null(_noisy(curved), ratio=10),
    "10:1, heteroscedastic": Null(_fan, margin="skewed", ratio=10),
    "10:1, rare levels": Null(_choice(10, 2.5), ratio=10),
}


def _skewed(noise: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Noise with the same mean and variance, and a skewness of 0.6."""
    return (noise + 0.1 * (noise**2 - 1)) / 1.02**0.5


# The new sample's noise as a function of unit normal noise and the parents, and the right kinds.
CHANGES = {
    "location": (lambda noise, x: noise + 0.2, {"location"}),
    "scale": (lambda noise, x: noise * 1.15, {"scale"}),
    "shape": (_skewed, {"shape"}),
    "slope": (lambda noise, x: noise + 0.2 * x[0], {"dependence"}),
    "subgroup": (lambda noise, x: noise + 0.6 * (x[1] > 1), {"dependence", "location"}),
}


def draw_change(name: str, n_rows: int, shift: float, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A curved child of three shifted parents, whose noise takes the named change."""
    frame, is_new = Null(_noisy(curved)).draw(n_rows, shift, seed)
    x = frame[["x1", "x2", "x3"]].to_numpy().T
    noise = frame["y"].to_numpy() - curved(x)
    noise = np.where(is_new, CHANGES[name][0](noise, x), noise)
    return frame.assign(y=curved(x) + noise), is_new
