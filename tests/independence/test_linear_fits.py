import numpy as np
import pytest

IS_NEW = np.repeat([False, True], 500)


def draw(seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=1000) + 7 * IS_NEW, rng.normal(size=1000), rng.normal(size=1000)


@pytest.mark.parametrize(
    "change", [lambda x, e: e + 2, lambda x, e: e + 0.5 * x, lambda x, e: 3 * e]
)
def test_a_new_level_slope_or_noise_is_found_without_overlap(compare_lines, change):
    x, z, noise = draw()
    y = x + z + np.where(IS_NEW, change(x, noise), noise)
    assert compare_lines({"x": x, "z": z, "y": y}, IS_NEW) < 0.001


def test_an_unchanged_line_is_adequate_and_rarely_flagged(compare_lines):
    pvalues = []
    for seed in range(100):
        x, z, noise = draw(seed)
        frame = {"x": x, "z": z > 0, "y": x + 2 * (z > 0) + noise}
        pvalues.append(compare_lines(frame, IS_NEW))
    assert not np.isnan(pvalues).any()
    assert np.mean(np.less(pvalues, 0.05)) <= 0.1


@pytest.mark.parametrize(
    "curve",
    [
        lambda x, z: np.maximum(x, z),
        lambda x, z: np.maximum(x, 3.5),
        lambda x, z: 6 * np.sqrt(x + 6),
        lambda x, z: x + 0.01 * x**2,
        lambda x, z: x * z,
    ],
)
def test_an_unchanged_curve_is_not_called_different(compare_lines, curve):
    x, z, noise = draw()
    assert not compare_lines({"x": x, "z": z, "y": curve(x, z) + 0.3 * noise}, IS_NEW) < 0.01


def test_exact_lines_are_compared_exactly(compare_lines):
    x, z, _ = draw()
    assert compare_lines({"x": x, "z": z, "y": x + z}, IS_NEW) == 1
    assert compare_lines({"x": x, "z": z, "y": x + z + 0.01 * IS_NEW}, IS_NEW) == 0


def test_no_answer_is_given_where_no_line_can_be_carried_over(compare_lines):
    x, _, noise = draw()
    assert np.isnan(compare_lines({"x": x, "y": (noise > 0).astype(str)}, IS_NEW))
    assert np.isnan(compare_lines({"x": IS_NEW.astype(str), "y": noise + IS_NEW}, IS_NEW))
    assert np.isnan(compare_lines({"x": x[:505], "y": noise[:505]}, IS_NEW[:505]))
