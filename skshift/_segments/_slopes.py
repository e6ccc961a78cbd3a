"""Amounts as they would be at the middle of a number's bin.

If a number moved, its new rows lie higher within each bin too. A target that follows it would then
seem to have changed, most of all in the open bins at the ends.
"""

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import totals_by
from skshift._segments._cells import quotient
from skshift._segments._ledger import Ledger

#: A slope needs this many records of one sample in the bin. With fewer it would eat their noise.
_MIN_RECORDS = 20


def centred_amounts(ledger: Ledger, amounts: Floats, numbers: Floats, bins: Ints) -> Floats:
    """Move each sample's mean in each bin along its own line, to where both samples' rows lie.

    No line is followed further than one standard deviation of the rows that it was fitted on.
    """
    places, size = 2 * bins.astype(np.intp) + ledger.samples.is_new, 2 * int(bins.max()) + 2
    numbers = np.nan_to_num(numbers)
    units = totals_by(places, ledger.units, size)
    sums = totals_by(places, ledger.units * numbers, size)
    means = quotient(sums, units)
    numbers -= means.take(places)
    rates = quotient(totals_by(places, amounts, size), units)
    products = totals_by(places, numbers * (amounts - ledger.units * rates.take(places)), size)
    squares = totals_by(places, ledger.units * numbers**2, size)
    records = np.bincount(places, ledger.samples.counts, size)
    slopes = quotient(products, squares) * (records >= _MIN_RECORDS)
    middles = quotient(sums[::2] + sums[1::2], units[::2] + units[1::2]).repeat(2)
    reach = np.sqrt(quotient(squares, units))
    return amounts + ledger.units * (slopes * (middles - means).clip(-reach, reach)).take(places)
