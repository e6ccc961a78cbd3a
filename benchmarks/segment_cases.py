"""Tables with planted segments, tables with none to find, and the video incidents."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.cases import DATA, DataAbsent

LETTERS = np.array(list("abcdefgh"))
VIDEO_COLUMNS = ["cdn", "bitrate", "device", "p2p", "isp"]


@dataclass(frozen=True, eq=False)
class SegmentCase:
    """``SegmentExplainer("y", **options).fit(X, y, **fitting)`` should find ``truth``."""

    X: pd.DataFrame
    y: np.ndarray
    truth: list[dict] = field(default_factory=list)
    options: dict = field(default_factory=dict)
    fitting: dict = field(default_factory=dict)


def as_table(codes):
    return pd.DataFrame({f"c{k}": LETTERS[column] for k, column in enumerate(codes)})


def draw_codes(rng, n_columns, n_rows):
    """Columns of 3 to 6 levels, of which the commonest is up to twice the rarest."""
    chances = [rng.uniform(1, 2, rng.integers(3, 7)) for _ in range(n_columns)]
    return np.array([rng.choice(len(p), n_rows, p=p / p.sum()) for p in chances])


def main_effects(rng, codes, spread):
    """A sum of one effect for each column's level, whose standard deviation is about ``spread``."""
    effects = rng.normal(0, spread / np.sqrt(len(codes)), (len(codes), len(LETTERS)))
    return np.take_along_axis(effects, codes, axis=1).sum(axis=0)


def interactions(rng, codes, spread):
    """An effect for each pair of levels of the first two columns."""
    return rng.normal(0, spread, (len(LETTERS),) * 2)[codes[0], codes[1]]


def _choose_segments(rng, codes, n_segments, depth):
    """No two share a level, or differ in one level alone: one list would then describe both."""
    chosen = []
    while len(chosen) < n_segments:
        columns = sorted(rng.choice(len(codes), depth, replace=False).tolist())
        segment = {k: int(rng.integers(codes[k].max() + 1)) for k in columns}
        differences = [len(segment.items() ^ other.items()) for other in chosen]
        alike = [segment.keys() == other.keys() for other in chosen]
        if not any(same and count <= 2 for same, count in zip(alike, differences, strict=True)):
            chosen.append(segment)
    return chosen


#: Each kind of target: its mean given a score, its variance given the mean, and a draw.
KINDS = {
    "rate": (lambda x: expit(x - 1.8), lambda m: m * (1 - m), lambda rng, m: rng.binomial(1, m)),
    "amount": (
        lambda x: 50 * np.exp(x),
        lambda m: m**2 / 2,
        lambda rng, m: m * rng.gamma(2, 1 / 2, len(m)),
    ),
    "normal": (lambda x: 10 + 2 * x, np.ones_like, lambda rng, m: rng.normal(m)),
}


def planted(seed, kind, n_columns, n_segments, depth, strength=6.0, n_rows=50_000):
    """Each segment's mean rises by ``strength`` standard errors of its own change.

    That error is from the variance of the segment's rows in each sample. Rates and amounts rise by
    a factor, and normal values by a constant.
    """
    rng = np.random.default_rng([seed, n_columns, n_segments, depth, list(KINDS).index(kind)])
    link, variance, draw = KINDS[kind]
    codes, is_new = draw_codes(rng, n_columns, n_rows), np.arange(n_rows) >= n_rows // 2
    base = link(main_effects(rng, codes, 0.3))
    means, truth = base.copy(), []
    for segment in _choose_segments(rng, codes, n_segments, depth):
        inside = np.all([codes[k] == level for k, level in segment.items()], axis=0)
        old, new = base[inside & ~is_new], base[inside & is_new]
        shape, rise = np.ones(len(new)) if kind == "normal" else new / new.mean(), 0.0
        for _ in range(20):
            parts = (old, np.minimum(new + rise * shape, 0.99 if kind == "rate" else np.inf))
            rise = strength * np.sqrt(sum((variance(m).mean() + m.var()) / len(m) for m in parts))
        means[inside & is_new] += rise * shape
        truth.append({f"c{k}": LETTERS[level] for k, level in segment.items()})
    means = np.minimum(means, 0.99) if kind == "rate" else means
    return SegmentCase(as_table(codes).assign(y=draw(rng, means)), 1 * is_new, truth)


