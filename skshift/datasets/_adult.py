"""The bundled Adult census table."""

from importlib.resources import files

import pandas as pd


def load_adult() -> pd.DataFrame:
    """Load the Adult table of the 1994 US census, without a download.

    Returns
    -------
    DataFrame of shape (32561, 15)
        One row per person. ``income`` is ``"<=50K"`` or ``">50K"``. Unknown values of
        ``workclass``, ``occupation`` and ``native-country`` are missing.

    Notes
    -----
    By Barry Becker and Ronny Kohavi (1996), UCI Machine Learning Repository,
    https://doi.org/10.24432/C5XW20, under the CC BY 4.0 licence.

    Examples
    --------
    >>> from skshift.datasets import load_adult
    >>> adult = load_adult()
    >>> adult.shape
    (32561, 15)
    >>> len(adult.dropna(subset="occupation"))
    30718
    """
    with (files("skshift.datasets") / "data" / "adult.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", na_values="?")
