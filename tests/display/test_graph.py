from itertools import combinations, pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.patches import FancyBboxPatch

from skshift.datasets import make_random_graph
from skshift.display import GraphDisplay
from skshift.display._graph_layout import lay_out
from skshift.graph import CausalGraph


def boxes(display):
    found = [each for each in display.ax_.get_children() if isinstance(each, FancyBboxPatch)]
    return dict(zip(display.graph.nodes, found, strict=True))


def arrow_tips(display):
    return [
        path.vertices[0] for heads in display.ax_.collections[1::2] for path in heads.get_paths()
    ]


def points_at(tip, box):
    return box.get_bbox().padded(1e-6).contains(*tip)


@given(st.integers(1, 14), st.floats(0, 1), st.integers(0, 99))
def test_boxes_never_overlap_and_edges_never_cross_them(n_nodes, density, seed):
    rng = np.random.default_rng(seed)
    links = [pair for pair in combinations(range(n_nodes), 2) if rng.random() < density**2]
    layout, box = lay_out(n_nodes, links, (1.0, 0.4)), np.array([1.0, 0.4])
    assert all((abs(a - b) >= box).any() for a, b in combinations(layout.centres, 2))
    t = np.linspace(0, 1, 9)[:, None]
    bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    for (start, end), route in zip(links, layout.routes, strict=True):
        curve = np.vstack([bezier @ route[k : k + 4] for k in range(0, len(route) - 1, 3)])
        depth = (box / 2 - abs(curve[:, None] - layout.centres)).min(axis=2)
        assert depth.max() < 1e-9
        assert [depth[0, start], depth[-1, end]] == pytest.approx([0, 0])


@pytest.mark.parametrize(
    "edges", [make_random_graph(100, 0, n_rows=1).graph, list(pairwise(range(100)))]
)
def test_a_hundred_long_names_fit_their_boxes_at_full_size(edges):
    named = [
        tuple(f"Weekly warehouse {node} stock of the western region" for node in e) for e in edges
    ]
    display = GraphDisplay(named).plot()
    display.figure_.draw_without_rendering()
    frames = np.array([box.get_window_extent().extents for box in boxes(display).values()])
    for text in display.ax_.texts:
        inside = (text.get_window_extent().extents - frames) * [1, 1, -1, -1] >= 0
        assert inside.all(axis=1).any()
        assert text.get_fontsize() > 8.9


def test_status_is_told_without_colour_and_contribution_by_tint():
    summary = pd.DataFrame(
        {
            "attribution": [4.0, -1.0, 0, 0, 0],
            "status": ["changed", "changed", "not_detected", "untestable", "invariant"],
            "extrapolated": False,
        },
        index=list("abcde"),
    )
    display = GraphDisplay("a -> b -> c -> d -> e", summary).plot()
    drawn = boxes(display)
    assert len({(box.get_linewidth(), box.get_linestyle()) for box in drawn.values()}) == 4
    raised, lowered = drawn["a"].get_facecolor(), drawn["b"].get_facecolor()
    assert raised[0] > raised[2]
    assert lowered[0] < lowered[2]
    assert sum(raised) < sum(lowered)
    assert {"+4.00", "−1.00", "untestable"} < {text.get_text() for text in display.ax_.texts}


def test_only_directed_edges_have_arrowheads():
    display = GraphDisplay("a -> b; b -- c").plot()
    (tip,) = arrow_tips(display)
    assert points_at(tip, boxes(display)["b"])
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == [
        "direction unknown"
    ]


def test_a_proposed_edge_is_drawn_once_even_against_the_order():
    findings = pd.DataFrame({"edge": [("b", "a"), ("b", "a")], "directed": True})
    display = GraphDisplay(CausalGraph(nodes=["a", "b"]), findings=findings).plot()
    (tip,) = arrow_tips(display)
    assert points_at(tip, boxes(display)["a"])
    with pytest.raises(ValueError, match="`findings` names 'b'"):
        GraphDisplay("a -> c", findings=findings).plot()


def test_a_block_counts_its_columns():
    display = GraphDisplay(CausalGraph("who -> wage", blocks={"who": ["age", "sex"]})).plot()
    assert [text.get_text() for text in display.ax_.texts] == ["who", "2 columns", "wage"]


def test_a_graph_shrinks_into_small_axes():
    _, ax = plt.subplots(figsize=(2, 2))
    display = GraphDisplay([(r"$\bad{$", "second"), ("second", "third")]).plot(ax=ax)
    display.figure_.draw_without_rendering()
    assert all(ax.bbox.contains(*text.get_window_extent().max) for text in ax.texts)
    assert ax.texts[0].get_fontsize() < 9
