"""Small models, each with a feature of real data that additive linear models get wrong."""

import numpy as np
from scipy import stats
from scipy.special import expit

from skshift._types import SeedLike
from skshift.datasets._dataset import ShiftDataset, draw_dataset
from skshift.datasets._laws import Categorical, Family, Law, Normal, Values, ZeroInflated
from skshift.datasets._model import Equation


def make_counts(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate a shop's funnel, in which every node is a count.

    Campaigns bring overdispersed visits, some visits become carts, and carts hold items.
    The new sample has more campaigns, more carts a visit and fewer items a cart.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_counts
    >>> make_counts(n_rows=100).changed
    ['campaigns', 'carts', 'items']
    """
    equations = [
        Equation("campaigns", _campaigns, changed=True),
        Equation("visits", _visits, ("campaigns",)),
        Equation("carts", _carts, ("visits",), changed=True),
        Equation("items", _items, ("carts",), changed=True),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _campaigns(new: bool) -> Law:
    return Family(stats.poisson, 2.6 if new else 2.0)


def _visits(new: bool, campaigns: Values) -> Law:
    return Family(stats.nbinom, 6, 6 / (6 + 3 * np.exp(0.25 * campaigns)))


def _carts(new: bool, visits: Values) -> Law:
    return Family(stats.binom, visits, 0.45 if new else 0.35)


def _items(new: bool, carts: Values) -> Law:
    return Family(stats.poisson, 0.2 + (1.3 if new else 1.5) * carts)


def make_money(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate skewed amounts, and a spend that is often exactly zero.

    Income and tenure set a budget, and noise multiplies. In the new sample incomes are
    higher, the budget is a smaller part of them, and fewer customers spend nothing.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_money
    >>> make_money(n_rows=100).changed
    ['income', 'budget', 'spend']
    """
    equations = [
        Equation("income", _income, changed=True),
        Equation("tenure", _tenure),
        Equation("budget", _budget, ("income", "tenure"), changed=True),
        Equation("spend", _spend, ("budget", "tenure"), changed=True),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _income(new: bool) -> Law:
    return Family(stats.lognorm, 0.6, scale=50.0 if new else 40.0)


def _tenure(new: bool) -> Law:
    return Family(stats.gamma, 2.0, scale=2.0)


def _budget(new: bool, income: Values, tenure: Values) -> Law:
    typical = (1.8 if new else 2.0) * income**0.8 * (1 + 0.3 * np.tanh(tenure / 4))
    return Family(stats.lognorm, 0.4, scale=typical)


def _spend(new: bool, budget: Values, tenure: Values) -> Law:
    zero = expit((0.0 if new else 0.6) - 0.2 * tenure)
    return ZeroInflated(zero, Family(stats.lognorm, 0.6, scale=0.5 * budget))


def make_products(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate a revenue that is close to the product of its three causes.

    Revenue is price times traffic times conversion, and conversion falls with the price.
    The new sample has higher prices, more traffic and a lower conversion at each price.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_products
    >>> make_products(n_rows=100).changed
    ['price', 'traffic', 'conversion']
    """
    equations = [
        Equation("price", _price, changed=True),
        Equation("traffic", _traffic, changed=True),
        Equation("conversion", _conversion, ("price",), changed=True),
        Equation("revenue", _revenue, ("price", "traffic", "conversion")),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _price(new: bool) -> Law:
    return Family(stats.lognorm, 0.3, scale=11.5 if new else 10.0)


def _traffic(new: bool) -> Law:
    return Family(stats.gamma, 5.0, scale=25.0 if new else 20.0)


def _conversion(new: bool, price: Values) -> Law:
    rate = expit((-0.7 if new else -0.5) - 0.05 * price)
    return Family(stats.beta, 30 * rate, 30 * (1 - rate))


def _revenue(new: bool, price: Values, traffic: Values, conversion: Values) -> Law:
    return Family(stats.lognorm, 0.15, scale=price * traffic * conversion)


def make_convex(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate changed variances that move the mean of a convex child.

    Latency grows with the squares of load and queue, and its own mechanism is unchanged.
    In the new sample load and queue vary more about the same means, and demand is higher.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_convex
    >>> make_convex(n_rows=100).changed
    ['load', 'demand', 'queue']
    """
    equations = [
        Equation("load", _load, changed=True),
        Equation("demand", _demand, changed=True),
        Equation("queue", _queue, ("load", "demand"), changed=True),
        Equation("latency", _latency, ("load", "queue")),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _load(new: bool) -> Law:
    return Normal(0.0, 1.3 if new else 1.0)


def _demand(new: bool) -> Law:
    return Normal(0.8 if new else 0.5)


def _queue(new: bool, load: Values, demand: Values) -> Law:
    return Normal(0.6 * load + 0.5 * demand, 0.9 if new else 0.6)


def _latency(new: bool, load: Values, queue: Values) -> Law:
    return Normal(3 + queue**2 + 0.5 * load**2, 0.5)


def make_thresholds(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate mechanisms that jump at thresholds.

    Cooling switches on above a temperature and a humidity, and its cost has a penalty step.
    The new sample is warmer, cooling starts earlier, and the penalty is smaller.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_thresholds
    >>> make_thresholds(n_rows=100).changed
    ['temperature', 'cooling', 'cost']
    """
    equations = [
        Equation("temperature", _temperature, changed=True),
        Equation("humidity", _humidity),
        Equation("cooling", _cooling, ("temperature", "humidity"), changed=True),
        Equation("cost", _cost, ("cooling", "temperature"), changed=True),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _temperature(new: bool) -> Law:
    return Normal(22.0 if new else 20.0, 5.0)


def _humidity(new: bool) -> Law:
    return Family(stats.uniform, loc=0.2, scale=0.7)


def _cooling(new: bool, temperature: Values, humidity: Values) -> Law:
    return Normal(3 + 4 * (temperature > (22 if new else 24)) + 2 * (humidity > 0.6))


def _cost(new: bool, cooling: Values, temperature: Values) -> Law:
    penalty = (3 if new else 4) * (cooling > 7)
    return Normal(5 + np.maximum(cooling - 4, 0) + penalty + 3 * (temperature < 14))


def make_mediators(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate a bill that its causes reach through categories.

    Region and age drive the choice of plan, and the plan that of support. The new sample has
    another mix of regions, more premium plans, and a cheaper plus plan.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_mediators
    >>> make_mediators(n_rows=100).changed
    ['region', 'plan', 'bill']
    """
    equations = [
        Equation("region", _region, changed=True),
        Equation("age", _age),
        Equation("plan", _plan, ("region", "age"), changed=True),
        Equation("support", _support, ("plan",)),
        Equation("bill", _bill, ("plan", "support", "age"), changed=True),
    ]
    return draw_dataset(equations, n_rows, random_state)


def _region(new: bool) -> Law:
    return Categorical({"north": 0.0, "south": 0.2, "east": -0.3, "west": 0.5 if new else -0.5})


def _age(new: bool) -> Law:
    return Family(stats.uniform, loc=18.0, scale=52.0)


def _plan(new: bool, region: Values, age: Values) -> Law:
    plus = 0.8 * (region == "south") - ((age - 40) / 20) ** 2
    premium = (-0.6 if new else -1.2) + 1.5 * (region == "west") + 0.03 * (age - 40)
    return Categorical({"basic": 0.0, "plus": plus, "premium": premium})


def _support(new: bool, plan: Values) -> Law:
    phone = 2.0 * (plan == "premium") - 1
    return Categorical({"email": 0.0, "chat": 1.0 * (plan == "plus") - 0.5, "phone": phone})


def _bill(new: bool, plan: Values, support: Values, age: Values) -> Law:
    fee = np.select([plan == "plus", plan == "premium"], [30 if new else 35, 60], 20)
    return Normal(fee * np.where(support == "phone", 1.25, 1) + 0.1 * age, 2 + 0.1 * fee)
