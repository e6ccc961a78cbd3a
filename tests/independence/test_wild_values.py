import numpy as np
import pytest

IS_NEW = np.repeat([False, True], 4000)


def sales(share, size, marker, noise, seed=0, dear_step=0.0, other_step=0.0):
    """A share of the rows is `size` times dearer. The steps are in units of the noise."""
    rng = np.random.default_rng(seed)
    rank, age = rng.random((2, len(IS_NEW)))
    dear = rank < share
    list_price = np.where(dear, size, 1) * (
        rng.uniform(8, 12, len(dear)) if marker == "price" else 10
    )
    error = rng.normal(size=len(dear)) + IS_NEW * np.where(dear, dear_step, other_step)
    mean = list_price + 3 * age
    y = mean + error if noise == "added" else mean * np.exp(0.1 * error)
    return {"marker": {"flag": dear, "rank": rank, "price": list_price}[marker], "age": age, "y": y}


@pytest.mark.parametrize("noise", ["added", "multiplied"])
@pytest.mark.parametrize("marker", ["flag", "rank", "price"])
@pytest.mark.parametrize(("share", "size"), [(0.005, 100), (0.02, -1e4), (0.1, 1e6)])
def test_a_small_dear_segment_that_is_repriced_has_changed(compare, share, size, marker, noise):
    assert compare(sales(share, size, marker, noise), IS_NEW).pvalue > 0.01
    assert compare(sales(share, size, marker, noise, dear_step=4), IS_NEW).pvalue < 0.01


@pytest.mark.parametrize("share", [0.01, 0.12, 0.3])
def test_a_dear_segment_does_not_hide_a_change_in_the_rest(compare, share):
    frame = sales(share, 1e6, "flag", "multiplied", other_step=0.2)
    assert compare(frame, IS_NEW).pvalue < 1e-4


@pytest.mark.parametrize("step", [0.0, 0.2])
def test_codes_in_the_child_neither_raise_nor_hide_an_alarm(compare, step):
    frame = sales(0.02, 1, "flag", "added", other_step=step)
    frame["y"][::70] = 999999
    assert (compare(frame, IS_NEW).pvalue < 0.01) == bool(step)


def test_codes_do_not_hide_a_repriced_segment(compare):
    frame = sales(0.02, 1000, "flag", "multiplied", dear_step=2)
    frame["y"][::70] = 99999999
    assert compare(frame, IS_NEW).pvalue < 1e-4
