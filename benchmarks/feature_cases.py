"""Tables without a graph, a boosted model of each, and faults to inject into their new rows."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks import cases
from skshift.datasets import load_adult

OUTCOME = "outcome"
TABLES = ("adult", "bike", "flights", "generated")
SINGLE = ("unit", "default", "swap", "gaps", "stale", "shift", "rule")
KINDS = (*SINGLE, "two")


def adult():
    table = load_adult()
    return table.assign(**{OUTCOME: 1 * (table.pop("income") == ">50K")}), "roc_auc"


def bike():
    X = cases.bike().X
    names = ["yr", "mnth", "hr", "holiday", "weekday", "workingday", "temp", "hum", "windspeed"]
    codes = {name: "code " + X[name].astype(str) for name in ("season", "weathersit")}
    return X[names].assign(**codes, **{OUTCOME: X.cnt * 1.0}), "neg_mean_absolute_error"


def flights():
    X = cases.flights().X.dropna(subset="arr_delay")
    names = ["carrier", "origin", "dest", "distance", "hour", "dep_delay", "air_time", "day"]
    names += ["precip", "visib", "wind_speed"]
    return X[names].assign(**{OUTCOME: 1 * (X.arr_delay > 15)}), "roc_auc"


def generated(seed=0, n_rows=40_000, n_columns=50):
    """Columns of a random graph: plain, skewed, counted or categorical, and some with gaps."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n_rows, 3)) @ rng.normal(0, 0.4, (3, n_columns))
    for k in range(n_columns):
        parents = rng.choice(k, min(k, 2), replace=False) if k else []
        latent[:, k] += latent[:, parents] @ rng.uniform(-0.8, 0.8, len(parents))
        latent[:, k] += rng.normal(0, 0.8, n_rows)
        latent[:, k] /= latent[:, k].std()
    table, effects = {}, latent.copy()
    for k, values in enumerate(latent.T):
        if k % 4 == 3:
            codes = np.digitize(values, np.sort(rng.uniform(-1.2, 1.2, rng.integers(2, 6))))
            table[f"x{k}"], effects[:, k] = np.array(list("abcdef"))[codes], codes / codes.std()
        else:
            forms = (10 + 2 * values, np.exp(0.7 * values), np.rint(np.exp(1.5 + 0.6 * values)))
            table[f"x{k}"] = np.where(
                rng.random(n_rows) < 0.05 * (k % 3 == 0), np.nan, forms[k % 4]
            )
    used = np.append(
        rng.choice(n_columns, 10, replace=False), 4 * rng.choice(n_columns // 4, 2) + 3
    )
    signal = effects[:, used] @ (rng.choice([-1, 1], 12) * rng.uniform(0.3, 1, 12))
    signal += 0.5 * effects[:, used[0]] * effects[:, used[1]] + np.abs(effects[:, used[2]])
    signal = (signal - signal.mean()) / signal.std()
    if seed % 2:
        outcome = signal + rng.normal(0, 0.4, n_rows) * np.exp(0.5 * latent[:, used[3]])
        return pd.DataFrame(table | {OUTCOME: outcome}), "neg_mean_squared_error"
    outcome = 1 * (rng.random(n_rows) < expit(2.5 * signal - 1))
    return pd.DataFrame(table | {OUTCOME: outcome}), "roc_auc"


def boosted_pipeline(is_classifier):
    text = make_column_selector(dtype_exclude="number")
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    booster = HistGradientBoostingClassifier if is_classifier else HistGradientBoostingRegressor
    return make_pipeline(
        make_column_transformer((codes, text), remainder="passthrough"),
        booster(max_iter=60, max_leaf_nodes=15, learning_rate=0.15, random_state=0),
    )


@dataclass(frozen=True, eq=False)
class Setting:
    """A model, the rows that it was not trained on, and its inputs from the most important."""

    model: object
    scoring: str
    pool: pd.DataFrame
    important: list

    @cached_property
    def telling(self):
        """The inputs from the one that says most about the size of the model's error."""
        errors = np.abs(self.pool[OUTCOME] - self.predictions(self.pool))
        return sorted(self.important, key=lambda n: -abs(errors @ _standard(self.pool[n])))

    @cached_property
    def usual_score(self):
        return self.score(self.pool)

    @property
    def is_classifier(self):
        return self.scoring == "roc_auc"

    def score(self, rows, weights=None):
        scorer = get_scorer(self.scoring)
        return scorer(self.model, rows.drop(columns=OUTCOME), rows[OUTCOME], sample_weight=weights)

    def predictions(self, rows):
        inputs = rows.drop(columns=OUTCOME)
        if self.is_classifier:
            return self.model.predict_proba(inputs)[:, 1]
        return self.model.predict(inputs)


@cache
def setting(name, seed=0):
    table, scoring = generated(seed) if name == "generated" else globals()[name]()
    table = table.sample(min(len(table), 20_000), random_state=seed).reset_index(drop=True)
    train, pool = table[: len(table) // 4], table[len(table) // 4 :].reset_index(drop=True)
    model = boosted_pipeline(scoring == "roc_auc").fit(train.drop(columns=OUTCOME), train[OUTCOME])
    inputs, outcome = pool[:2000].drop(columns=OUTCOME), pool[OUTCOME][:2000]
    losses = permutation_importance(
        model, inputs, outcome, scoring=scoring, n_repeats=1, random_state=0
    ).importances_mean
    return Setting(model, scoring, pool, list(inputs.columns[np.argsort(-losses)]))


@dataclass(frozen=True, eq=False)
class Injection:
    """A fault of one ``column``: a ``change`` of the rows, or a ``tilt`` of their chances."""

    kind: str
    column: str
    change: object = None
    tilt: object = None


def _is_number(values):
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > 2


def _standard(values):
    """Ranks with a mean of 0 and an sd of about 1; for categories, one of the commonest."""
    if not pd.api.types.is_numeric_dtype(values):
        values = values == values.mode()[0]
    ranks = values.rank(pct=True).fillna(0.5)
    return ((ranks - ranks.mean()) / ranks.std()).to_numpy()


def _changed_rule(case, column, rng):
    """The outcome gains a dependence on one column, which the model does not know of."""
    size = rng.choice([-1, 1]) * rng.uniform(0.6, 1.2)

    def change(rows, rng):
        effect = size * _standard(rows[column])
        if not case.is_classifier:
            return rows.assign(**{OUTCOME: rows[OUTCOME] + 0.4 * case.pool[OUTCOME].std() * effect})
        flips = rng.random(len(rows)) < 0.25 * np.abs(effect)
        return rows.assign(**{OUTCOME: np.where(flips, 1 * (effect > 0), rows[OUTCOME])})

    return Injection("rule", OUTCOME, change)


def draw_injection(case, kind, rng, spared=()):
    """A fault of this kind in one of the four columns that can have it and matter most."""
    fits = {"unit": _is_number, "swap": lambda values: not pd.api.types.is_numeric_dtype(values)}
    suits = fits.get(kind, lambda values: True)
    ranked = case.telling if kind == "shift" else case.important
    column = rng.choice([n for n in ranked if n not in spared and suits(case.pool[n])][:4])
    column, values = str(column), case.pool[column]
    if kind == "rule":
        return _changed_rule(case, column, rng)
    if kind == "shift":
        size = rng.choice([-1, 1]) * rng.uniform(0.6, 1.1)
        return Injection(kind, column, tilt=np.exp(size * _standard(values)))
    factor = rng.choice([0.01, 0.3048, 1.609, 2.2, 100])
    default = rng.choice([0, values.median()]) if _is_number(values) else values.mode()[0]
    first, second = rng.choice(values.value_counts().index[:3], 2, replace=False)
    changes = {
        "unit": lambda x, rng: x * factor,
        "default": lambda x, rng: x.mask(rng.random(len(x)) < 0.3, default),
        "swap": lambda x, rng: x.replace({first: second, second: first}),
        "gaps": lambda x, rng: x.mask(rng.random(len(x)) < 0.3),
        "stale": lambda x, rng: x.sample(frac=1, random_state=rng).set_axis(x.index),
    }
    return Injection(
        kind, column, lambda rows, rng: rows.assign(**{column: changes[kind](rows[column], rng)})
    )


def draw_injections(case, kind, rng):
    """Rules come first, as the outcome follows the true values."""
    kinds = {"none": [], "two": rng.choice(SINGLE, 2, replace=False)}.get(kind, [kind])
    found = []
    for each in kinds:
        found.append(draw_injection(case, each, rng, [fault.column for fault in found]))
    return sorted(found, key=lambda fault: fault.kind != "rule")


def _changed(rows, faults, rng):
    for fault in faults:
        rows = rows if fault.change is None else fault.change(rows, rng)
    return rows


def _chances(case, faults):
    tilts = [fault.tilt for fault in faults if fault.tilt is not None]
    return np.prod([np.ones(len(case.pool)), *tilts], axis=0)


def draw_samples(case, faults, rng, n_rows=3000):
    """Old and new rows, drawn independently from the pool."""
    old = case.pool.sample(n_rows, replace=True, random_state=rng)
    rows = rng.choice(len(case.pool), n_rows, p=(p := _chances(case, faults)) / p.sum())
    new = _changed(case.pool, faults, rng).iloc[rows]
    return old.reset_index(drop=True), new.reset_index(drop=True)


def true_effects(case, faults):
    """The faults' Shapley values in the whole pool, by column."""

    def value(some):
        return case.score(_changed(case.pool, some, np.random.default_rng(0)), _chances(case, some))

    none, alone = case.usual_score, [value([fault]) for fault in faults]
    if len(faults) < 2:
        return {fault.column: own - none for fault, own in zip(faults, alone, strict=True)}
    both = value(faults)
    return {f.column: (alone[k] - none + both - alone[1 - k]) / 2 for k, f in enumerate(faults)}


@cache
def standard_error(case, n_rows=3000):
    """Of the difference between two samples' scores, where nothing changed."""
    rng = np.random.default_rng(0)
    scores = [
        case.score(case.pool.sample(n_rows, replace=True, random_state=rng)) for _ in range(60)
    ]
    return np.sqrt(2) * np.std(scores, ddof=1)
