"""An answer whose new value is an estimate, because the new rows lack their outcomes."""

from dataclasses import replace

import numpy as np

from skshift._attribution._answer import Answer
from skshift._attribution._marks import Mark
from skshift._unlabelled import Unlabelled


def with_estimate(answer: Answer, unlabelled: Unlabelled) -> Answer:
    """Give the estimate's interval as the change's, and say in the target's row what it assumes."""
    table, marks = answer.table.copy(), list(answer.marks)
    target, old = answer.question.measure.columns[0], answer.question.observed[0]
    text = f"estimated in {unlabelled.n_drawn:,} new rows, as if its rule were unchanged"
    text += ", which the new labels contradict" * bool(unlabelled.departure)
    if (apart := unlabelled.apart) is not None:
        text += f"; extrapolated: the labelled rows lack values of {apart!r} that the others have"
        marks.append(Mark(frozenset([target]), text, False, apart))
    own = np.array([name == target for name in table.index])
    table.loc[own, "detail"] = text
    table.loc[own, "extrapolated"] = apart is not None
    low, high = unlabelled.limits(answer.settings.confidence_level)
    interval = answer.change_interval
    interval = interval if np.isnan(interval[0]) else (float(low - old), float(high - old))
    return replace(answer, table=table, change_interval=interval, marks=marks)