def _rows(rng, n_columns=6, n_rows=20_000, new_share=0.5):
    return draw_codes(rng, n_columns, n_rows), np.arange(n_rows) >= n_rows * (1 - new_share)


def _case(codes, is_new, target, **options):
    return SegmentCase(as_table(codes).assign(y=target), 1 * is_new, options=options)


def no_change(rng, **sizes):
    codes, is_new = _rows(rng, **sizes)
    return _case(codes, is_new, rng.normal(main_effects(rng, codes, 1)))


def added(rng, **options):
    """The same is added to skewed amounts whose means and spreads differ."""
    codes, is_new = _rows(rng)
    means = np.exp(main_effects(rng, codes, 0.5) + interactions(rng, codes, 0.3))
    return _case(codes, is_new, rng.gamma(2, means / 2) + 0.5 * is_new, **options)


def multiplied(rng, sigma=0.7, factor=1.5, **sizes):
    codes, is_new = _rows(rng, **sizes)
    logs = main_effects(rng, codes, 0.5) + interactions(rng, codes, 0.3)
    return _case(codes, is_new, rng.lognormal(logs, sigma) * factor**is_new)


def multiplied_profits(rng):
    codes, is_new = _rows(rng)
    return _case(codes, is_new, rng.normal(1 + main_effects(rng, codes, 1)) * 1.4**is_new)


def odds_ratio(rng, centre=0.4, **sizes):
    codes, is_new = _rows(rng, **sizes)
    logits = logit(centre) + main_effects(rng, codes, 1) + interactions(rng, codes, 0.4)
    return _case(codes, is_new, rng.binomial(1, expit(logits + 0.7 * is_new)))


def unequal_variances(rng):
    """Spreads differ by segment, and some grow, in a small new sample."""
    codes, is_new = _rows(rng, new_share=0.15)
    spreads = np.exp(interactions(rng, codes, 0.6) + is_new * (codes[2] == 0))
    return _case(codes, is_new, rng.normal(5 + 0.3 * is_new, spreads))


def mix_alone(rng, n_columns=6):
    """Levels and their pairs grow or shrink, and differ in their means."""
    codes, _ = _rows(rng, n_columns)
    grown = (codes[1] == 0) & (codes[2] == 0) & (codes[3] == 0)
    logits = main_effects(rng, codes, 0.6) + interactions(rng, codes, 0.4) + 1.5 * grown
    means = 10 + main_effects(rng, codes, 1) + interactions(rng, codes, 1) + 3 * grown
    return _case(codes, rng.random(len(means)) < expit(logits), rng.normal(means))


def moved_numbers(rng):
    """Two numeric columns move, and the target follows them steeply."""
    codes, is_new = _rows(rng, 2)
    age, income = rng.normal(0.5 * is_new), rng.lognormal(0.3 * is_new, 0.6)
    case = _case(codes, is_new, rng.normal(10 + 2 * age + income * (1 + codes[0] / 3)))
    return SegmentCase(case.X.assign(age=age, income=income), case.y)


def grown_total(rng):
    codes, is_new = _rows(rng, new_share=0.6)
    amounts = rng.lognormal(main_effects(rng, codes, 0.5)) * 1.1**is_new
    return _case(codes, is_new, amounts, statistic="sum")


def customers(rng):
    """Each customer has many rows, in one sample, and a level of their own."""
    codes, is_new = _rows(rng, 4, 2_000)
    owners = rng.integers(2_000, size=20_000)
    levels = rng.normal(main_effects(rng, codes, 0.5) + 0.3 * is_new)
    case = _case(codes[:, owners], is_new[owners], rng.normal(levels[owners]))
    return SegmentCase(case.X, case.y, fitting={"groups": owners})


