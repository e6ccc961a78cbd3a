"""Settings for the tests and for every snippet in the README, the manual and the docstrings."""

import matplotlib
import pandas as pd
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def tidy(request, tmp_path_factory, monkeypatch):
    from matplotlib import pyplot

    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path_factory.mktemp("snippet"))
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        yield
    pyplot.close("all")