def dated_rows(rng, shock=0.3):
    """Each day moves all rows, and each level of the first column by itself."""
    codes, is_new = _rows(rng, 4)
    days = np.arange(len(is_new)) * 14 // len(is_new)
    shocks = rng.normal(0, shock, (14, len(LETTERS))) + rng.normal(0, shock, (14, 1))
    case = _case(codes, is_new, rng.normal(main_effects(rng, codes, 1) + shocks[days, codes[0]]))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    return SegmentCase(case.X.assign(date=dates), case.y)


def summary_table(rng, n_old=7, n_new=7, shock=0.0, **options):
    """Clicks and views for each day and cell. Each row's rate has noise of its own, of 20%."""
    grid = np.indices((n_old + n_new, 5, 4, 4, 3)).reshape(5, -1)
    days, codes, is_new = grid[0], grid[1:], grid[0] >= n_old
    views = rng.poisson(300 * np.exp(main_effects(rng, codes, 1.5)) * 1.1**is_new)
    logs = main_effects(rng, codes, 0.5) + rng.normal(0, 0.1, n_old + n_new)[days]
    logs += rng.normal(0, shock, (n_old + n_new, 5))[days, codes[0]] + rng.normal(0, 0.2, len(days))
    clicks = rng.binomial(views, np.minimum(0.03 * np.exp(logs) * 1.3**is_new, 1))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    X = as_table(codes).assign(y=clicks, views=views, date=dates)[views > 0]
    return SegmentCase(X, 1 * is_new[views > 0], options={"per": "views", **options})


#: Tables in which the change is absent or even.
NULLS = {
    "no change": no_change,
    "no change, 12 columns": lambda rng: no_change(rng, n_columns=12),
    "no change, 3 columns": lambda rng: no_change(rng, n_columns=3),
    "no change, 300 rows": lambda rng: no_change(rng, n_rows=300),
    "added": added,
    "multiplied": multiplied,
    "multiplied, 3 columns": lambda rng: multiplied(rng, n_columns=3),
    "multiplied, both signs": multiplied_profits,
    "odds ratio": odds_ratio,
    "rare events": lambda rng: odds_ratio(rng, 0.005, new_share=0.2),
    "heavy tails": lambda rng: multiplied(rng, 2.0, 1.2),
    "heavy tails, small new sample": lambda rng: multiplied(rng, 1.5, n_rows=3000, new_share=0.1),
    "unequal variances": unequal_variances,
    "mix alone": mix_alone,
    "mix alone, 10 columns": lambda rng: mix_alone(rng, 10),
    "moved numbers": moved_numbers,
    "total, multiplied": grown_total,
    "total, added": lambda rng: added(rng, statistic="sum"),
    "customers": customers,
    "days' shocks": dated_rows,
    "days' weak shocks": lambda rng: dated_rows(rng, 0.08),
    "table, 7 and 7 days": summary_table,
    "table, 7 and 7 days, shocks": lambda rng: summary_table(rng, shock=0.15),
    "table, 4 days and 1": lambda rng: summary_table(rng, 4, 1),
    "table, 4 days and 1, shocks": lambda rng: summary_table(rng, 4, 1, shock=0.15),
    "table, one row a cell": lambda rng: summary_table(rng, 1, 1),
    "table, total": lambda rng: summary_table(rng, statistic="sum"),
    "table, total, one row a cell": lambda rng: summary_table(rng, 1, 1, statistic="sum"),
}


def video_incidents():
    """By number, each incident's last five minutes. Its truth is the operators' causes, as text."""
    folder = DATA / "video_incidents"
    if not folder.is_dir():
        raise DataAbsent(f"{folder} is absent")
    minutes, causes = (pd.read_csv(folder / name) for name in ("minutes.csv.gz", "causes.csv"))
    cases = {}
    for number, rows in minutes[minutes.minute >= -4].groupby("incident"):
        named = causes.cause[causes.incident == number]
        truth = [dict(part.split("=") for part in cause.split("&")) for cause in named]
        options = {"per": "cnt", "by": [name for name in VIDEO_COLUMNS if rows[name].notna().any()]}
        X = rows.drop(columns="incident").rename(columns={"value": "y"})
        cases[number] = SegmentCase(X, (rows.minute == 0).to_numpy(), truth, options)
    return cases
